"""Keeps a large set of records in memory, ready to rank, and true when other processes write.

A journal in the store lists the keys that changed last, so a process catches up by reading a few
records. A writer adds its entry and then writes, all under the user's lock. So only the last entry
can be unfinished, and a reader is safe if it always reads that entry's keys again.
"""

import gc
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from cachetools import LRUCache
from langgraph.store.base import Item, PutOp

from memory_tools.base import clock
from memory_tools.context import Context, Namespace
from memory_tools.search.columns import Columns, Text
from memory_tools.store.store import FORMAT, Store

_FEW_ROWS = 200
"""Up to this many records are read afresh for each search, which also sees other code's writes."""
_MOST_ROWS = 200_000
_ENTRIES_KEPT, _KEYS_KEPT = 30, 1_000

T = TypeVar("T")


@dataclass(slots=True)
class Row(Text, Generic[T]):
    """A record as ranking needs it."""

    entry: T
    embedder: str | None
    """The model that made its vector, or None if it has none."""
    has_more: bool = False
    """True if the record holds other texts too, which are not searched."""
    lacks_sketches: bool = False
    """True for a long text that was embedded before its passages were."""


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

    @cached_property
    def waiting(self) -> dict[str, Row[T]]:
        """Those that are yet to be embedded, or whose passages are."""
        return {k: row for k, row in self.rows.items() if not row.embedder or row.lacks_sketches}

    @property
    def columns(self) -> Columns:
        """Only the rows that changed are taken apart, so a write hardly slows the next search."""
        columns, changed = self._known
        if columns is None:
            with collector_paused():
                columns = Columns.of(self.rows)
        elif changed:
            new = {key: self.rows[key] for key in sorted(changed) if key in self.rows}
            columns = columns.without(changed) + Columns.of(new)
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


# It belongs to the process, not to an Assistant, because the tools are given only a store.
# No snapshot counts for more than half, or a person's facts and messages would evict each other.
snapshots: LRUCache[Namespace, tuple[str, Snapshot[Any]]] = LRUCache(
    _MOST_ROWS, getsizeof=lambda kept: min(len(kept[1].rows), _MOST_ROWS // 2)
)
_guard = threading.Lock()


class Cache(Generic[T]):
    """The cached rows of one namespace, and its journal."""

    def __init__(
        self, store: Store, owner: Context, kind: str, row_of: Callable[[Item], Row[T] | None]
    ) -> None:
        self._store = store
        self._namespace = store.namespace(owner, kind)
        self._journal = (store.namespace(owner, "journals"), kind)
        self._row_of = row_of

    def snapshot(self) -> Snapshot[T]:
        entries = self._read_journal()["entries"]
        snapshot = self._caught_up(entries) or self._read_all()
        self._keep(snapshot, entries)
        return snapshot

    def kept(self) -> Snapshot[T] | None:
        """The last snapshot that this process has read, however small."""
        with _guard:
            return snapshots.get(self._namespace, (None, None))[1]

    def refresh(self) -> None:
        """After an erasure, since erased text should not wait in memory for the next read."""
        if self._namespace in snapshots:
            entries = self._read_journal()["entries"]
            self._keep(self._caught_up(entries), entries)

    def rows(self, items: Iterable[Item]) -> dict[str, Row[T]]:
        return {item.key: row for item in items if (row := self._row_of(item))}

    def announcement(self, keys: Sequence[str], embedder: str | None = None) -> PutOp:
        """The write that says that these are about to change, and who makes their vectors."""
        journal = self._read_journal()
        entries = journal["entries"][1 - _ENTRIES_KEPT :]
        while sum(len(keys) for _, keys in entries) > _KEYS_KEPT:  # every search reads them
            del entries[0]
        entries.append((secrets.token_hex(8), list(keys)))
        used = journal["embedders"] | ({embedder: clock.now().isoformat()} if embedder else {})
        return PutOp(*self._journal, {"v": FORMAT, "entries": entries, "embedders": used}, False)

    def embedders_used_since(self, moment: datetime) -> set[str]:
        used = self._read_journal()["embedders"]
        return {name for name, at in used.items() if datetime.fromisoformat(at) > moment}

    def drop(self) -> None:
        with _guard:
            snapshots.pop(self._namespace, None)

    def delete_journal(self) -> None:
        self._store.delete(*self._journal)

    def _read_all(self) -> Snapshot[T]:
        with collector_paused():
            rows = self.rows(items := self._store.items(self._namespace))
            return Snapshot(rows, frozenset(item.key for item in items if item.key not in rows))

    def _caught_up(self, entries: list[Any]) -> Snapshot[T] | None:
        """None if our snapshot is missing, small, or from before the journal's first entry."""
        with _guard:
            seen, snapshot = snapshots.get(self._namespace, (None, None))
        ids = [id for id, _ in entries]
        if snapshot is None or seen not in ids or len(snapshot.rows) <= _FEW_ROWS:
            return None
        changed = {key for _, keys in entries[ids.index(seen) :] for key in keys}
        rows = self.rows(items := self._store.get_many(self._namespace, changed))
        return snapshot.updated({key: rows.get(key) for key in changed}, {i.key for i in items})

    def _keep(self, snapshot: Snapshot[T] | None, entries: list[Any]) -> None:
        if snapshot and entries and snapshot.rows:
            with _guard:
                snapshots[self._namespace] = (entries[-1][0], snapshot)
        else:
            self.drop()

    def _read_journal(self) -> dict[str, Any]:
        item = self._store.get(*self._journal)
        return {"entries": [], "embedders": {}} | (item.value if item else {})


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python's garbage collector takes a third of the time of making many objects that stay."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
