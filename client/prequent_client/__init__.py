"""The Python client for Prequent."""

from prequent_client.async_client import AsyncClient
from prequent_client.async_model import AsyncModel
from prequent_client.calls.alerts import AlertEvent, Incident, IncidentMetric, MetricPart
from prequent_client.calls.allocation import Allocation, StratumPlan
from prequent_client.calls.changes import Change, Contrast
from prequent_client.calls.comparing import BayesFactor, Comparison
from prequent_client.calls.definitions import Definition
from prequent_client.calls.detectors import (
    AttachedDetector,
    Detection,
    RareSearch,
    StrangeRow,
    StrangeRows,
)
from prequent_client.calls.differences import Cause, Difference, FieldChange, Shares
from prequent_client.calls.feeds import FeedGap, FeedStatus, SetAside
from prequent_client.calls.graphs import Cpdag, GraphDifference
from prequent_client.calls.imputations import (
    BlankPredictor,
    ColumnMissingness,
    Imputation,
    Missingness,
    MultipleImputation,
)
from prequent_client.calls.incidents import IncidentRecord
from prequent_client.calls.jobs import EmFit, JobStatus
from prequent_client.calls.metrics import MetricChange
from prequent_client.calls.models import Challenger, ListedModel, ModelInfo, Version
from prequent_client.calls.monitors import (
    CalibrationBand,
    EnsembleMonitor,
    HistoryPoint,
    MemberMonitor,
    Monitor,
    Monitors,
    Table,
    TargetMonitor,
)
from prequent_client.calls.on_call import Decision, Mute
from prequent_client.calls.operations import Bookmark
from prequent_client.calls.plugins import Plugin
from prequent_client.calls.pooling import Pooled, pool
from prequent_client.calls.queries import (
    Answer,
    EvidenceProbability,
    ExplainedCell,
    Explanation,
    MostProbable,
)
from prequent_client.calls.results import Alert, BadRow
from prequent_client.calls.retained import RetainedRows
from prequent_client.calls.row_queries import Posteriors, Prediction
from prequent_client.calls.sampling import Sample
from prequent_client.calls.scores import Scores
from prequent_client.calls.searches import Diagnostics, Independence, SearchResult
from prequent_client.calls.sequences import StateBeliefs, StatePath
from prequent_client.calls.series import SeriesPoint
from prequent_client.calls.tokens import Token
from prequent_client.calls.traces import Trace, TracePoint
from prequent_client.client import Client
from prequent_client.delivery.writers import AsyncWriter, Writer
from prequent_client.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    InvalidArgumentError,
    JobCancelledError,
    JobInterruptedError,
    LimitExceededError,
    NotFoundError,
    PermissionDeniedError,
    PrequentError,
    SequenceError,
    TlsError,
    UnauthenticatedError,
    UnavailableError,
    WarmingUpError,
)
from prequent_client.job import AsyncJob, Job
from prequent_client.model import Model
from prequent_client.transport.channels import Tls

__all__ = [
    "Alert",
    "AlertEvent",
    "Allocation",
    "AlreadyExistsError",
    "Answer",
    "AsyncClient",
    "AsyncJob",
    "AsyncModel",
    "AsyncWriter",
    "AttachedDetector",
    "BadRow",
    "BayesFactor",
    "BlankPredictor",
    "Bookmark",
    "CalibrationBand",
    "Cause",
    "Challenger",
    "Change",
    "Client",
    "ColumnMissingness",
    "Comparison",
    "Contrast",
    "Cpdag",
    "DeadlineExceededError",
    "Decision",
    "Definition",
    "Detection",
    "Diagnostics",
    "Difference",
    "EmFit",
    "EnsembleMonitor",
    "EvidenceProbability",
    "ExplainedCell",
    "Explanation",
    "FeedGap",
    "FeedStatus",
    "FieldChange",
    "GraphDifference",
    "HistoryPoint",
    "Imputation",
    "Incident",
    "IncidentMetric",
    "IncidentRecord",
    "Independence",
    "InvalidArgumentError",
    "Job",
    "JobCancelledError",
    "JobInterruptedError",
    "JobStatus",
    "LimitExceededError",
    "ListedModel",
    "MemberMonitor",
    "MetricChange",
    "MetricPart",
    "Missingness",
    "Model",
    "ModelInfo",
    "Monitor",
    "Monitors",
    "MostProbable",
    "MultipleImputation",
    "Mute",
    "NotFoundError",
    "PermissionDeniedError",
    "Plugin",
    "Pooled",
    "Posteriors",
    "Prediction",
    "PrequentError",
    "RareSearch",
    "RetainedRows",
    "Sample",
    "Scores",
    "SearchResult",
    "SequenceError",
    "SeriesPoint",
    "SetAside",
    "Shares",
    "StateBeliefs",
    "StatePath",
    "StrangeRow",
    "StrangeRows",
    "StratumPlan",
    "Table",
    "TargetMonitor",
    "Tls",
    "TlsError",
    "Token",
    "Trace",
    "TracePoint",
    "UnauthenticatedError",
    "UnavailableError",
    "Version",
    "WarmingUpError",
    "Writer",
    "pool",
]
