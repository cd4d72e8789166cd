"""Ranks one user's records of one kind, and keeps their vectors comparable."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any, Generic

import numpy as np
from langgraph.store.base import Item, PutOp, SearchItem

from memory_tools.base import clock, progress
from memory_tools.base.errors import InputError, SettingsError
from memory_tools.base.limits import batches
from memory_tools.context import Context, namespace
from memory_tools.models.embedder import Embedder
from memory_tools.search.cache import Cache, Row, Snapshot, T
from memory_tools.search.dates import Period
from memory_tools.search.fusion import Weights, fuse
from memory_tools.storage.store import Store

log = logging.getLogger(__name__)

NEAREST = 200
"""How many of the nearest in meaning to ask the store for."""
QUERY_CHARACTERS = 2_000
_UNKNOWN_EMBEDDER = "the store's own"
_EMBEDDED_AT_ONCE = 64
_FEW_KEYS = 4
_EVERY_WORD = 2.0
"""A bonus for a text with all of the query's words. A lone name has next to no meaning."""


@dataclass(frozen=True)
class Kind(Generic[T]):
    name: str
    """The last label of its namespace."""
    field: str
    """The key of the text in each record."""
    weights: Weights
    periods: Callable[[str, date], list[Period]]
    """The days that a query names."""
    row_of: Callable[[Item], Row[T] | None]
    """None for a record that cannot be searched."""
    embedded: Callable[[Item, str | None, Embedder | None], dict[str, Any]]
    """A record's value, changed to say which model made its vector."""


class Index(Generic[T]):
    def __init__(self, store: Store, owner: Context, kind: Kind[T]) -> None:
        self.namespace = namespace(owner, kind.name)
        self.cache = Cache(store, owner, kind.name, kind.row_of)
        self._store = store
        self._kind = kind

    @property
    def embedder(self) -> str | None:
        """The name to store beside a new vector, since two models' vectors cannot be compared."""
        if self._store.embedder:
            return self._store.embedder.name
        return _UNKNOWN_EMBEDDER if self._store.has_index else None

    def lock(self) -> AbstractContextManager[None]:
        """Held by whoever changes these records. No other user needs it."""
        busy = "Another process is changing your data. Try again in a moment."
        return self._store.lock(self.namespace, wait=60, busy=busy)

    @contextmanager
    def changing(self, keys: Sequence[str], *, embedding: bool = False) -> Iterator[None]:
        """Goes around each write, inside `lock()`, so that every process's cache sees it."""
        self.cache.announce(keys, self.embedder if embedding and self._store.embedder else None)
        yield
        if len(keys) > _FEW_KEYS:
            self.cache.announce([])  # or every search would read all these again

    def get_many(self, keys: Iterable[str]) -> list[T]:
        rows = self.cache.rows(self._store.get_many(self.namespace, keys))
        return [row.entry for row in rows.values()]

    def searchable(self) -> Snapshot[T]:
        """Everything, once each record has a vector that a query can be compared with."""
        snapshot = self.cache.snapshot()
        if not (self._store.embedder and snapshot.rows) or snapshot.embedders == {self.embedder}:
            return snapshot
        rivals = self.cache.embedders_used_since(self._store.opened_at) - {self.embedder}
        if rivals := rivals & snapshot.embedders:  # each would embed everything again, by turns
            raise SettingsError(
                f"Another program is using this data with the embedder {min(map(str, rivals))}, "
                f"and this one uses {self.embedder}. Give both the same REMEMBRANCER_EMBEDDINGS "
                "and restart them."
            )
        self._embed_stale(snapshot)
        return self.cache.snapshot()

    def rank(
        self,
        snapshot: Snapshot[T],
        query: str,
        nearest: Sequence[SearchItem],
        limit: int,
        keep: Callable[[T], bool],
    ) -> list[T]:
        """The best `limit` by meaning, keywords and dates together. No score is too low."""
        if not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit is {limit!r}. Pass a whole number, 1 or more.")
        if not snapshot.rows:
            return []
        similarities = np.full(len(snapshot.keys), np.nan)
        for hit in nearest:
            if hit.namespace != self.namespace or hit.score is None:
                continue
            if hit.key in snapshot.numbers:
                similarities[snapshot.numbers[hit.key]] = hit.score
            elif self._kind.row_of(hit):
                self.cache.drop()  # other code wrote it; the next read will have it
        keywords, dates = snapshot.keywords.scores(query), self._kind.periods(query, clock.today())
        scores = fuse(similarities, keywords, dates, snapshot.layout, self._kind.weights)
        scores += _EVERY_WORD * snapshot.keywords.has_every_word(query)
        order = (at for at in np.argsort(-scores, kind="stable") if keep(snapshot.entries[at]))
        # Read from the store, so that even a delete that went around the journal is respected.
        return self.get_many(snapshot.keys[at] for at in islice(order, limit))

    def reindex(self) -> int:
        """Embed what has no vector from the current embedder, and say how many that was."""
        self.cache.drop()
        return self._embed_stale(self.cache.snapshot()) if self._store.embedder else 0

    def embed(self, keys: Sequence[str]) -> None:
        """Give those of these records that lack one a vector from the current embedder."""
        for some in batches(keys if self._store.has_index else [], _EMBEDDED_AT_ONCE):
            if texts := [item.value[self._kind.field] for item in self._stale(some)]:
                with self._store.embedding_ahead(texts), self.lock():
                    # Read again under the lock, or we might bring back what was just forgotten.
                    if stale := self._stale(some):
                        self.put_embedded(stale)

    def put_embedded(self, items: Sequence[Item]) -> None:
        """Write these again with a new vector, inside `lock()`."""
        name, model = self.embedder, self._store.embeddings
        values = {item.key: self._kind.embedded(item, name, model) for item in items}
        with self.changing(list(values), embedding=True):
            self._store.put_many(
                PutOp(self.namespace, key, value, [self._kind.field])
                for key, value in values.items()
            )

    def delete(self, keys: Sequence[str]) -> None:
        """Delete these with their vectors, inside `lock()`."""
        with self.changing(keys):
            self._store.put_many(PutOp(self.namespace, key, None) for key in keys)
        self.cache.drop()  # deleted text should not wait in memory for the next read
        if not self._store.items(self.namespace, limit=1):
            self.cache.delete_journal()  # leave no trace of a user who has erased everything

    def _stale(self, keys: Sequence[str]) -> list[Item]:
        items = self._store.get_many(self.namespace, keys)
        return [i for i in items if (row := self._kind.row_of(i)) and row.embedder != self.embedder]

    def _embed_stale(self, snapshot: Snapshot[T]) -> int:
        """Each record names its embedder, so stopping midway loses no work."""
        current = self.embedder
        stale = [key for key, row in snapshot.rows.items() if row.embedder != current]
        log.info("Embedding %d %s", len(stale), self._kind.name)
        rounds = batches(stale, _EMBEDDED_AT_ONCE)
        for number, keys in enumerate(rounds, 1):
            self.embed(keys)
            if len(rounds) > 1:
                task = f"Embedding {len(stale):,} {self._kind.name}"
                progress.reporter()(task, number / len(rounds))
        return len(stale)
