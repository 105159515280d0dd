"""All that a plugin needs from Prequent. docs/plugins.md walks through writing one.

A plugin is a dataclass. Its fields, each with a type and a default, are its options.
"""

from prequent.errors import InvalidInput, require_extra
from prequent.imputation.background import Background
from prequent.imputation.cells import Cells, Gaps, Scale
from prequent.imputation.completion import complete
from prequent.imputation.filled import Fill, Filled, Imputer
from prequent.network.compiled import Floats, Integers, kernel
from prequent.plugin.checks import check_score, check_search, check_sink
from prequent.plugin.detector_checks import check_detector
from prequent.plugin.detectors import MOST_HISTORY, Detector, LabelSeeker, Observations
from prequent.plugin.feed_checks import check_feed
from prequent.plugin.feeds import (
    MAX_MESSAGE_BYTES,
    READ_BYTES,
    READ_MESSAGES,
    READ_SECONDS,
    Feed,
    Gap,
    Message,
    Position,
    Skip,
)
from prequent.plugin.hooks import Register, hookimpl
from prequent.plugin.imputer_checks import check_imputer
from prequent.plugin.sinks import AlertEvent, Page, Pager, Refused, RetryLater, Sink
from prequent.structure import graphs
from prequent.structure.counts import FamilyCounts
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag, Family
from prequent.structure.independence import TestName, independence
from prequent.structure.patterns import Pattern
from prequent.structure.problem import LEAST_GAIN, Problem
from prequent.structure.rules import Knowledge, Rules
from prequent.structure.score import DirichletScore, GraphScore, Score
from prequent.structure.search import Sampler, Search
from prequent.structure.walk import Move, Walk

__all__ = [
    "LEAST_GAIN",
    "MAX_MESSAGE_BYTES",
    "MOST_HISTORY",
    "READ_BYTES",
    "READ_MESSAGES",
    "READ_SECONDS",
    "AlertEvent",
    "Background",
    "Cells",
    "Dag",
    "Dataset",
    "Detector",
    "DirichletScore",
    "Family",
    "FamilyCounts",
    "Feed",
    "Fill",
    "Filled",
    "Floats",
    "Gap",
    "Gaps",
    "GraphScore",
    "Imputer",
    "Integers",
    "InvalidInput",
    "Knowledge",
    "LabelSeeker",
    "Message",
    "Move",
    "Observations",
    "Page",
    "Pager",
    "Pattern",
    "Position",
    "Problem",
    "Refused",
    "Register",
    "RetryLater",
    "Rules",
    "Sampler",
    "Scale",
    "Score",
    "Search",
    "Sink",
    "Skip",
    "TestName",
    "Walk",
    "check_detector",
    "check_feed",
    "check_imputer",
    "check_score",
    "check_search",
    "check_sink",
    "complete",
    "graphs",
    "hookimpl",
    "independence",
    "kernel",
    "require_extra",
]
