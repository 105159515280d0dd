"""The Python client for Prequent."""

from prequent_client.alert_calls import AlertEvent, Incident, Version
from prequent_client.allocation import Allocation, StratumPlan
from prequent_client.answers import (
    Answer,
    EvidenceProbability,
    ExplainedCell,
    Explanation,
    MostProbable,
)
from prequent_client.async_client import AsyncClient, AsyncModel
from prequent_client.bulk_answers import Posteriors, Prediction, Sample
from prequent_client.changes import Change, Contrast
from prequent_client.channels import Tls
from prequent_client.client import Client, Model
from prequent_client.comparing import BayesFactor, Comparison
from prequent_client.detections import (
    AttachedDetector,
    Detection,
    RareSearch,
    StrangeRow,
    StrangeRows,
)
from prequent_client.ensembles import EnsembleMonitor, MemberMonitor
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
from prequent_client.feeds import FeedGap, FeedStatus, SetAside
from prequent_client.imputations import (
    BlankPredictor,
    ColumnMissingness,
    Imputation,
    Missingness,
    MultipleImputation,
)
from prequent_client.job_calls import EmFit, JobStatus
from prequent_client.jobs import AsyncJob, Job
from prequent_client.operations import Bookmark
from prequent_client.pooling import Pooled, pool
from prequent_client.results import (
    Alert,
    BadRow,
    CalibrationBand,
    ListedModel,
    ModelInfo,
    Monitor,
    Monitors,
    Plugin,
    Scores,
    Table,
    TargetMonitor,
)
from prequent_client.retained import RetainedRows
from prequent_client.sequence_calls import StateBeliefs, StatePath
from prequent_client.structure_results import (
    Challenger,
    Cpdag,
    Diagnostics,
    GraphDifference,
    Independence,
    SearchResult,
)
from prequent_client.tokens import Token
from prequent_client.writers import AsyncWriter, Writer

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
    "Challenger",
    "Change",
    "Client",
    "ColumnMissingness",
    "Comparison",
    "Contrast",
    "Cpdag",
    "DeadlineExceededError",
    "Detection",
    "Diagnostics",
    "EmFit",
    "EnsembleMonitor",
    "EvidenceProbability",
    "ExplainedCell",
    "Explanation",
    "FeedGap",
    "FeedStatus",
    "GraphDifference",
    "Imputation",
    "Incident",
    "Independence",
    "InvalidArgumentError",
    "Job",
    "JobCancelledError",
    "JobInterruptedError",
    "JobStatus",
    "LimitExceededError",
    "ListedModel",
    "MemberMonitor",
    "Missingness",
    "Model",
    "ModelInfo",
    "Monitor",
    "Monitors",
    "MostProbable",
    "MultipleImputation",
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
    "SetAside",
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
    "UnauthenticatedError",
    "UnavailableError",
    "Version",
    "WarmingUpError",
    "Writer",
    "pool",
]
