"""Writes and searches one user's records of one kind, and keeps their vectors comparable."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any, Generic

import numpy as np
from langgraph.store.base import Item, PutOp, SearchItem

from memory_tools.base import clock, progress
from memory_tools.base.errors import InputError, ModelError, SettingsError
from memory_tools.base.limits import batches
from memory_tools.context import Context
from memory_tools.search.cache import Cache, Row, Snapshot, T
from memory_tools.search.dates import Period
from memory_tools.search.fusion import Keywords, Weights, fuse
from memory_tools.search.rerank import MOST_RERANKED, reranked
from memory_tools.store.embedder import Embedder
from memory_tools.store.store import Store

Gate = Callable[[Sequence[Item]], list[str | None]]
"""Gives each record's text as an embedder may read it, or None if it may not."""

NEAREST = 200
"""How many of the nearest in meaning to ask the store for."""
QUERY_CHARACTERS = 2_000
_UNKNOWN_EMBEDDER = "the store's own"
_EMBEDDED_AT_ONCE = 64
_EMBEDDED_IN_A_STEP, _EMBEDDED_BEFORE_A_SEARCH = 32, 200
_FEW_KEYS = 4
_MASKED = "masked"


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
    can_wait: bool = False
    """Whether many records with no vector are searched by keyword while they get one."""
    reranked: bool = False


@dataclass(frozen=True)
class Backlog:
    """How far the embedding in the background has come."""

    waiting: int
    total: int
    failure: str | None = None
    """Why it has stopped, if it has. It is tried again after a minute."""


