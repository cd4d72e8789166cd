"""One user's searchable texts of one kind, kept in one namespace of the store."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

import numpy as np
from langgraph.store.base import Item, PutOp

from memory_tools.errors import InputError
from memory_tools.identity import Context, namespace
from memory_tools.ranking.fusion import fuse
from memory_tools.ranking.keywords import KeywordIndex
from memory_tools.store import Store

T = TypeVar("T")

_NEAREST = 200
_QUERY_CHARACTERS = 2_000


class Collection(Generic[T]):
    def __init__(
        self, store: Store, owner: Context, kind: str, field: str, parse: Callable[[Item], T]
    ) -> None:
        """`field` is the key of the text in each value; `parse` reads an item that has one."""
        self._store = store
        self._namespace = namespace(owner, kind)
        self._field = field
        self._parse = parse

    def lock(self) -> AbstractContextManager[None]:
        busy = "Another process is changing your data. Try again in a moment."
        return self._store.lock(self._namespace, wait=60, busy=busy)

    def write(self, values: Mapping[str, dict[str, Any] | None]) -> None:
        """Put each value, or delete its key for None. The caller holds the lock."""
        embedder = {"embedder": self._store.embedder()} if any(values.values()) else {}
        self._store.batch(
            PutOp(self._namespace, key, value and value | embedder, index=[self._field])
            for key, value in values.items()
        )

    def get_many(self, keys: Iterable[str]) -> list[T]:
        return [self._parse(i) for i in self._own(self._store.get_many(self._namespace, keys))]

    def all(self) -> list[T]:
        return [self._parse(item) for item in self._own(self._store.items(self._namespace))]

    def sample(self, limit: int) -> list[T]:
        return [self._parse(i) for i in self._own(self._store.items(self._namespace, limit=limit))]

    def nearest(self, text: str, limit: int) -> list[T]:
        """The closest in meaning, by the store's index alone."""
        hits = self._store.items(self._namespace, query=text, limit=limit)
        return [self._parse(i) for i in self._own(hit for hit in hits if hit.score is not None)]

    def ranked(self, query: str, limit: int, keep: Callable[[T], bool]) -> list[T]:
        """The best `limit` by meaning and keywords together. No score is too low."""
        if not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit is {limit!r}. Pass a whole number, 1 or more.")
        query = query[:_QUERY_CHARACTERS]
        items = self._own(self._store.items(self._namespace))
        if not items:
            return []
        hits = self._store.items(self._namespace, query=query, limit=_NEAREST)
        similarity = {hit.key: hit.score for hit in hits}
        scores = fuse(
            np.array([similarity.get(item.key) for item in items], dtype=float),
            KeywordIndex([item.value[self._field] for item in items]).scores(query),
        )
        best = (self._parse(items[at]) for at in np.argsort(-scores, kind="stable"))
        return [entry for entry in best if keep(entry)][:limit]

    def _own(self, items: Iterable[Item]) -> Sequence[Item]:
        """Other code may keep other things in this namespace."""
        return [item for item in items if isinstance(item.value.get(self._field), str)]
