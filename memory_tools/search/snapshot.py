"""One user's records of one kind, as they stood at one moment, ready to rank."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from memory_tools.base.collector import collector_paused
from memory_tools.search.columns import Columns, Position

T = TypeVar("T")


@dataclass(slots=True)
class Row(Generic[T]):
    """A record as ranking needs it."""

    entry: T
    text: str
    position: Position
    embedder: str | None
    """The model that made its vector, or None if it has none."""
    has_more: bool = False
    """True if the record holds other texts too, which are not searched."""


class Snapshot(Generic[T]):
    """It never changes, so threads can share it."""

    def __init__(
        self,
        rows: Mapping[str, Row[T]],
        others: frozenset[str] = frozenset(),
        earlier: Columns | None = None,
        changed: frozenset[str] = frozenset(),
    ) -> None:
        """`earlier` columns are still true, but for the keys that have `changed`."""
        self.rows = rows
        self.others = others
        """The keys of the records that cannot be searched."""
        self._known = (earlier, changed)

    @cached_property
    def entries(self) -> list[T]:
        return [row.entry for row in self.rows.values()]

    @cached_property
    def embedders(self) -> set[str | None]:
        return {row.embedder for row in self.rows.values()}

    @property
    def columns(self) -> Columns:
        """Only the rows that changed are taken apart, so a write hardly slows the next search."""
        columns, changed = self._known
        if columns is None:
            with collector_paused():
                columns = self._columns_of(self.rows)
        elif changed:
            new = {key: self.rows[key] for key in sorted(changed) if key in self.rows}
            columns = columns.without(changed) + self._columns_of(new)
        self._known = (columns, frozenset())
        return columns

    def updated(self, changes: Mapping[str, Row[T] | None], there: Set[str]) -> "Snapshot[T]":
        """With these rows in place of its own, or none. `there` are those that have a record."""
        others = self.others.difference(changes) | {key for key in there if not changes[key]}
        changes = {key: row for key, row in changes.items() if row != self.rows.get(key)}
        if not changes and others == self.others:
            return self
        rows, (columns, changed) = dict(self.rows), self._known
        for key, row in changes.items():
            if row:
                rows[key] = row
            else:
                del rows[key]
        return Snapshot(rows, others, columns, changed.union(changes))

    @staticmethod
    def _columns_of(rows: Mapping[str, Row[T]]) -> Columns:
        texts = [row.text for row in rows.values()]
        return Columns.of(list(rows), texts, [row.position for row in rows.values()])
