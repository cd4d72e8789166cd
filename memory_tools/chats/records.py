"""Threads as they are stored: a record in the store that points to messages in the checkpointer.

A checkpointer knows no owners and keeps every past state. So users only ever hold the id of a
record in their own namespace, and the messages behind it can be replaced as a whole.
"""

import secrets
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta

from langchain_core.messages import AnyMessage
from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.base.errors import BusyError, NotFoundError, RemembrancerError
from memory_tools.base.limits import MAX_NAME, checked
from memory_tools.chats.checkpoints import Checkpoints
from memory_tools.chats.index import ChatIndex
from memory_tools.chats.messages import plain, spoken
from memory_tools.context import Context, namespace
from memory_tools.storage.store import FORMAT, Store, readable

_TITLE_LENGTH = 48


@dataclass(frozen=True)
class Thread:
    id: str
    title: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class ThreadRecord(Thread):
    checkpoint: str
    """The checkpoint thread with the messages. It alternates between two ids, "…-a" and "…-b"."""
    pending_forget: dict[str, str] = field(default_factory=dict)
    """The open question: for each tool call that waits, the id of the memory that it names."""
    indexed: int = 0
    """How many of its messages are in the chat index."""
    unsettled: bool = False
    """A turn has begun and has not been tidied up after, so there may be raw checkpoints."""

    @property
    def spare(self) -> str:
        """The other id. Whatever a crash leaves behind is there, so it can always be found."""
        return self.checkpoint[:-1] + ("b" if self.checkpoint.endswith("a") else "a")


class ThreadRecords:
    """Whoever changes a thread does so inside `locked()`."""

    def __init__(self, store: Store, checkpoints: Checkpoints, owner: Context) -> None:
        self.owner = owner
        self.checkpoints = checkpoints
        self.index = ChatIndex(store, owner)
        self._store = store
        self._namespace = namespace(owner, "threads")

    def all(self) -> list[ThreadRecord]:
        records = [_from_item(item) for item in self._store.items(self._namespace)]
        return sorted(records, key=lambda record: record.updated_at, reverse=True)

    def idle(self, idle_for: timedelta) -> list[ThreadRecord]:
        now = clock.now()
        return [record for record in self.all() if now - record.updated_at >= idle_for]

    def get(self, id: str) -> ThreadRecord:
        item = self._store.get(self._namespace, checked(id, "thread id", MAX_NAME))
        if item is None:
            raise NotFoundError(f"There is no thread {id!r}. List the threads to see their ids.")
        return _from_item(item)

    def messages(self, id: str) -> list[AnyMessage]:
        """Needs no lock: if the thread is rewritten under us, we read it again."""
        record = self.get(id)
        while not (messages := self.checkpoints.read(record.checkpoint)):
            if (latest := self.get(id)) == record:
                return self.checkpoints.read(record.checkpoint)
            record = latest
        return messages

    def each(self) -> Iterator[tuple[ThreadRecord, list[AnyMessage]]]:
        for record in self.all():
            with suppress(NotFoundError):  # deleted meanwhile
                yield record, self.checkpoints.read(record.checkpoint) or self.messages(record.id)

    def create(self, first_message: str, at: datetime) -> ThreadRecord:
        return self._put_new(Thread(secrets.token_hex(6), title_from(first_message), at, at))

    def create_if_missing(self, thread: Thread) -> None:
        """For a thread that comes with its id, from an export."""
        with self._lock(thread.id, wait=60):
            if self._store.get(self._namespace, thread.id) is None:
                self._put_new(thread)

    def _put_new(self, thread: Thread) -> ThreadRecord:
        return self.put(ThreadRecord(**asdict(thread), checkpoint=f"{uuid.uuid4()}-a"))

    @contextmanager
    def locked(self, id: str, wait: float = 0.5) -> Iterator[ThreadRecord]:
        """Two runs at once on one thread would silently lose a turn."""
        self.get(id)
        with self._lock(id, wait):
            yield self.get(id)

    def _lock(self, id: str, wait: float) -> AbstractContextManager[None]:
        busy = "This chat is busy with a reply, here or in another tab. Try again when it ends."
        return self._store.lock((*self._namespace, id), wait=wait, busy=busy)

    def put(self, record: ThreadRecord) -> ThreadRecord:
        value = {
            "v": FORMAT,
            "owner": asdict(self.owner),
            "title": record.title,
            "created_at": record.created_at.isoformat(),
            "updated_at": record.updated_at.isoformat(),
            "checkpoint": record.checkpoint,
            "pending_forget": record.pending_forget,
            "indexed": record.indexed,
            "unsettled": record.unsettled,
        }
        self._store.put(self._namespace, record.id, value, index=False)
        return record

    def rewrite(self, record: ThreadRecord, messages: Sequence[AnyMessage]) -> ThreadRecord:
        """Make these the thread's messages and drop every earlier state of it.

        This both compacts and erases. The order means that a crash at any point loses nothing.
        """
        return self._switch_to(record, [plain(message) for message in messages])

    def _switch_to(self, record: ThreadRecord, messages: list[AnyMessage]) -> ThreadRecord:
        self.checkpoints.delete(record.spare)
        self.checkpoints.write(record.spare, messages)
        switched = self.put(replace(record, checkpoint=record.spare))
        self.checkpoints.delete(record.checkpoint)
        return switched

    def settle(self, record: ThreadRecord, messages: Sequence[AnyMessage]) -> ThreadRecord:
        """Keep one plain copy of the messages, and make the new ones searchable."""
        messages = [plain(message) for message in messages]
        record = self._switch_to(record, messages)
        with suppress(BusyError):  # a stalled embedder may hold the index; the next turn catches up
            self.index.add(record.id, messages, record.indexed)
            record = replace(record, indexed=len(spoken(messages)))
        return self.put(replace(record, unsettled=False))

    def embed_since(self, earlier: ThreadRecord) -> None:
        """Embed the messages that `settle` has added. It is slow, so a reply does not wait for it.

        If it fails or never runs, the next search embeds them, and reports any failure.
        """
        with suppress(RemembrancerError):
            places = range(earlier.indexed, self.get(earlier.id).indexed)
            if self._store.embeddings:
                self.index.embed([f"{earlier.id}:{place}" for place in places])

    def scrub(self) -> None:
        self._store.scrub()
        self.checkpoints.scrub()

    def delete(self, record: ThreadRecord) -> None:
        # In this order, each thing that is left can still be found from the next.
        self.index.remove(record.id, self.messages(record.id))
        self.checkpoints.delete(record.spare)
        self.checkpoints.delete(record.checkpoint)
        self._store.delete(self._namespace, record.id)


def title_from(message: str) -> str:
    title = " ".join(message.split())
    if len(title) <= _TITLE_LENGTH:
        return title
    return title[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


def _from_item(item: Item) -> ThreadRecord:
    value = readable(item)
    return ThreadRecord(
        id=item.key,
        title=value["title"],
        created_at=datetime.fromisoformat(value["created_at"]),
        updated_at=datetime.fromisoformat(value["updated_at"]),
        checkpoint=value["checkpoint"],
        pending_forget=value["pending_forget"],
        indexed=value["indexed"],
        unsettled=value["unsettled"],
    )
