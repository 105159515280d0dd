"""The role that each call and path needs, on every transport. docs/access.md repeats it."""

from prequent.api.methods import METHODS

UPLOAD, METRICS, REFLECTION = "upload", "metrics", "reflection"

_NEEDS = {
    "read": f"""
        GetModel ListModels ExportModel ListVersions ListPlugins Score ReadRows
        Query MostProbable EvidenceProbability Posteriors Predict Explain Sample Decode Allocate
        Impute PoolEstimates ReportMissingness Detect SuggestLabels ListDetectors ListStrangeRows
        GetTable GetMonitors GetMonitorHistory CompareModels AnalyzeGraph TestIndependence
        ListAlerts WatchAlerts WatchAlertEvents GetJob WaitJob ListJobs ListFeeds GetChange
        {METRICS} {REFLECTION}
    """,
    "write": f"""
        CreateModel ImportModel MergeModels FinishWarmup RollbackModel
        Observe ObserveStream {UPLOAD}
        AttachDetector DetachDetector AcknowledgeAlert Search SetGraph FitEm CancelJob
    """,
    "admin": "DeleteModel CreateToken ListTokens RevokeToken",
}
ROLE_OF = {name: role for role, names in _NEEDS.items() for name in names.split()}
"""What is missing here needs an admin without a prefix."""

# These name no model, and either keep to the caller's prefix or know nothing of models.
_DISCREET = {"ListModels", "ListPlugins", "PoolEstimates", UPLOAD, REFLECTION}
_DISCREET |= {"CreateToken", "ListTokens", "RevokeToken"}
TAKES_PREFIX = {
    name for name in ROLE_OF if name in _DISCREET or (name in METHODS and METHODS[name].model_field)
}
"""What a token with a prefix may call."""
