"""Any LangGraph store, with what we need beyond `BaseStore`: locks, clear errors, exact lists."""

import asyncio
import hashlib
import logging
import secrets
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout
from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result, SearchItem, SearchOp

from memory_tools.base import clock
from memory_tools.base.chores import Chores
from memory_tools.base.credentials import masked
from memory_tools.base.errors import (
    BusyError,
    RemembrancerError,
    StorageError,
    UncleanError,
    describe,
    log_failure,
)
from memory_tools.base.limits import batches
from memory_tools.context import Context, Layout, Namespace
from memory_tools.store import reads, scrubbing
from memory_tools.store.embedder import Embedder, embedder_of

if TYPE_CHECKING:
    from memory_tools.store.checkpoints import Checkpoints

log = logging.getLogger(__name__)

FORMAT = 2
"""The version that every record of ours carries as "v"."""
NOT_EMBEDDED = "not_embedded"

# Paging loses rows on some stores and is refused by others, so we list with one large limit.
EVERYTHING = 10_000_000
_OPS_PER_BATCH = 500
_PENDING_SCRUBS = ("remembrancer:cleaning",)
_WAIT_FOR_READERS = 3

query_gate: ContextVar[Callable[[str], str | None]] = ContextVar("query_gate", default=masked)
"""Gives a query as an embedder may read it, if at all. A chat narrows it for its own searches."""

_process_locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
_process_locks_guard = threading.Lock()


