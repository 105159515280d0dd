"""A component is named, versioned state. Declaring its fields is all that most have to do.

Snapshots, exports, the checks of an import, refits and rollbacks all work from that declaration.
"""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from prequent.errors import listed, quoted
from prequent.state.fields import Array, Field, Follows, Value, require


class Pairs(NamedTuple):
    """Some columns' nodes in a new design, and in an earlier one."""

    new: list[int]
    old: list[int]


Match = Mapping[Follows, Pairs]
"""What two designs have in common."""


@dataclass(frozen=True)
class Saved:
    version: int
    fields: dict[str, Any]
    """Arrays, and values that JSON can hold."""


State = dict[str, Saved]
"""Each component by its path, such as "model.learner.missing"."""


class Component:
    version: ClassVar[int] = 1
    """Raise it when a field changes its meaning or goes, and say how in `upgrade`."""

    def fields(self) -> dict[str, Field]:
        """What is stored. A field that a snapshot lacks stays as it is in a new component."""
        return {}

    def parts(self) -> Mapping[str, "Component"]:
        """The components within it, by name. They are restored after its fields."""
        return {}

    def upgrade(self, fields: dict[str, Any], version: int) -> dict[str, Any]:
        """The fields that `version` stored, as the next version has them."""
        raise NotImplementedError

    def validate(self, rows: int) -> None:
        """Refuse an import for what bounds cannot express. Kernels check no index, so this must.

        Its fields and parts are restored, and within their bounds.
        """

    def copy(self) -> Self:
        """One for readers, which later rows leave alone."""
        clone = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray | Component):
                setattr(clone, name, value.copy())
        return clone

    def keep_learned(self, donor: Self, match: Match) -> None:
        """Take over what another design's component learned of the families that both have."""
        self._carry_over(donor, match, Follows.FAMILY)

    def keep_account(self, earlier: Self, match: Match) -> None:
        """Take over what goes on from version to version, even through a rollback."""
        self._carry_over(earlier, match, Follows.NAME)
        self._carry_over(earlier, match, Follows.CODER)

    def roll_back(self, past: Self, present: Self) -> None:
        """Take the place of `present`, as `past` was. That has this one's design."""
        self.restore_fields(past.save_fields(), "the past")

    def save_fields(self) -> dict[str, Any]:
        return {name: field.read() for name, field in self.fields().items()}

    def restore_fields(
        self, saved: Mapping[str, Any], path: str, untrusted_rows: int | None = None
    ) -> None:
        fields, lengths = self.fields(), dict[str, int]()
        unknown = sorted(saved.keys() - fields.keys())
        require(not unknown, f"{quoted(path)} has {listed(unknown)}, from a newer Prequent")
        for name, field in fields.items():
            label = f"{path}.{name}"
            if name in saved:
                field.write(label, saved[name], lengths)
                if untrusted_rows is not None and not isinstance(field, Value):
                    field.check_bounds(label, saved[name], untrusted_rows)
            elif lengths and not isinstance(field, Array | Value):
                field.write(label, field.read(), lengths)  # it must agree with those that grew

    def _carry_over(self, source: Self, match: Match, follows: Follows) -> None:
        sources, (new, old) = source.fields(), match[follows]
        for name, field in self.fields().items():
            if isinstance(field, Array) and field.follows is follows and name in sources:
                values = field.read()
                values[new] = sources[name].read()[old]
                field.write(name, values, {})


def side_by_side(*components: Component) -> Iterator[tuple[Any, ...]]:
    """Components of one class, and then each of their parts."""
    yield components
    parts = [component.parts() for component in components]
    for name in parts[0]:
        yield from side_by_side(*(each[name] for each in parts))


def save(component: Component, path: str) -> State:
    state = {path: Saved(component.version, component.save_fields())}
    for name, part in component.parts().items():
        state |= save(part, f"{path}.{name}")
    return state


def restore(component: Component, path: str, state: State, untrusted_rows: int | None) -> None:
    """Fill a new component, and take what it used out of `state`. An absent one stays new.

    Shapes and types are always checked. With `untrusted_rows`, the rows that an imported model
    claims to have seen, so is all the rest.
    """
    if saved := state.pop(path, None):
        require(
            1 <= saved.version <= component.version,
            f"{quoted(path)} has version {saved.version}, from a newer Prequent",
        )
        fields = saved.fields
        for version in range(saved.version, component.version):
            fields = component.upgrade(fields, version)
        component.restore_fields(fields, path, untrusted_rows)
    for name, part in component.parts().items():
        restore(part, f"{path}.{name}", state, untrusted_rows)
    if untrusted_rows is not None:
        component.validate(untrusted_rows)
