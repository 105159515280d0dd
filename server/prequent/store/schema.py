"""The tables. A change here needs a migration.

Times are Unix seconds. In text, a NUL or a lone surrogate is stored as U+FFFD. In JSON, NaN is
stored as `null` and infinity as `1e999`.
"""

import re

import sqlalchemy as sa

REVISION = "0011"
REPLACES = "replaces"
"""Marks a table in which an inserted row takes the place of one with the same key."""
ADDS = "adds"
"""Marks a table in which an inserted row is added to one with the same key."""
metadata = sa.MetaData()
_SORTED_BY_BYTES = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


class Words(sa.TypeDecorator[str]):
    """Text that may quote users' values. PostgreSQL takes no NUL, and UTF-8 no surrogate."""

    impl, cache_ok = sa.Text, True

    @property
    def python_type(self) -> type:
        return str

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and storable(value)


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def _model_id() -> sa.Column[int]:
    return sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True)


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def _alert_columns() -> list[sa.Column]:  # type: ignore[type-arg]
    return [
        *_required(Words, "node", "kind", "state", "severity", "peak_severity", "summary", "note"),
        *_required(sa.BigInteger, "raised_at", "changed_at", "revised_at", "revision", "incident"),
        *_required(sa.Double, "evidence", "size", "support", "updated_at"),
        *_required(sa.JSON, "effects"),
        *_required(sa.Boolean, "acknowledged"),
        sa.Column("time", sa.Double),
        sa.Column("changed_time", sa.Double),
        *_required(sa.Integer, "utc_offset_seconds", "changed_utc_offset_seconds"),
        sa.Column("outcome", Words, nullable=False, server_default=""),
        sa.Column("ended_at", sa.BigInteger),
        sa.Column("ended_time", sa.Double),
        *_required(sa.Integer, "ended_utc_offset_seconds"),
        sa.Column("slice", sa.JSON, nullable=False, server_default="{}"),
        sa.Column("muted", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("statement", sa.JSON(none_as_null=True)),
    ]


replicas = sa.Table(
    "replicas",
    metadata,
    sa.Column("epoch", sa.Integer, primary_key=True),
    *_required(sa.Text, "address"),
    *_required(sa.Double, "expires_at"),
)
"""Each server's lease, on PostgreSQL: see leases.py."""
probes = sa.Table("probes", metadata, *_required(sa.LargeBinary, "payload"))
"""Always empty. After a failed commit, a trial write here shows whether there is space again."""
tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    *_required(sa.Text, "role", "prefix"),
    *_required(sa.Double, "created_at"),
    *_required(sa.LargeBinary, "digest"),
    *_required(sa.Boolean, "revoked"),
)
"""With the SHA-256 of each secret. While there is any row, even revoked, calls need a token."""
models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    # NULL while the model is being created or deleted. Both databases sort it by its bytes.
    sa.Column("name", _SORTED_BY_BYTES, unique=True),
    *_required(sa.Text, "request_id"),
    *_required(sa.Double, "created_at"),
    *_required(sa.BigInteger, "log_bytes"),
    sa.Column("owner", sa.Integer, sa.ForeignKey("replicas.epoch", ondelete="SET NULL")),
    sa.Column("trend", sa.JSON(none_as_null=True)),
    sa.Column("numbered_after", sa.BigInteger),  # set by a restore: see numbering.py
    sqlite_autoincrement=True,
)
log = sa.Table(
    "log",
    metadata,
    _model_id(),
    sa.Column("position", sa.BigInteger, primary_key=True),
    *_required(sa.Text, "kind"),
    *_required(sa.BigInteger, "rows_after"),
    *_required(sa.LargeBinary, "payload"),
    sa.Column("checksum", sa.BigInteger),
)
"""A model's events in order: `rows` (a `Rows` message of raw values), `design`, `trial`, `tick` and
`ruling` (JSON), `rollback` and `amendment` (a snapshot) or `counts` (zstd-compressed doubles). An
unknown kind is `DATA_LOSS`."""
snapshots = sa.Table(
    "snapshots",
    metadata,
    _model_id(),
    sa.Column("position", sa.BigInteger, primary_key=True),
    *_required(sa.BigInteger, "rows_after"),
    sa.Column("checksum", sa.BigInteger),  # of all its parts
)
snapshot_parts = sa.Table(
    "snapshot_parts",
    metadata,
    _model_id(),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True),
    *_required(sa.LargeBinary, "payload"),
)
"""A model's state at a log position, in parts of 1 MiB. It counts once `snapshots` has its row."""
receipts = sa.Table(
    "receipts",
    metadata,
    _model_id(),
    sa.Column("producer_id", sa.Text, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    *_required(sa.Double, "created_at"),
    *_required(sa.LargeBinary, "digest", "payload"),
    sa.Column("checksum", sa.BigInteger),
)
"""The digest and the reply of each producer's recent batches."""
WAITS = sa.text("NOT acknowledged AND NOT muted AND outcome <> 'dismissed'")
"""An alert that nobody has dealt with. A query must say it in these words to use its index."""
_BY_STATE = ("model_id", "state", "updated_at", "incident")
alerts = sa.Table(
    "alerts",
    metadata,
    _model_id(),
    sa.Column("id", sa.BigInteger, primary_key=True),
    *_alert_columns(),
    sa.Index("alerts_by_incident", "model_id", "incident", "id"),
    sa.Index("alerts_by_state", *_BY_STATE),
    sa.Index("alerts_waiting", *_BY_STATE, sqlite_where=WAITS, postgresql_where=WAITS),
    info={REPLACES: True},
)
"""Each as last revised. `raised_at` is its row, and `peak_severity` the highest that it has had."""
alert_events = sa.Table(
    "alert_events",
    metadata,
    _model_id(),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    *_required(sa.Text, "type"),
    *_required(sa.BigInteger, "id"),
    *_alert_columns(),
)
"""An alert just after each event. `slice` is its `where`, as an object of lists."""
alert_changes = sa.Table(
    "alert_changes",
    metadata,
    _model_id(),
    sa.Column("id", sa.BigInteger, primary_key=True),
    *_required(sa.BigInteger, "revision"),
    *_required(sa.Text, "question"),
    sa.Column("counts", sa.JSON(none_as_null=True)),
)
"""Each alert's before and after, as of a revision. `counts` is NULL if its rows had gone."""
incident_metrics = sa.Table(
    "incident_metrics",
    metadata,
    _model_id(),
    sa.Column("id", sa.BigInteger, primary_key=True),
    *_required(sa.Text, "question"),
    *_required(sa.JSON, "moves"),
    info={REPLACES: True},
)
"""How each incident moved the metrics. Its row opens with it, with no `question` until compared."""
mutes = sa.Table(
    "mutes",
    metadata,
    _model_id(),
    *_required(sa.JSON, "rules"),
    sa.Column("expires_at", sa.Double),
    info={REPLACES: True},
)
"""All of a model's mutes, and when the first of them ends."""
decisions = sa.Table(
    "decisions",
    metadata,
    _model_id(),
    sa.Column("id", sa.BigInteger, primary_key=True),
    *_required(Words, "action", "subject", "note", "made_by", "token"),
    *_required(sa.BigInteger, "alert"),
    *_required(sa.Double, "created_at"),
)
"""Who updated, muted, accepted or dismissed what. `alert` is 0 if it concerns none."""
sink_cursors = sa.Table(
    "sink_cursors",
    metadata,
    _model_id(),
    sa.Column("sink", sa.Text, primary_key=True),
    *_required(sa.BigInteger, "sequence"),
)
"""The last event that each sink has had from each model."""
pages = sa.Table(
    "pages",
    metadata,
    sa.Column("sink", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    # NULL once the model is deleted, which a page outlasts until it is resolved.
    sa.Column("model", sa.Integer, sa.ForeignKey("models.id", ondelete="SET NULL")),
    *_required(Words, "model_name", "summary", "severity", "node", "kind", "outcome"),
    *_required(sa.BigInteger, "incident", "cause", "revision"),
    *_required(sa.JSON, "alerts", "slice"),
    *_required(sa.Boolean, "acknowledged", "muted"),
    *_required(sa.Double, "opened_at"),
    sa.Column("ended_at", sa.Double),
    sa.Column("sent", sa.JSON(none_as_null=True)),
)
"""Each incident as a pager should show it. `sent` is what its receiver knows, if anything."""
sink_refusals = sa.Table(
    "sink_refusals",
    metadata,
    sa.Column("sink", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    *_required(Words, "model_name", "subject", "reason"),
    *_required(sa.Double, "created_at"),
)
"""The last 100 events or pages that each sink passed over."""
feeds = sa.Table(
    "feeds",
    metadata,
    _model_id(),
    sa.Column("feed", sa.Text, primary_key=True),
    *_required(sa.BigInteger, "messages", "rows_learned", "set_aside"),
    *_required(sa.JSON, "unknown_columns", "habits", "gaps"),
    *_required(sa.Double, "updated_at"),
    info={REPLACES: True},
)
feed_positions = sa.Table(
    "feed_positions",
    metadata,
    _model_id(),
    sa.Column("feed", sa.Text, primary_key=True),
    sa.Column("part", Words, primary_key=True),
    *_required(sa.BigInteger, "at_offset"),
    *_required(Words, "generation", "mark"),
    info={REPLACES: True},
)
feed_set_aside = sa.Table(
    "feed_set_aside",
    metadata,
    _model_id(),
    sa.Column("feed", sa.Text, primary_key=True),
    sa.Column("slot", sa.Integer, primary_key=True),
    *_required(sa.BigInteger, "number", "at_offset", "piece"),
    *_required(Words, "part", "reason", "excerpt"),
    *_required(sa.Double, "created_at"),
    info={REPLACES: True},
)
"""A feed's last 100 bad rows. Like its counts and positions, they commit with its good ones."""
uploads = sa.Table(
    "uploads",
    metadata,
    _model_id(),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    *_required(Words, "file_name"),
    *_required(sa.BigInteger, "rows_read", "set_aside"),
    *_required(sa.JSON, "bad_rows"),
    *_required(sa.Double, "created_at"),
)
"""The last 20 posted files that had rows set aside, each with the places and reasons of a few."""
versions = sa.Table(
    "versions",
    metadata,
    _model_id(),
    sa.Column("version", sa.BigInteger, primary_key=True),
    *_required(sa.BigInteger, "starts_at"),
    *_required(Words, "reason"),
    *_required(sa.JSON, "edges"),
    *_required(sa.Double, "created_at"),
    info={REPLACES: True},
)
"""Each version of the columns and graph, from the row `starts_at`. `edges` are pairs of names."""
jobs = sa.Table(
    "jobs",
    metadata,
    _model_id(),
    sa.Column("id", sa.BigInteger, primary_key=True),
    *_required(Words, "kind", "request_id", "state", "activity", "error_kind", "error"),
    *_required(sa.Double, "progress", "created_at"),
    sa.Column("ended_at", sa.Double),  # NULL until the job is done
    *_required(sa.LargeBinary, "request", "payload"),
    sa.Column("options", sa.LargeBinary),
)
"""Progress is saved every 2 seconds. Start-up marks the unfinished ones as `interrupted`."""
detectors = sa.Table(
    "detectors",
    metadata,
    _model_id(),
    sa.Column("name", sa.Text, primary_key=True),
    *_required(sa.JSON, "settings"),
    *_required(sa.BigInteger, "first_row", "fitted_at", "next_row", "rows_scored"),
    *_required(Words, "error"),
)
"""How far each attached detector has come. Its fit is not stored, but made again from the log."""
strange_rows = sa.Table(
    "strange_rows",
    metadata,
    _model_id(),
    sa.Column("detector", sa.Text, primary_key=True),
    sa.Column("row_number", sa.BigInteger, primary_key=True),
    *_required(sa.Double, "score", "tail"),
    *_required(sa.JSON, "blamed", "cells"),
)
"""The rows that each detector keeps, at most 1,100. They commit with its cursor."""
monitor_history = sa.Table(
    "monitor_history",
    metadata,
    _model_id(),
    sa.Column("rows_after", sa.BigInteger, primary_key=True),
    sa.Column("node", Words, primary_key=True),  # empty for the total
    *_required(sa.BigInteger, "rows_scored"),
    *_required(sa.Double, "score", "expected", "variance", "evidence"),
)
"""Each node's sums. Thinned with age, and written at most every 5 seconds and at a clean stop."""
paces = sa.Table(
    "paces",
    metadata,
    _model_id(),
    *_required(sa.Double, "heard_at", "lag", "gap", "excused"),
    *_required(sa.Integer, "trust"),
    *_required(sa.JSON, "deliveries"),
    sa.Column("due_at", sa.Double),
    info={REPLACES: True},
)
"""How each model's rows keep up with the server's clock: see service/ingest/pace.py."""
series = sa.Table(
    "series",
    metadata,
    _model_id(),
    sa.Column("seconds", sa.Integer, primary_key=True),
    sa.Column("time", sa.BigInteger, primary_key=True),
    *(
        sa.Column(name, _SORTED_BY_BYTES, primary_key=True)
        for name in ("measure", "slice_column", "slice_value")
    ),
    *_required(sa.Double, "count", "sum"),
    info={ADDS: True},
    sqlite_with_rowid=False,
)
"""Sums over the `seconds` from an event `time`. No measure means rows, and no slice all of them."""
series_plans = sa.Table(
    "series_plans", metadata, _model_id(), *_required(sa.JSON, "plan"), info={REPLACES: True}
)
"""Which slices, measures and periods `series` keeps: see service/ingest/series.py."""


def tables_of_models() -> list[sa.Table]:
    """Those whose every row belongs to one model."""
    return [table for table in metadata.sorted_tables if "model_id" in table.c]
