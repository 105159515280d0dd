"""The role that each call and path needs, on every transport. A call's is in service.proto."""

from prequent.api.methods import METHODS

UPLOAD, METRICS, REFLECTION = "upload", "metrics", "reflection"

ROLE_OF = {name: method.access.role for name, method in METHODS.items() if method.access.role}
"""What is missing here needs an admin without a prefix."""
ROLE_OF |= {UPLOAD: "write", METRICS: "read", REFLECTION: "read"}

TAKES_PREFIX = {
    name
    for name, method in METHODS.items()
    if name in ROLE_OF and (method.model_field or method.access.any_prefix)
}
"""What a token with a prefix may call."""
TAKES_PREFIX |= {UPLOAD, REFLECTION}
