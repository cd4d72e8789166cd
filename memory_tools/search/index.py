"""Reads, writes and ranks the records of one namespace, and keeps their vectors comparable."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache as memoised
from itertools import islice
from typing import Any, ClassVar, Generic, Literal

import numpy as np
from langgraph.store.base import BaseStore, Item, PutOp

from memory_tools.base import clock, progress
from memory_tools.base.errors import InputError
from memory_tools.context import Context, namespace
from memory_tools.search.dates import periods
from memory_tools.search.fusion import Place, Weights, fuse
from memory_tools.search.journal import Journal
from memory_tools.search.keywords import Scores
from memory_tools.search.snapshot import SMALL, Row, Snapshot, T, cache
from memory_tools.search.words import stem, words
from memory_tools.storage.store import Store, batches

Values = Mapping[str, dict[str, Any] | None]

_BATCH = 64
_FEW = 4
_QUERY_CHARACTERS = 2_000


class Collection(ABC, Generic[T]):
    """Whoever calls `write` or `rewrite_unembedded` holds `lock()`."""

    _kind: ClassVar[str]
    """The last label of its namespace."""
    _field: ClassVar[str]
    """The key of the text in each value."""
    _weights: ClassVar[Weights]

    def __init__(self, store: BaseStore, owner: Context) -> None:
        self._store = Store.around(store)
        self.by_keyword_only = not self._store.has_index
        self._namespace = namespace(owner, self._kind)
        self._journal = Journal(self._store, owner, self._kind)

    @abstractmethod
    def _parse(self, item: Item) -> T: ...

    @abstractmethod
    def _place(self, key: str, entry: T) -> Place: ...

    def lock(self) -> AbstractContextManager[None]:
        busy = "Another process is changing your data. Try again in a moment."
        return self._store.lock(self._namespace, wait=60, busy=busy)

    def write(self, values: Values, *, embed: bool = True) -> None:
        """Put each value, or delete its key for None."""
        tag = {"embedder": self._store.embedder() if embed and any(values.values()) else None}
        index: list[str] | Literal[False] = [self._field] if embed else False
        for batch in batches(list(values.items()), _BATCH):
            self._journal.add(key for key, _ in batch)
            self._store.put_many(
                PutOp(self._namespace, key, value | tag if value else None, index)
                for key, value in batch
            )
        if len(values) > _FEW:
            self._journal.add([])  # or every search would read the last batch again
        if not all(values.values()):
            cache.drop(self._namespace)  # deleted text should not wait in memory for the next read

    def rewrite_unembedded(self, values: Values) -> None:
        """Replace records, vectors and all, with no model. The next search embeds them."""
        self.write(dict.fromkeys(values))  # a put alone would keep the old vector on some stores
        self.write(values, embed=False)

    def clear_if_empty(self) -> None:
        """Leave no trace of a user who has erased everything."""
        with self.lock():
            if not self._store.items(self._namespace, limit=1):
                self._clear()

    def _clear(self) -> None:
        self._journal.clear()

    def get_many(self, keys: Iterable[str]) -> list[T]:
        return [self._parse(i) for i in self._own(self._store.get_many(self._namespace, keys))]

    def all(self) -> list[T]:
        return [self._parse(item) for item in self._own(self._store.items(self._namespace))]

    def snapshot(self) -> Snapshot[T]:
        """Everything, from the cache where the journal shows that to be safe."""
        position, snapshot = cache.get(self._namespace)
        position, changed = self._journal.since(position)
        if snapshot is None or changed is None:
            snapshot = Snapshot(self._rows(self._store.items(self._namespace)))
        else:
            rows = self._rows(self._store.get_many(self._namespace, changed))
            snapshot = snapshot.updated({key: rows.get(key) for key in changed})
        cache.put(self._namespace, position, snapshot)
        return snapshot

    def ranked(self, query: str, limit: int, keep: Callable[[T], bool]) -> list[T]:
        """The best `limit` by meaning and keywords together. No score is too low."""
        if not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit is {limit!r}. Pass a whole number, 1 or more.")
        snapshot = self.snapshot()
        if not snapshot.rows:
            return []
        if self._embed_stale(snapshot):
            snapshot = self.snapshot()
        scores = self._scores(snapshot, query[:_QUERY_CHARACTERS])
        order = (at for at in np.argsort(-scores, kind="stable") if keep(snapshot.entries[at]))
        # Read from the store, so that even a delete that went around the journal is respected.
        return self.get_many(snapshot.keys[at] for at in islice(order, limit))

    def closest(self, text: str) -> list[T]:
        """Those closest by meaning alone, closest first."""
        self._embed_stale(self.snapshot())
        return self.get_many(self._store.nearest(self._namespace, text, limit=SMALL))

    def embed(self, keys: Sequence[str]) -> None:
        """Give these records a vector from the current embedder."""
        for some in batches(keys, _BATCH):
            texts = [i.value[self._field] for i in self._store.get_many(self._namespace, some)]
            with self._store.embed_ahead(texts), self.lock():
                # Read again under the lock, or we might bring back what was just forgotten.
                items = self._store.get_many(self._namespace, some)
                self.write({item.key: self._value_to_keep(item) for item in items})

    def reindex(self) -> int:
        """Embed what has no vector from the current embedder, and say how many that was."""
        cache.drop(self._namespace)
        return self._embed_stale(self.snapshot())

    def _scores(self, snapshot: Snapshot[T], query: str) -> Scores:
        nearest = self._store.nearest(self._namespace, query, limit=SMALL)
        similarities = np.full(len(snapshot.keys), np.nan)
        for key in nearest.keys() & snapshot.numbers.keys():
            similarities[snapshot.numbers[key]] = nearest[key]
        if self.get_many(key for key in nearest if key not in snapshot.numbers):
            cache.drop(self._namespace)  # other code wrote them; the next read will have them
        keywords, dates = snapshot.keywords.scores(query), periods(query, clock.today())
        return fuse(similarities, keywords, dates, snapshot.layout, self._weights)

    def _embed_stale(self, snapshot: Snapshot[T]) -> int:
        """Each record names its embedder, so stopping midway loses no work."""
        current = self._store.embedder()
        if current is None or snapshot.embedders <= {current}:
            return 0
        stale = [key for key, row in snapshot.rows.items() if row.embedder != current]
        rounds = batches(stale, _BATCH)
        for number, keys in enumerate(rounds, 1):
            self.embed(keys)
            if len(rounds) > 1:
                progress.reporter()(f"Embedding {len(stale):,} {self._kind}", number / len(rounds))
        return len(stale)

    def _value_to_keep(self, item: Item) -> dict[str, Any]:
        return item.value

    def _rows(self, items: Iterable[Item]) -> dict[str, Row[T]]:
        stem_once = memoised(stem)
        rows = {}
        for item in self._own(items):
            entry, terms = self._parse(item), tuple(map(stem_once, words(item.value[self._field])))
            place = self._place(item.key, entry)
            rows[item.key] = Row(entry, terms, place, item.value.get("embedder"))
        return rows

    def _own(self, items: Iterable[Item]) -> list[Item]:
        """Other code may keep other things in this namespace."""
        return [item for item in items if isinstance(item.value.get(self._field), str)]
