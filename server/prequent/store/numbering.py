"""Alert ids, event sequences and job ids, none of which is given twice, even across a restore.

A backup cannot know the numbers that were given after it. So a restored model goes on from the
Unix time in milliseconds, which no model's numbers have reached, however often it was restored.
"""

import time

import sqlalchemy as sa

from prequent.store.schema import models


def number_of(table: sa.Table) -> sa.ColumnElement[int]:
    """The column that counts a model's rows of the table."""
    return list(table.primary_key.columns)[-1]


def skip_ahead(connection: sa.Connection) -> None:
    """Call this on a database that has just been restored."""
    connection.execute(models.update().values(numbered_after=time.time_ns() // 1_000_000))


def last_number(table: sa.Table, model_id: int, connection: sa.Connection) -> int:
    """The model's next alert, event or job takes the number after this one."""
    highest = sa.select(sa.func.max(number_of(table))).where(table.c.model_id == model_id)
    query = sa.select(highest.scalar_subquery(), models.c.numbered_after)
    found = connection.execute(query.where(models.c.id == model_id)).first()
    return max(filter(None, found or ()), default=0)


def surplus(table: sa.Table, model_id: int, kept: int) -> sa.ColumnElement[bool]:
    """A condition for the rows before a model's last `kept`. Their numbers may have gaps."""
    later = table.alias()
    number = later.c[number_of(table).name]
    query = sa.select(number).where(later.c.model_id == model_id).order_by(number.desc())
    newest = query.offset(kept).limit(1).scalar_subquery()
    return (table.c.model_id == model_id) & (number_of(table) <= newest)