class Index(Generic[T]):
    def __init__(
        self, store: Store, owner: Context, kind: Kind[T], gate: Gate | None = None
    ) -> None:
        self._gate = gate or (lambda items: [item.value[kind.field] for item in items])
        self.namespace = store.namespace(owner, kind.name)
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

    def announce(self, keys: Sequence[str], *, embedding: bool) -> PutOp:
        """What to write before these change, inside `lock()`, for every process's cache to see."""
        embedder = self.embedder if embedding and self._store.embedder else None
        return self.cache.announcement(keys, embedder)

    def write(self, puts: Sequence[PutOp]) -> None:
        """Announce these and write them in order, inside `lock()`."""
        keys = [put.key for put in puts if put.namespace == self.namespace]
        first = [self.announce(keys, embedding=any(put.index for put in puts))] if keys else []
        self._store.put_many([*first, *puts])
        if len(keys) > _FEW_KEYS:  # or every search would read all these again
            self._store.put_many([self.cache.announcement([])])

    def get_many(self, keys: Iterable[str]) -> list[T]:
        rows = self.cache.rows(self._store.get_many(self.namespace, keys))
        return [row.entry for row in rows.values()]

    def get_again(self, keys: Sequence[str]) -> list[T]:
        """Like `get_many` and far quicker, for records that a snapshot has just given.

        In a store that somebody else opened, their code may delete one and not tell the cache.
        """
        kept = self.cache.kept() if self._store.checkpoints else None
        if kept and all(key in kept.rows for key in keys):
            return [kept.rows[key].entry for key in keys]
        return self.get_many(keys)

    def searchable(self, snapshot: Snapshot[T] | None = None) -> Snapshot[T]:
        """Everything, once each record that has a vector has one to compare a query with."""
        snapshot = snapshot or self.cache.snapshot()
        if not (self._store.embedder and snapshot.rows) or snapshot.embedders == {self.embedder}:
            return snapshot
        rivals = self.cache.embedders_used_since(self._store.opened_at) - {self.embedder}
        if rivals := rivals & snapshot.embedders:  # each would embed everything again, by turns
            raise SettingsError(
                f"Another program is using this data with the embedder {min(map(str, rivals))}, "
                f"and this one uses {self.embedder}. Give both the same REMEMBRANCER_EMBEDDINGS "
                "and restart them."
            )
        stale, bare = self._stale_keys(snapshot), _without_vectors(snapshot)
        if self._kind.can_wait and len(bare) > _EMBEDDED_BEFORE_A_SEARCH:
            self.embed_in_background()
            stale = [key for key in stale if key not in bare]
        return self.cache.snapshot() if self._embed_now(stale) else snapshot

    def rank(
        self,
        snapshot: Snapshot[T],
        query: str,
        nearest: Sequence[SearchItem],
        limit: int,
        keep: Callable[[T], bool],
    ) -> dict[str, Row[T]]:
        """The best `limit` by meaning, keywords and dates together. No score is too low."""
        if not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit is {limit!r}. Pass a whole number, 1 or more.")
        if not snapshot.rows:
            return {}
        columns = snapshot.columns
        similarities = np.full(len(columns.keys), np.nan)
        for hit in nearest:
            if hit.namespace != self.namespace or hit.score is None:
                continue
            if hit.key in columns.places:
                similarities[columns.places[hit.key]] = hit.score
            elif self._kind.row_of(hit):
                self.cache.drop()  # other code wrote it; the next read will have it
        keywords, dates = Keywords(columns, query), self._kind.periods(query, clock.today())
        scores = fuse(similarities, keywords, dates, columns, self._kind.weights)
        order = np.argsort(-scores, kind="stable")
        kept = (at for at in order if keep(snapshot.rows[columns.keys[at]].entry))
        embedder = self._store.embedder if self._kind.reranked else None
        if embedder and (model := embedder.by_token):
            best = np.fromiter(islice(kept, max(limit, MOST_RERANKED)), int)
            kept = (at for at in reranked(best, scores, snapshot, query, keywords, model))
        keys = (columns.keys[at] for at in islice(kept, limit))
        return {key: snapshot.rows[key] for key in keys}

    def reindex(self) -> int:
        """Embed what has no vector from the current embedder, and say how many that was."""
        self.cache.drop()
        if not self._store.embedder:
            return 0
        return self._embed_now(self._stale_keys(self.cache.snapshot()))

    def backlog(self) -> Backlog:
        """How many records wait for a vector. Asking sets the work going again."""
        snapshot = self.cache.snapshot()
        waiting = len(_without_vectors(snapshot)) if self._store.embedder else 0
        if waiting:
            self.embed_in_background()
        return Backlog(waiting, len(snapshot.rows), self._store.chores.failure(self.namespace))

    def embed_soon(self, keys: Sequence[str]) -> None:
        """Now if they are few, and otherwise in the background."""
        if len(keys) > _EMBEDDED_BEFORE_A_SEARCH:
            self.embed_in_background()
        else:
            with suppress(ModelError):  # the next search tries again, and reports it
                self.embed(keys)

    def embed_in_background(self) -> None:
        """The newest first. Each record names its embedder, so stopping midway loses no work."""

        def step() -> bool:
            bare = _without_vectors(self.cache.snapshot())
            newest = heapq.nlargest(_EMBEDDED_IN_A_STEP, bare, lambda key: bare[key].position)
            if bare and not self.embed(newest):
                self.cache.drop()  # other code has changed them
            return len(bare) > len(newest)

        if self._store.embedder:
            self._store.chores.start(self.namespace, step)

    def embed(self, keys: Sequence[str]) -> int:
        """Give a vector to those of these that lack one from the current embedder. Count them."""
        count = 0
        for some in batches(keys if self._store.has_index else [], _EMBEDDED_AT_ONCE):
            if items := self._stale(some):
                texts = dict(zip(map(self._version, items), self._gate(items), strict=True))
                with self._store.embedding_ahead(list(filter(None, texts.values()))), self.lock():
                    # Read again under the lock, or we might bring back what was just forgotten.
                    stale = [item for item in self._stale(some) if self._version(item) in texts]
                    self._put_embedded(stale, [texts[self._version(item)] for item in stale])
                    count += len(stale)
        return count

    def replace_vectors(self, items: Sequence[Item]) -> None:
        """Write these again, inside `lock()`, for a store that cannot just drop a vector."""
        self._put_embedded(items, [text or "…" for text in self._gate(items)])

    def _put_embedded(self, items: Sequence[Item], texts: Sequence[str | None]) -> None:
        """A store embeds a field of the record. So a text that differs gets a field of its own."""
        name, model, puts = self.embedder, self._store.embeddings, []
        for item, text in zip(items, texts, strict=True):
            value = {
                k: v for k, v in self._kind.embedded(item, name, model).items() if k != _MASKED
            }
            field = self._kind.field if text in (None, value[self._kind.field]) else _MASKED
            value |= {field: text} if text else {}
            puts.append(PutOp(self.namespace, item.key, value, [field] if text else False))
        # One from an earlier embedder would stay beside a vector of another field, or of none.
        if others := [put.key for put in puts if put.index != [self._kind.field]]:
            self._store.drop_vectors(self.namespace, others)
        self.write(puts)

    def _version(self, item: Item) -> tuple[str, str]:
        return item.key, item.value[self._kind.field]

    def delete(self, keys: Sequence[str]) -> None:
        """Delete these with their vectors, inside `lock()`."""
        self.write([PutOp(self.namespace, key, None) for key in keys])
        if not self._store.items(self.namespace, limit=1):
            self.cache.delete_journal()  # leave no trace of a user who has erased everything
        self.cache.refresh()

    def _stale(self, keys: Sequence[str]) -> list[Item]:
        items = self._store.get_many(self.namespace, keys)
        return [i for i in items if (row := self._kind.row_of(i)) and row.embedder != self.embedder]

    def _stale_keys(self, snapshot: Snapshot[T]) -> list[str]:
        current = self.embedder
        return [key for key, row in snapshot.rows.items() if row.embedder != current]

    def _embed_now(self, keys: list[str]) -> int:
        rounds = batches(keys, _EMBEDDED_AT_ONCE)
        for number, some in enumerate(rounds, 1):
            self.embed(some)
            if len(rounds) > 1:
                task = f"Embedding {len(keys):,} {self._kind.name}"
                progress.reporter()(task, number / len(rounds))
        return len(keys)


def _without_vectors(snapshot: Snapshot[T]) -> dict[str, Row[T]]:
    rows = snapshot.rows if None in snapshot.embedders else {}
    return {key: row for key, row in rows.items() if row.embedder is None}
