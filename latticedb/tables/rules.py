"""Rules as conjunctions of conditions on a table's columns. Each is an attribute of the lattice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.content import Attribute
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Condition, Scale

MAX_CONDITIONS = 4
"""As many as a reader holds in mind at once. A range on one column counts as one."""
NO_CONDITION = -1

# Rows × rules that are evaluated at once, which bounds memory.
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Row r of `members` numbers the conditions of rule r in `scale`, padded with NO_CONDITION."""

    scale: Scale
    members: Ints

    @classmethod
    def of(cls, rules: Iterable[Sequence[Condition]]) -> Self:
        numbers: dict[Condition, int] = {}
        members = []
        for rule in rules:
            own = [numbers.setdefault(condition, len(numbers)) for condition in rule]
            members.append(own + [NO_CONDITION] * (MAX_CONDITIONS - len(own)))
        return cls(Scale.of(numbers), np.array(members, np.int64).reshape(-1, MAX_CONDITIONS))

    def __len__(self) -> int:
        return len(self.members)

    def conditions(self, rule: int) -> list[Condition]:
        return [self._conditions[at] for at in self.members[rule].tolist() if at != NO_CONDITION]

    @cached_property
    def _conditions(self) -> list[Condition]:
        return self.scale.conditions()

    @cached_property
    def features(self) -> Ints:
        """Like `members`, but with the column that each condition tests."""
        return np.asarray(np.append(self.scale.features, NO_CONDITION)[self.members])

    def names(self, rule: int, columns: Sequence[Column]) -> tuple[str, ...]:
        """The rule's conditions in the columns' own names and units."""
        return tuple(each.attribute(columns[each.feature]).name for each in self.conditions(rule))

    def attributes(self, columns: Sequence[Column]) -> tuple[Attribute, ...]:
        """A rule of one condition keeps that condition's column and bounds."""
        singles = self.scale.attributes(columns)
        attributes = []
        for members in self.members.tolist():
            parts = [singles[at] for at in members if at != NO_CONDITION]
            name = " and ".join(part.name for part in parts)
            attributes.append(parts[0] if len(parts) == 1 else Attribute(name))
        return tuple(attributes)

    def met(self, matrix: Floats) -> Bools:
        """Rows × rules: which rules each row meets."""
        met = np.empty((len(matrix), len(self)), bool)
        for block in self.blocks(len(matrix)):
            holds = self.scale.extents(matrix[block])
            # Transposing while eight rows share a byte moves an eighth as much.
            octets = np.ascontiguousarray(_packed_conjunctions(holds, self.members).T)
            rows = met[block]
            for bit in range(8):
                every_eighth = rows[bit::8]
                np.not_equal(octets[: len(every_eighth)] & (1 << bit), 0, out=every_eighth)
        return met

    def extents(self, matrix: Floats) -> Bools:
        """Rules × rows: which rows meet each rule. It is for one of the `blocks` at a time."""
        return conjunctions(self.scale.extents(matrix), self.members)

    def blocks(self, rows: int) -> list[slice]:
        """Slices that split `rows` rows into parts small enough to test against every rule."""
        size = 1 + _BLOCK_CELLS // (1 + len(self) + len(self.scale))
        return [slice(start, start + size) for start in range(0, rows, size)]


def conjunctions(holds: Bools, members: Ints) -> Bools:
    """Rules × rows, from conditions × rows and the conditions that each rule has."""
    octets = _packed_conjunctions(holds, members)
    return np.unpackbits(octets, axis=1, count=holds.shape[1], bitorder="little").view(np.bool_)


def _packed_conjunctions(holds: Bools, members: Ints) -> NDArray[np.uint8]:
    """As `conjunctions`, with eight rows in each byte."""
    octets = np.packbits(holds, axis=1, bitorder="little")
    # NO_CONDITION picks the last row, which is this one, and which every example meets.
    octets = np.vstack([octets, np.full(octets.shape[1], 0xFF, np.uint8)])
    met: NDArray[np.uint8] = np.bitwise_and.reduce(octets[members.T])
    return met
