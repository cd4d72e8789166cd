"""Any LangGraph store, with what we need beyond `BaseStore`: locks, clear errors, exact lists."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from langchain_core.embeddings import Embeddings
from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem
from langgraph.store.memory import InMemoryStore

from memory_tools.base.errors import BusyError, RemembrancerError, StorageError, describe
from memory_tools.context import Namespace
from memory_tools.storage.locks import Locks, process_locks

T = TypeVar("T")

FORMAT = 1
"""The version that every record of ours carries as "v"."""

# Paging loses rows on some stores and is refused by others, so we list with one large limit.
EVERYTHING = 10_000_000
_OPS_PER_BATCH = 500


@dataclass(eq=False)
class Store(BaseStore):
    """Wraps the real store. The defaults suit a store that we know nothing about."""

    inner: BaseStore
    place: str = "the store"
    """What to call it in an error."""
    locks: Locks = process_locks
    embeddings: Embeddings | None = None
    """The model behind the semantic index, if we know it."""
    embedder: Callable[[], str | None] = lambda: None
    """Names that model."""
    embed_ahead: Callable[[list[str]], AbstractContextManager[object]] = nullcontext
    """Embeds texts that are about to be written, so that the write itself is quick."""
    scrub: Callable[..., None] = lambda rebuild=True: None
    """Clears deleted text out of the files, where the backend can."""
    quick_nearest: Callable[[Namespace, str, int], dict[str, float]] | None = None
    """`nearest`, from a backend that can answer it without reading the records."""
    opened: ExitStack = field(default_factory=ExitStack)
    """Its connections. Held here, they stay open for as long as anything can use the store."""

    @staticmethod
    def around(store: BaseStore) -> "Store":
        return store if isinstance(store, Store) else Store(store)

    @property
    def has_index(self) -> bool:
        # A server's proxy does not say. Then we search it, and see whether scores come back.
        return bool(getattr(self.inner, "index_config", True))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        with storage_errors(self.place):
            return self.inner.batch(ops)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def items(self, namespace: Namespace, limit: int = EVERYTHING) -> list[SearchItem]:
        """Like `search`, which matches a prefix, but for exactly this namespace."""
        return [item for item in self.search(namespace, limit=limit) if item.namespace == namespace]

    def nearest(self, namespace: Namespace, query: str, limit: int) -> dict[str, float]:
        """The keys that are closest in meaning, in order, with their scores. No index, no keys."""
        if not self.has_index:
            return {}
        if self.quick_nearest:
            with storage_errors(self.place):
                return self.quick_nearest(namespace, query, limit)
        hits = self.search(namespace, query=query, limit=limit)
        return {h.key: h.score for h in hits if h.namespace == namespace and h.score is not None}

    def put_many(self, ops: Iterable[PutOp]) -> None:
        if isinstance(self.inner, InMemoryStore):  # it fails on two equal texts in one batch
            for op in ops:
                self.batch([op])
        else:
            self._in_batches(list(ops))

    def get_many(self, namespace: Namespace, keys: Iterable[str]) -> list[Item]:
        """The items that exist, in the order asked for."""
        ops = [GetOp(namespace, key) for key in dict.fromkeys(keys)]
        return [item for item in self._in_batches(ops) if isinstance(item, Item)]

    def _in_batches(self, ops: Sequence[Op]) -> list[Result]:
        return [done for some in batches(ops, _OPS_PER_BATCH) for done in self.batch(some)]

    @contextmanager
    def lock(self, name: Namespace, *, wait: float, busy: str) -> Iterator[None]:
        """Hold the lock called `name`, or raise BusyError(busy) after `wait` seconds."""
        with ExitStack() as held:
            with storage_errors(self.place):
                acquired = held.enter_context(self.locks(".".join(name), wait))
            if not acquired:
                raise BusyError(busy)
            yield


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def readable(item: Item) -> dict[str, Any]:
    """An item's value, unless a later release wrote it in a format that we might damage."""
    version = item.value.get("v", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        raise StorageError("This data was written by a newer Remembrancer. Upgrade to open it.")
    return item.value


_DAMAGED = "It looks damaged. Restore it from a backup, or move it aside to start afresh."
_READ_ONLY = "Make it and its folder writable, or set REMEMBRANCER_HOME to another folder."
_NEXT_STEPS = {
    "malformed": _DAMAGED,
    "not a database": _DAMAGED,
    "readonly": _READ_ONLY,
    "read-only": _READ_ONLY,
    "unable to open": _READ_ONLY,
    "is full": "Free some disk space and try again.",
    "no space": "Free some disk space and try again.",
    "permission denied for": "Grant that right, or see docs/deployment.md on REMEMBRANCER_SETUP.",
    "extension": "Install pgvector on the server, and run `remembrancer setup` as a superuser.",
    "authentication": "Check the user and password in the URL.",
    "connect": "Check that the server is running and that the URL is right, then try again.",
    "permission denied": _READ_ONLY,
    "locked": "Another program is holding it. Close that program and try again.",
}


@contextmanager
def storage_errors(place: str) -> Iterator[None]:
    """Turn whatever a driver raises into a StorageError that says what to do."""
    try:
        yield
    except RemembrancerError:
        raise
    except Exception as error:  # drivers share no base class
        cause = describe(error.__cause__ or error)
        steps = (step for sign, step in _NEXT_STEPS.items() if sign in cause.lower())
        step = next(steps, "Run `remembrancer doctor` to check your set-up.")
        raise StorageError(f"Cannot use {place}: {cause}. {step}") from error
