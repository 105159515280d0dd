"""Prequent learns Bayesian networks from streams, and says which mechanism changed."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import os
    from contextlib import AbstractContextManager

    from prequent_client import Client

if not getattr(find_spec("prequent_client"), "origin", None):
    raise ImportError(
        "Prequent's client is missing. Uninstalling prequent-client removes it, since the two "
        "share its files; install Prequent again, with pip's --force-reinstall --no-deps"
    )


def local(db: str | os.PathLike[str] | None = None) -> AbstractContextManager[Client]:
    """Run a server in this process, and give a client of it.

    `db` is a SQLite file or a database URL. Without one, the models last as long as the block.

    It refuses a database that another server is using, PostgreSQL too. Start no server on it
    meanwhile.
    """
    from prequent.api import running

    return running.local(db)
