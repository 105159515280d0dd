"""A server's settings. Each is a `prequent serve` flag, and a PREQUENT_* variable."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from prequent.store.retention import Caps
from prequent_client.transport.wire import DEFAULT_ADDRESS


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PREQUENT_", frozen=True, hide_input_in_errors=True
    )

    db: str = Field("prequent.db", repr=False)  # may hold a password
    listen: str = DEFAULT_ADDRESS
    http: str = ""
    http_host: str = ""
    allow_insecure_remote: bool = False
    tls_cert: str = ""
    tls_key: str = Field("", repr=False)  # may be the key itself, by mistake
    tls_client_ca: str = ""
    tls_ca: str = ""
    admin_token: str = Field("", repr=False)  # never a flag, which any user could see
    max_models: PositiveInt = 10_000
    max_subscribers: PositiveInt = 1_000
    max_connections: PositiveInt = Field(10_000, lt=2**31)
    log_format: Literal["text", "json"] = "text"
    advertise: str = ""
    lease_seconds: float = Field(6.0, ge=0.5, le=600)
    idle_seconds: PositiveFloat = 600.0
    dask: str = Field("", repr=False)  # may hold a password, by mistake
    retain_model_mb: PositiveInt = Caps.model >> 20
    retain_server_mb: PositiveInt = Caps.server >> 20
    max_receipts_mb: PositiveInt = Caps.receipts >> 20
    sink: str = Field("", repr=False)  # may hold secrets
    feed: str = Field("", repr=False)  # likewise

    @field_validator("dask")
    @classmethod
    def _has_no_password(cls, address: str) -> str:
        """A job's error quotes the address, to anyone who may read."""
        if "@" in address:
            raise ValueError("a Dask address takes no user or password; use TLS")
        return address
