"""The list of one user's chats: listing, reading, searching and tidying them."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from langchain_core.messages import AnyMessage
from langgraph.store.base import Item, SearchItem

from memory_tools.base import clock, progress
from memory_tools.base.chores import urgent
from memory_tools.base.errors import BusyError, InputError, NotFoundError, StorageError, log_failure
from memory_tools.base.limits import MAX_MESSAGE, MAX_NAME, checked
from memory_tools.chats import upgrade
from memory_tools.chats.bulk import delete_chats
from memory_tools.chats.chat import Chat
from memory_tools.chats.messages import calls_of, new_message, role_of
from memory_tools.chats.readable import Message, readable_messages
from memory_tools.chats.record import (
    MESSAGES,
    Thread,
    ThreadRecord,
    messages_from,
    number_of,
    thread_from,
    thread_of,
    title_from,
)
from memory_tools.context import Context
from memory_tools.search.index import NEAREST, QUERY_CHARACTERS, Backlog, Index
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import Store

log = logging.getLogger(__name__)

_UPGRADED_QUIETLY = 20


class Said(NamedTuple):
    id: str
    role: Literal["user", "assistant"]
    text: str
    with_calls: list[AnyMessage]
    """If it calls tools: the whole message, then their results."""


class Threads:
    def __init__(
        self, store: Store, owner: Context, checkpoints: Checkpoints | None = None
    ) -> None:
        """`checkpoints` is our assistant's. In somebody else's agent there is none."""
        self.index = Index(store, owner, MESSAGES)
        self.checkpoints = checkpoints
        self._store = store
        self._owner = owner

    def all(self) -> list[Thread]:
        """Every thread, the most recently used first."""
        return list(map(_public, self.records()))

    def get(self, thread: str) -> Thread:
        return _public(self.chat(thread).record())

    def messages(self, thread: str) -> list[Message]:
        """The whole chat. A reply that has neither said nor done anything yet is left out."""
        chat = self.chat(thread)
        self.upgrade([chat.record()])
        messages = readable_messages(thread, chat.messages())
        return [m for m in messages if m.finished or m.text or m.saved or m.refused or m.forgot]

    def search(
        self, query: str, limit: int = 5, *, keep: Callable[[Message], bool] = bool
    ) -> list[Message]:
        """The messages that best match `query`, best first, of those that `keep` allows."""
        query = checked(query, "query", MAX_MESSAGE)[:QUERY_CHARACTERS]
        with urgent():
            everything = self.index.searchable()
            nearest = self.nearest(query) if everything.rows else []
            return self.index.get_many(self.index.rank(everything, query, nearest, limit, keep))

    def backlog(self) -> Backlog:
        """How many messages can be found only by keyword so far. Asking resumes their embedding."""
        return self.index.backlog()

    def nearest(self, text: str) -> list[SearchItem]:
        """The records of the messages that are closest by meaning alone."""
        if not self._store.has_index:
            return []
        return self._store.search(self.index.namespace, query=text, limit=NEAREST)

    def add(self, messages: Iterable[tuple[str, str]], *, at: datetime | None = None) -> Thread:
        """Store a past chat, given as ("user" or "assistant", text) pairs. No model is called."""
        at = clock.given_or_now(at)
        made = []
        for role, text in messages:
            if role not in ("user", "assistant"):
                raise InputError(f'{role!r} is not a role. Use "user" or "assistant".')
            made.append(new_message(role, checked(text, "message", MAX_MESSAGE), at))
        if not made:
            raise InputError("The chat has no messages. Pass at least one (role, text) pair.")
        chat = self.chat(None)
        record = chat.create(ThreadRecord(chat.id, title_from(made[0].text), at, at), made)
        chat.embed(record.numbers())
        return _public(record)

    def rename(self, thread: str, title: str) -> Thread:
        title = " ".join(checked(title, "title", MAX_NAME).split())
        with self.locked(thread) as chat:
            return _public(chat.update(title=title))

    def delete(self, thread: str) -> None:
        """Delete a chat. The memories that were learned in it stay."""
        chat = self.chat(thread)
        chat.record()
        with chat.lock():
            erased = self._remove_one(chat)
        self._store.scrub(erased)

    def idle(self, idle_for: timedelta) -> list[Thread]:
        """The chats that `prune` would delete."""
        if not isinstance(idle_for, timedelta) or idle_for < timedelta():
            raise InputError("The idle time is not a timedelta of zero or more. Pass one.")
        now = clock.now()
        # While a host's copy has erased text, our transcript is what keeps it from the model.
        old = (r for r in self.records() if now - r.updated_at >= idle_for and not r.stale_host)
        return list(map(_public, old))

    def prune(self, idle_for: timedelta) -> list[Thread]:
        """Delete the chats that have been idle for that long, and return them. Memories stay."""
        pruned, erased = [], []
        for listed in self.idle(idle_for):
            chat = self.chat(listed.id)
            with suppress(BusyError, NotFoundError), chat.lock(wait=0):
                if chat.record().updated_at == listed.updated_at:
                    erased += self._remove_one(chat)
                    pruned.append(listed)
        if pruned:
            self._store.scrub(erased)
        return pruned

    # The rest is for our own packages.

    def chat(self, id: str | None) -> Chat:
        """The chat with this id, or one that is yet to be created."""
        return Chat(self._store, self._owner, secrets.token_hex(6) if id is None else id)

    def records(self) -> list[ThreadRecord]:
        records = map(thread_from, self._store.items(self._store.namespace(self._owner, "threads")))
        return sorted(records, key=lambda record: record.updated_at, reverse=True)

    def each(self) -> Iterator[tuple[ThreadRecord, list[AnyMessage]]]:
        """Every chat with its messages, from one read of them all."""
        records = self._upgraded()
        by_thread: defaultdict[str, list[Item]] = defaultdict(list)
        for item in self._store.items(self.index.namespace):
            by_thread[thread_of(item)].append(item)
        for record in records:
            items = sorted(by_thread[record.id], key=number_of)
            yield record, [message for item in items for message in messages_from(item)]

    def each_cached(self) -> Iterator[tuple[ThreadRecord, list[Said]]]:
        """Like `each`, but far quicker: it reads only the messages that hold more than a text."""
        records, snapshot = self._upgraded(), self.index.cache.snapshot()
        by_thread: defaultdict[str, dict[int, Said]] = defaultdict(dict)
        for row in snapshot.rows.values():
            _, thread, number = row.position
            by_thread[thread][number] = Said(row.entry.id, row.entry.role, row.text, [])
        unusual = snapshot.others.union(key for key, row in snapshot.rows.items() if row.has_more)
        for item in self._store.get_many(self.index.namespace, unusual):
            first, *_ = parts = messages_from(item)
            said = Said(str(first.id), role_of(first), first.text, parts if calls_of(first) else [])
            by_thread[thread_of(item)][number_of(item)] = said
        for record in records:
            yield record, [said for _, said in sorted(by_thread[record.id].items())]

    @contextmanager
    def locked(self, id: str, wait: float = 0.5) -> Iterator[Chat]:
        """A chat that exists, in the current format, with no other turn running in it."""
        chat = self.chat(id)
        with chat.lock(wait):
            if chat.record().needs_upgrade:
                upgrade.upgrade(chat, self._old_checkpoints(), must=True)
            yield chat

    def upgrade(self, records: Sequence[ThreadRecord], *, must: bool = False) -> bool:
        """Bring these chats to the current format, and say whether any needed it."""
        due = [record for record in records if record.needs_upgrade]
        for number, record in enumerate(due if must or self.checkpoints else [], 1):
            chat = self.chat(record.id)
            try:
                with suppress(NotFoundError), chat.lock(wait=5):
                    upgrade.upgrade(chat, self._old_checkpoints(), must=must)
            except StorageError as error:
                if must:
                    raise
                log_failure(log, f"The chat {record.id} was not upgraded", error)
            if len(due) > _UPGRADED_QUIETLY:
                progress.reporter()(f"Upgrading {len(due):,} chats", number / len(due))
        return bool(due)

    def drop_checkpoint(self, chat: Chat) -> None:
        """The next turn rebuilds it. If we cannot reach it, the assistant will drop it later."""
        if self.checkpoints:
            self.checkpoints.delete(chat.checkpoint)
        if chat.record().stale_checkpoint != (stale := not self.checkpoints):
            chat.update(stale_checkpoint=stale)

    def tidy(self) -> None:
        """Upgrade old chats, and drop the checkpoints that a crash or an erasure left stale."""
        records = self.records()
        self.upgrade(records)
        dropped = False
        for chat in (self.chat(record.id) for record in records if record.stale_checkpoint):
            with suppress(BusyError, NotFoundError), chat.lock(wait=0):
                self.drop_checkpoint(chat)
                dropped = True
        if dropped and self.checkpoints:
            self.checkpoints.scrub()

    def remove(self, records: Sequence[ThreadRecord]) -> None:
        """Delete these chats, off which the caller keeps any turn."""
        for record in records:
            if self.checkpoints:
                self.checkpoints.delete(self.chat(record.id).checkpoint)
                upgrade.delete_old_copy(record, self.checkpoints)
        delete_chats(self._store, self._owner, [record.id for record in records])

    def _upgraded(self) -> list[ThreadRecord]:
        records = self.records()
        return self.records() if self.upgrade(records) else records

    def _remove_one(self, chat: Chat) -> list[str]:
        """It returns the chat's texts, to look for in the files."""
        record, texts = chat.record(), chat.texts()
        self.remove([record])
        return [record.title, *texts]

    def _old_checkpoints(self) -> Checkpoints:
        if not self.checkpoints:
            raise StorageError("Some chats are in an old format. Run `remembrancer setup` once.")
        return self.checkpoints


def _public(record: ThreadRecord) -> Thread:
    return Thread(record.id, record.title, record.created_at, record.updated_at)
