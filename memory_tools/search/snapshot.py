"""A collection as it stood at one moment, ready to rank, and the bounded cache of those."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from memory_tools.context import Namespace
from memory_tools.search.fusion import Layout, Place
from memory_tools.search.keywords import KeywordIndex

T = TypeVar("T")

SMALL = 200
"""Up to this many records are cheaper to read every time than to cache."""
_MOST_CACHED = 60_000


@dataclass(frozen=True, slots=True)
class Row(Generic[T]):
    entry: T
    terms: tuple[str, ...]
    place: Place
    embedder: str | None


class Snapshot(Generic[T]):
    """Never changed once made, so threads can share it."""

    def __init__(self, rows: Mapping[str, Row[T]]) -> None:
        self.rows = rows
        self.keys = list(rows)

    @cached_property
    def entries(self) -> list[T]:
        return [row.entry for row in self.rows.values()]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys)}

    @cached_property
    def keywords(self) -> KeywordIndex:
        return KeywordIndex([row.terms for row in self.rows.values()])

    @cached_property
    def layout(self) -> Layout:
        rows = self.rows.values()
        return Layout([row.place for row in rows], [len(row.terms) for row in rows])

    @cached_property
    def embedders(self) -> set[str | None]:
        return {row.embedder for row in self.rows.values()}

    def updated(self, changes: Mapping[str, Row[T] | None]) -> "Snapshot[T]":
        if all(self.rows.get(key) == row for key, row in changes.items()):
            return self
        return Snapshot({key: row for key, row in {**self.rows, **changes}.items() if row})


class Cache:
    """Snapshots with their journal positions. The least recently used go first."""

    def __init__(self) -> None:
        self._kept: dict[Namespace, tuple[str, Snapshot[Any]]] = {}
        self._lock = threading.Lock()

    def get(self, namespace: Namespace) -> tuple[str, Snapshot[Any]] | tuple[None, None]:
        return self._kept.get(namespace, (None, None))

    def put(self, namespace: Namespace, position: str | None, snapshot: Snapshot[Any]) -> None:
        with self._lock:
            self._kept.pop(namespace, None)
            if position is None or len(snapshot.rows) <= SMALL:
                return
            self._kept[namespace] = (position, snapshot)
            held = sum(len(kept.rows) for _, kept in self._kept.values())
            while held > _MOST_CACHED and len(self._kept) > 1:
                held -= len(self._kept.pop(next(iter(self._kept)))[1].rows)

    def drop(self, namespace: Namespace) -> None:
        with self._lock:
            self._kept.pop(namespace, None)


# It belongs to the process, not to an Assistant, because the tools are given only a store.
cache = Cache()
