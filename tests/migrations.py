"""Make hundreds of new databases from the statements that Alembic ran for the first."""

import sqlalchemy as sa
from alembic.command import upgrade as real_upgrade

from prequent.store import schema

_recorded = {}
"""By dialect."""


def replaying_upgrade(config, revision):
    """Alembic's `upgrade`, which spends most of its time in working out the same SQL again."""
    connection = config.attributes["connection"]
    if revision != schema.REVISION or sa.inspect(connection).get_table_names():
        real_upgrade(config, revision)
    elif (dialect := connection.dialect.name) in _recorded:
        for statement, values in _recorded[dialect]:
            connection.exec_driver_sql(statement, values)
    else:
        _recorded[dialect] = _writes_of_upgrade(connection, config, revision)


def _writes_of_upgrade(connection, config, revision):
    writes = []

    def note(_connection, _cursor, statement, values, *_):
        if not statement.lstrip().startswith("SELECT"):
            writes.append((statement, values))

    sa.event.listen(connection, "before_cursor_execute", note)
    try:
        real_upgrade(config, revision)
    finally:
        sa.event.remove(connection, "before_cursor_execute", note)
    return writes
