"""A model's dealings with fields: which of a batch's it takes, and what it has to say of them."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from prequent.alerts import schema
from prequent.alerts.alert import Alert
from prequent.alerts.ruling import screened
from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.encoder import Encoded, Screening
from prequent.encoding.ignored import Ignored
from prequent.encoding.new_fields import blank_among
from prequent.errors import InvalidInput, quoted
from prequent.model.learner import Learner
from prequent.model.set_aside import SetAside
from prequent.model.spec import Spec
from prequent.monitors.fields.matter import SET_ASIDE
from prequent.monitors.fields.watch import FieldsWatch
from prequent.state.component import Component

_MOST_BLANK_NAMES = 64


class Fields(Component):
    """A model that declares its variables has only its rows set aside watched."""

    def __init__(self) -> None:
        self.watch = FieldsWatch()
        self._waiting = deque[tuple[int, str, int]]()
        """Rows set aside among those that are being learned."""
        self._blank_names = frozenset[str]()

    def parts(self) -> Mapping[str, Component]:
        return {"watch": self.watch}

    def copy(self) -> "Fields":
        clone = super().copy()
        clone._waiting = deque()
        return clone

    def admit(
        self, spec: Spec, design: Design, batch: Batch, screening: Screening
    ) -> tuple[Encoded, Batch]:
        """Rows that are to be learned, and the same as they are to be logged."""
        if spec.variables:
            encoder.check_columns(batch, design.known_columns)
            encoded = encoder.encode(design, batch, screening)
            return encoded, encoded.batch
        if batch.set_cells:
            encoder.check_columns(replace(batch, columns={}), design.known_columns)
        encoded = encoder.encode(design, batch, screening, strict=spec.columns)
        if not (unwanted := self.watch.arrivals.unwanted(design, came := encoded.batch)):
            return encoded, came
        kept = came.without(unwanted)
        # Rows are logged fastest as they came, and a field that is always null does no harm there.
        names = self._blank_names | unwanted
        if len(names) > _MOST_BLANK_NAMES or blank_among(came, unwanted) != unwanted:
            return replace(encoded, batch=kept), kept
        self._blank_names = names
        return replace(encoded, batch=kept), came

    def readable(self, spec: Spec, design: Design, batch: Batch) -> Batch:
        """For a read: without the columns that it has been fed and does not model yet."""
        if not (unknown := batch.columns.keys() - design.known_columns):
            return batch
        ignored = Ignored(spec.ignore)
        spare = {name for name in unknown if name in ignored or name in self.watch.arrivals.by_name}
        blank = () if spec.variables else blank_among(batch, unknown - spare)
        return batch.without(frozenset(spare.union(blank)))

    def expect(self, set_aside: SetAside) -> None:
        self._waiting += set_aside.runs

    def count_set_aside(self, learner: Learner, stop: int) -> tuple[int, list[Alert]]:
        """Count those before the rows up to `stop`, or up to an earlier row, which it gives back.

        It must be asked again when the model has reached that row.
        """
        watch, rows, alerts = self.watch, learner.tables.rows, list[Alert]()
        if watch.began is None:
            watch.began = rows
        while True:
            stop = min(stop, watch.next_look)
            if watch.matters and (found := watch.matter(SET_ASIDE, "")) and not found.spell:
                if found.looked_at > rows:
                    return min(stop, found.looked_at), alerts
                told = schema.tell(watch, learner.tracker, [found], learner.latest())
                alerts += screened(learner.tracker, told)
            elif self._waiting and self._waiting[0][0] < stop:
                row, column, count = self._waiting.popleft()
                if left := count - watch.take_set_aside(row, count, column, learner.tracker.sure):
                    self._waiting.appendleft((row, column, left))
            else:
                return stop, alerts

    def conclude(self, learner: Learner) -> list[Alert]:
        """After the rows that the watch has taken."""
        if not self.watch.has_news(learner.tables.rows):
            return []
        revisions = schema.conclude(self.watch, learner.tracker, learner.latest())
        return list(screened(learner.tracker, revisions))


def check_ignore(spec: Spec) -> None:
    """Refuse a role for a column that lies within an ignored object."""
    ignored = Ignored(spec.ignore)
    roles: Iterable[str | None] = (spec.time, spec.key, *spec.variables, *spec.columns)
    for name in sorted({*filter(None, roles), *spec.needed_columns} - set(spec.ignore)):
        if name in ignored:
            raise InvalidInput(
                f"{quoted(name)} has a role in the model, but lies within a name in `ignore`; "
                "ignore that object's other members by their own names"
            )