class Store(BaseStore):
    """Wraps the real store. It suits one that we know nothing about; a backend may extend it."""

    def __init__(self, inner: BaseStore, lock_folder: Path | None = None) -> None:
        """With a `lock_folder`, locks hold among the processes of this machine."""
        self.inner = self.database = inner
        """The same, unless `inner` is given a wrapper that adds vectors."""
        self.layout = Layout.from_environment()
        self.checkpoints: Checkpoints | None = None
        """The checkpointer that keeps a copy of the chats, if it is ours to change."""
        self.label = "the store"
        """What to call it in an error."""
        self.embedder: Embedder | None = None
        """The model behind the semantic index, if we know it."""
        self.came_with_index = False
        """True if that model was the choice of whoever made the store."""
        self.opened_at = clock.now()
        self.connections = ExitStack()
        """Held here, they stay open for as long as anything can use the store."""
        self.locked_chats: dict[Namespace, dict[tuple[Namespace, str], Item | None]] = {}
        """For each chat whose lock we hold, those of its records that have been read."""
        self._lock_folder = lock_folder
        self._scrubbing: set[str] = set()

    @staticmethod
    def of(store: BaseStore) -> "Store":
        return store if isinstance(store, Store) else Store(store)

    def namespace(self, owner: Context, kind: str) -> Namespace:
        return self.layout.namespace(owner, kind)

    @cached_property
    def chores(self) -> Chores:
        return Chores()

    @property
    def has_index(self) -> bool:
        # A server's proxy does not say. Then we search it, and see whether scores come back.
        return bool(getattr(self.inner, "index_config", True))

    @property
    def embeddings(self) -> Embedder | None:
        """A model that we can call: ours or, in somebody else's store, theirs."""
        return self.embedder or embedder_of(self.inner)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        remembered = reads.current.get()
        if remembered and remembered.store is self:
            return remembered.batch(list(ops), self._run)
        return self._run(ops)

    def _run(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(map(_through_gate, ops))
        texts = [text for op in ops if isinstance(op, PutOp) for text in _texts_to_embed(op)]
        queries = [op.query for op in ops if isinstance(op, SearchOp) and op.query]
        with self.embedding_ahead(texts, queries), storage_errors(self.label):
            return self.inner.batch(list(map(self._by_keyword_if_refused, ops)))

    def _by_keyword_if_refused(self, op: Op) -> Op:
        """A record that the embedder refuses says so, and has no vector. Nor has such a query."""
        if isinstance(op, SearchOp) and op.query and self._is_refused([op.query]):
            return op._replace(query=None, limit=1)
        if not (isinstance(op, PutOp) and op.value and op.index):
            return op
        value = {name: part for name, part in op.value.items() if name != NOT_EMBEDDED}
        if not self._is_refused(_texts_to_embed(op)):
            return op._replace(value=value)
        dropped = self.drop_vectors(op.namespace, [op.key])  # if not, zeros replace the old one
        return op._replace(value=value | {NOT_EMBEDDED: True}, index=False if dropped else op.index)

    def _is_refused(self, texts: Sequence[str]) -> bool:
        embedder = embedder_of(self.inner)
        return bool(embedder and not all(map(any, embedder.ready(texts) or [])))

    @contextmanager
    def reading_once(self, expected: Iterable[reads.Place]) -> Iterator[None]:
        """In the block, which must be brief, a record is read again only after a wait."""
        token = reads.current.set(reads.Reads(self, expected))
        try:
            yield
        finally:
            reads.current.reset(token)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def embedding_ahead(
        self, texts: Sequence[str], queries: Sequence[str] = ()
    ) -> AbstractContextManager[None]:
        """Embed these before the store asks, which it does under a lock that all users need."""
        embedder = embedder_of(self.inner) if texts or queries else None
        if embedder and embedder.ready([*texts, *queries]) is None:
            reads.expire()  # it takes long enough for another process to forget something
        return embedder.ahead(texts, queries) if embedder else nullcontext()

    def items(self, namespace: Namespace, limit: int = EVERYTHING) -> list[SearchItem]:
        """Like `search`, which matches a prefix, but for exactly this namespace."""
        return [item for item in self.search(namespace, limit=limit) if item.namespace == namespace]

    def get_in_chat(self, chat: Namespace, namespace: Namespace, keys: list[str]) -> list[Item]:
        """Like `get_many`. While the chat is locked, each of its records is read only once."""
        read = self.locked_chats.get(chat, {})
        unread = [key for key in keys if (namespace, key) not in read]
        found = {item.key: item for item in self.get_many(namespace, unread)}
        for key in unread:
            read.setdefault((namespace, key), found.get(key))
        return [item for key in dict.fromkeys(keys) if (item := read.get((namespace, key)))]

    def get_many(self, namespace: Namespace, keys: Iterable[str]) -> list[Item]:
        """The items that exist, in the order asked for."""
        ops = [GetOp(namespace, key) for key in dict.fromkeys(keys)]
        found = (item for some in batches(ops, _OPS_PER_BATCH) for item in self.batch(some))
        return [item for item in found if isinstance(item, Item)]

    def put_many(self, ops: Iterable[PutOp]) -> None:
        """Write these in order. A value of None deletes."""
        batch: list[PutOp] = []
        texts: set[str] = set()
        for op in ops:
            # Scattered deletes rewrite most of a table's pages, so they go in fewer batches.
            most = _OPS_PER_BATCH * (10 if op.value is None else 1)
            # InMemoryStore, which a server may hide behind a proxy, fails on a text given twice.
            if len(batch) >= most or texts.intersection(_texts_to_embed(op)):
                self.batch(batch)
                batch, texts = [], set()
            batch.append(op)
            texts.update(_texts_to_embed(op))
        if batch:
            self.batch(batch)

    def drop_vectors(self, namespace: Namespace, keys: Sequence[str]) -> bool:
        """Remove what vectors a put with `index=False` has left, and say whether none remains."""
        return not self.has_index or getattr(self.inner, "put_drops_vector", False)

    @contextmanager
    def scrubbed_after(self, erased: Collection[str] | None) -> Iterator[None]:
        """Clear what the block deletes out of the files. `erased` are those texts, if known.

        That is noted first, for `retry_pending_scrub` to do after a failure or a crash.
        """
        with ExitStack() as ending:
            self._scrubbing.add(note := secrets.token_hex(8))
            ending.callback(self._scrubbing.discard, note)
            self.put(_PENDING_SCRUBS, note, {"v": FORMAT}, index=False)
            yield
            try:
                self._scrub(erased, _WAIT_FOR_READERS)
            except StorageError as error:
                raise UncleanError(
                    "It is deleted, but its words may still be in the files. They will be cleared "
                    f"as soon as that is possible. {error}"
                ) from error
            self.delete(_PENDING_SCRUBS, note)
        self.retry_pending_scrub()

    def retry_pending_scrub(self) -> None:
        """Try once. Nobody is kept waiting, or troubled by a failure."""
        try:
            noted = self.items(_PENDING_SCRUBS) if self.checkpoints else []
            if pending := [item for item in noted if item.key not in self._scrubbing]:
                self._scrub(None, wait=0)
                self.put_many(PutOp(_PENDING_SCRUBS, item.key, None) for item in pending)
        except StorageError as error:
            log_failure(log, "Deleted text is still to be cleared from the files", error)

    def _scrub(self, erased: Collection[str] | None, wait: float) -> None:
        if self.checkpoints:
            self.checkpoints.scrub(erased, wait)
        with storage_errors(self.label):
            scrubbing.scrub(self.database, erased, wait)

    @contextmanager
    def lock(self, name: Namespace, *, wait: float, busy: str) -> Iterator[None]:
        """Hold the lock called `name`, or raise BusyError(busy) after `wait` seconds.

        Stores have no compare-and-set, so a read followed by a write needs one.
        """
        with ExitStack() as held:
            with storage_errors(self.label):
                acquired = self.acquire(".".join(name), wait, held)
            if not acquired:
                raise BusyError(busy)
            reads.expire()
            yield

    def acquire(self, name: str, wait: float, held: ExitStack) -> bool:
        """Try to take a lock, which ends with `held` or with the process."""
        if self._lock_folder:
            path = self._lock_folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.lock"
            try:
                held.enter_context(FileLock(path, wait, thread_local=False, poll_interval=0.01))
            except Timeout:
                return False
            return True
        with _process_locks_guard:
            lock = _process_locks.setdefault(name, threading.Semaphore())
        if acquired := lock.acquire(timeout=wait):
            held.callback(lock.release)
        return acquired


def _through_gate(op: Op) -> Op:
    """A query that may not leave becomes a listing, whose hits have no score and so no weight."""
    if not (isinstance(op, SearchOp) and op.query):
        return op
    query = query_gate.get()(op.query)
    return op._replace(query=query, limit=op.limit if query else 1)


def _texts_to_embed(op: PutOp) -> list[str]:
    """For the fields that it names. A tool of the host's may name paths, which we leave alone."""
    values = (op.value.get(field) for field in op.index or () if op.value)
    return [value for value in values if isinstance(value, str)]


def readable(value: dict[str, Any]) -> dict[str, Any]:
    """A record of ours, unless a later release wrote it in a format that we might damage."""
    version = value.get("v", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        raise StorageError("This data was written by a newer Remembrancer. Upgrade to open it.")
    return value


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
    "abatch": "This is an async store. Make the call through `acall` or `asyncio.to_thread`.",
    "locked": "Another program is holding it. Close that program and try again.",
}


@contextmanager
def storage_errors(label: str) -> Iterator[None]:
    """Turn whatever a driver raises into a StorageError that says what to do."""
    try:
        yield
    except RemembrancerError:
        raise
    except Exception as error:  # drivers share no base class
        cause = describe(error.__cause__ or error)
        steps = (step for sign, step in _NEXT_STEPS.items() if sign in cause.lower())
        step = next(steps, "Run `remembrancer doctor` to check your set-up.")
        raise StorageError(f"Cannot use {label}: {cause}. {step}") from error
