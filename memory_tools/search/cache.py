"""Keeps a large set of records in memory, ready to rank, and true when other processes write.

A journal in the store lists the keys that changed last, so a process catches up by reading a few
records. A writer adds its entry and then writes, all under the user's lock. So only the last entry
can be unfinished, and a reader is safe if it always reads that entry's keys again.
"""

import secrets
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from cachetools import LRUCache
from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.base.words import stem, words
from memory_tools.context import Context, Namespace, namespace
from memory_tools.search.fusion import Layout, Position
from memory_tools.search.keywords import KeywordIndex
from memory_tools.storage.store import FORMAT, Store

T = TypeVar("T")

_FEW_ROWS = 200
"""Up to this many records are cheaper to read every time than to cache."""
_MOST_ROWS = 60_000
_ENTRIES_KEPT = 30


@dataclass(slots=True)
class Row(Generic[T]):
    """A record as ranking needs it."""

    entry: T
    text: str
    position: Position
    embedder: str | None
    """The model that made its vector, or None if it has none."""
    _terms: tuple[str, ...] | None = field(default=None, compare=False)

    @property
    def terms(self) -> tuple[str, ...]:
        if self._terms is None:
            self._terms = tuple(map(stem, words(self.text)))
        return self._terms


class Snapshot(Generic[T]):
    """The rows as they stood at one moment. It never changes, so threads can share it."""

    def __init__(self, rows: Mapping[str, Row[T]]) -> None:
        self.rows = rows
        self.keys = list(rows)
        self.entries = [row.entry for row in rows.values()]
        self.embedders = {row.embedder for row in rows.values()}

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}

    @cached_property
    def keywords(self) -> KeywordIndex:
        return KeywordIndex([row.terms for row in self.rows.values()])

    @cached_property
    def layout(self) -> Layout:
        rows = self.rows.values()
        return Layout([row.position for row in rows], [len(row.terms) for row in rows])

    def updated(self, changes: Mapping[str, Row[T] | None]) -> "Snapshot[T]":
        if all(self.rows.get(key) == row for key, row in changes.items()):
            return self
        return Snapshot({key: row for key, row in {**self.rows, **changes}.items() if row})


# It belongs to the process, not to an Assistant, because the tools are given only a store.
snapshots: LRUCache[Namespace, tuple[str, Snapshot[Any]]] = LRUCache(
    _MOST_ROWS, getsizeof=lambda kept: min(len(kept[1].rows), _MOST_ROWS)
)
_guard = threading.Lock()


class Cache(Generic[T]):
    """The cached rows of one namespace, and its journal."""

    def __init__(
        self, store: Store, owner: Context, kind: str, row_of: Callable[[Item], Row[T] | None]
    ) -> None:
        self._store = store
        self._namespace = namespace(owner, kind)
        self._journal = (namespace(owner, "journals"), kind)
        self._row_of = row_of

    def snapshot(self) -> Snapshot[T]:
        with _guard:
            seen, snapshot = snapshots.get(self._namespace, (None, None))
        entries = self._read_journal()["entries"]
        ids = [id for id, _ in entries]
        if snapshot is None or seen not in ids:
            snapshot = Snapshot(self.rows(self._store.items(self._namespace)))
        else:
            changed = {key for _, keys in entries[ids.index(seen) :] for key in keys}
            rows = self.rows(self._store.get_many(self._namespace, changed))
            snapshot = snapshot.updated({key: rows.get(key) for key in changed})
        if ids and len(snapshot.rows) > _FEW_ROWS:
            with _guard:
                snapshots[self._namespace] = (ids[-1], snapshot)
        else:
            self.drop()
        return snapshot

    def rows(self, items: Iterable[Item]) -> dict[str, Row[T]]:
        return {item.key: row for item in items if (row := self._row_of(item))}

    def announce(self, keys: Iterable[str], embedder: str | None = None) -> None:
        """Say that these are about to change, and which embedder will make their vectors."""
        journal = self._read_journal()
        entries = [*journal["entries"], (secrets.token_hex(8), list(keys))][-_ENTRIES_KEPT:]
        used = journal["embedders"] | ({embedder: clock.now().isoformat()} if embedder else {})
        value = {"v": FORMAT, "entries": entries, "embedders": used}
        self._store.put(*self._journal, value, index=False)

    def embedders_used_since(self, moment: datetime) -> set[str]:
        used = self._read_journal()["embedders"]
        return {name for name, at in used.items() if datetime.fromisoformat(at) > moment}

    def drop(self) -> None:
        with _guard:
            snapshots.pop(self._namespace, None)

    def delete_journal(self) -> None:
        self._store.delete(*self._journal)

    def _read_journal(self) -> dict[str, Any]:
        item = self._store.get(*self._journal)
        return {"entries": [], "embedders": {}} | (item.value if item else {})
