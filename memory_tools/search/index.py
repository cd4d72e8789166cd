"""Writes and searches one user's records of one kind, and keeps their vectors comparable."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from typing import Any, Generic

from langgraph.store.base import Item, PutOp, SearchItem

from memory_tools.base import clock, progress
from memory_tools.base.errors import ModelError, SettingsError
from memory_tools.base.limits import batches
from memory_tools.context import Context, project_of
from memory_tools.search.cache import Cache, Row, Snapshot, T
from memory_tools.search.dates import Period
from memory_tools.search.fusion import Weights
from memory_tools.search.passages import passages
from memory_tools.search.ranking import Hit, Query, rank
from memory_tools.search.sketches import sketch
from memory_tools.store.embedder import Embedder
from memory_tools.store.projects import Projects
from memory_tools.store.store import NOT_EMBEDDED, Store

Gate = Callable[[Sequence[Item]], list[str | None]]
"""Gives each record's text as an embedder may read it, or None if it may not."""

NEAREST = 200
"""How many of the nearest in meaning to ask the store for."""
QUERY_CHARACTERS = 2_000
UNKNOWN_EMBEDDER = "the store's own"
_EMBEDDED_AT_ONCE = 64
_EMBEDDED_IN_A_STEP, _EMBEDDED_BEFORE_A_SEARCH = 32, 200  # passages
_MOST_SKETCHED = 60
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
    is_long: bool = False
    """Whether its passages are embedded and reranked. That takes time, so many records are
    searched by keyword while they wait for it."""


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
        self._store, self._owner = store, owner
        self._kind = kind

    @property
    def embedder(self) -> str | None:
        """The name to store beside a new vector, since two models' vectors cannot be compared."""
        if self._store.embedder:
            return self._store.embedder.name
        return UNKNOWN_EMBEDDER if self._store.has_index else None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Held by whoever changes these records. No other user needs it."""
        busy = "Another process is changing your data. Try again in a moment."
        with self._store.lock(self.namespace, wait=60, busy=busy):
            if project := project_of(self._owner):  # nothing could find what a deleted one got
                Projects(self._store, self._owner).get(project)
            yield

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
        if not (self._store.embedder and snapshot.rows):
            return snapshot
        if all(map(self._is_current, snapshot.embedders)) and not snapshot.waiting:
            return snapshot
        rivals = self.cache.embedders_used_since(self._store.opened_at) - {self.embedder}
        if rivals := rivals & snapshot.embedders:  # each would embed everything again, by turns
            raise SettingsError(
                f"Another program is using this data with the embedder {min(map(str, rivals))}, "
                f"and this one uses {self.embedder}. Give both the same REMEMBRANCER_EMBEDDINGS "
                "and restart them."
            )
        stale, waiting = self._stale_keys(snapshot), snapshot.waiting
        if self._kind.is_long and _are_many(waiting.values()):
            self.embed_in_background()
            others = {name for name in snapshot.embedders if name and not self._is_current(name)}
            stale = [key for key in stale if snapshot.rows[key].embedder in others]
        return self.cache.snapshot() if self._embed_now(stale) else snapshot

    def as_it_is(self) -> Snapshot[T]:
        """Everything, at once. If many records lack a vector, they get one in the background."""
        snapshot = self.cache.snapshot()
        if _are_many(snapshot.waiting.values()):
            self.embed_in_background()
        return snapshot

    def is_comparable(self, snapshot: Snapshot[T]) -> bool:
        """Whether no vector is from another embedder, as far as we can tell."""
        names = filter(None, snapshot.embedders if self._store.embedder else ())
        return all(map(self._is_current, names))

    def rank(
        self,
        snapshot: Snapshot[T],
        text: str,
        nearest: Sequence[SearchItem],
        limit: int,
        keep: Callable[[T], bool],
        vector: Sequence[float] | None = None,
    ) -> list[Hit[T]]:
        """`nearest` is what the store has found for the text, and `vector` is the text's."""
        ours = [hit for hit in nearest if hit.namespace == self.namespace and hit.score is not None]
        if any(hit.key not in snapshot.rows and self._kind.row_of(hit) for hit in ours):
            self.cache.drop()  # other code wrote it; the next read will have it
        cosines = {hit.key: hit.score or 0 for hit in ours}
        query = Query(text, self._kind.periods(text, clock.today()), cosines, vector)
        embedder = self._store.embedder if self._kind.is_long and snapshot.rows else None
        reranker = embedder.by_token if embedder else None
        return rank(snapshot, query, self._kind.weights, limit, keep, reranker)

    def reindex(self) -> int:
        """Embed what has no vector from the current embedder, and say how many that was."""
        self.cache.drop()
        if not self._store.embedder:
            return 0
        return self._embed_now(self._stale_keys(self.cache.snapshot()))

    def refused(self) -> int:
        return sum(NOT_EMBEDDED in item.value for item in self._store.items(self.namespace))

    def backlog(self) -> Backlog:
        """How many records wait for a vector. Asking sets the work going again."""
        snapshot = self.cache.snapshot()
        waiting = len(snapshot.waiting) if self._store.embedder else 0
        if waiting:
            self.embed_in_background()
        return Backlog(waiting, len(snapshot.rows), self._store.chores.failure(self.namespace))

    def embed_soon(self, keys: Sequence[str]) -> None:
        """Now if they are few, and otherwise in the background."""
        first = self._store.get_many(self.namespace, keys[: _EMBEDDED_BEFORE_A_SEARCH + 1])
        if len(keys) > _EMBEDDED_BEFORE_A_SEARCH or _are_many(self.cache.rows(first).values()):
            self.embed_in_background()
        else:
            with suppress(ModelError):  # the next search tries again, and reports it
                self.embed(keys)

    def embed_in_background(self) -> None:
        """The newest first. Each record names its embedder, so stopping midway loses no work."""
        queue: list[str] = []

        def step() -> bool:
            if not queue:
                waiting = self.cache.snapshot().waiting
                queue.extend(sorted(waiting, key=lambda key: waiting[key].position))
            some = queue[-_EMBEDDED_IN_A_STEP:][::-1]
            rows = self.cache.rows(self._store.get_many(self.namespace, some))
            sizes = accumulate(len(passages(rows[key].text)) if key in rows else 0 for key in some)
            some = some[: max(1, sum(size <= _EMBEDDED_IN_A_STEP for size in sizes))]
            if some and not self.embed(some):
                self.cache.drop()  # other code has changed them
            del queue[len(queue) - len(some) :]
            snapshot = self.cache.snapshot()  # or the journal would run out before the next search
            return bool(queue or (some and snapshot.waiting))

        if self._store.embedder:
            self._store.chores.start(self.namespace, step)

    def embed(self, keys: Sequence[str]) -> int:
        """Give a vector to those of these that lack one from the current embedder. Count them."""
        count = 0
        for some in batches(keys if self._store.has_index else [], _EMBEDDED_AT_ONCE):
            if items := self._stale(some):
                texts = dict(zip(map(self._version, items), self._gate(items), strict=True))
                readable = list(filter(None, texts.values()))
                sketches = self._sketches(readable)
                with self._store.embedding_ahead(readable), self.lock():
                    # Read again under the lock, or we might bring back what was just forgotten.
                    stale = [item for item in self._stale(some) if self._version(item) in texts]
                    self._put_embedded(stale, [texts[self._version(i)] for i in stale], sketches)
                    count += len(stale)
        return count

    def replace_vectors(self, items: Sequence[Item]) -> None:
        """Write these again, inside `lock()`, for a store that cannot just drop a vector."""
        texts = [text or "…" for text in self._gate(items)]
        self._put_embedded(items, texts, self._sketches(texts))

    def _sketches(self, texts: Sequence[str]) -> dict[str, list[str]]:
        """For each text, those of its later passages. The store keeps one vector for a record."""
        model = self._store.embeddings if self._kind.is_long else None
        later = {text: passages(text)[1:_MOST_SKETCHED] for text in texts if model}
        every = [part.strip() or "…" for parts in later.values() for part in parts]
        vectors = iter(model.embed_documents(every) if model and every else [])
        return {text: [sketch(next(vectors)) for _ in parts] for text, parts in later.items()}

    def _put_embedded(
        self, items: Sequence[Item], texts: Sequence[str | None], sketches: Mapping[Any, list[str]]
    ) -> None:
        """A store embeds a field of the record. So a text that differs gets a field of its own."""
        name, model, puts = self.embedder, self._store.embeddings, []
        for item, text in zip(items, texts, strict=True):
            value = {
                k: v for k, v in self._kind.embedded(item, name, model).items() if k != _MASKED
            }
            field = self._kind.field if text in (None, value[self._kind.field]) else _MASKED
            value |= {field: text} if text else {}
            if self._kind.is_long and len(passages(item.value[self._kind.field])) > 1:
                value["sketches"] = sketches.get(text, [])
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
        return [i for i in items if (row := self._kind.row_of(i)) and self._is_stale(row)]

    def _stale_keys(self, snapshot: Snapshot[T]) -> list[str]:
        rows = snapshot.waiting if snapshot.embedders <= {None, self.embedder} else snapshot.rows
        return [key for key, row in rows.items() if self._is_stale(row)]

    def _is_stale(self, row: Row[T]) -> bool:
        return not self._is_current(row.embedder) or row.lacks_sketches

    def _is_current(self, name: str | None) -> bool:
        """A vector that a store made with its own embedder is as good, whoever asked for it."""
        is_the_stores = name == UNKNOWN_EMBEDDER and self._store.came_with_index
        return is_the_stores or name == self.embedder

    def _embed_now(self, keys: list[str]) -> int:
        rounds = batches(keys, _EMBEDDED_AT_ONCE)
        for number, some in enumerate(rounds, 1):
            self.embed(some)
            if len(rounds) > 1:
                task = f"Embedding {len(keys):,} {self._kind.name}"
                progress.reporter()(task, number / len(rounds))
        return len(keys)


def _are_many(rows: Collection[Row[T]]) -> bool:
    sizes = accumulate(len(passages(row.text)) for row in rows)
    return any(size > _EMBEDDED_BEFORE_A_SEARCH for size in sizes)
