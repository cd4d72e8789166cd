"""One chat's transcript in the store. A turn appends to it, and only an erasure rewrites it."""

import logging
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langgraph.store.base import Item, PutOp

from memory_tools.base import clock
from memory_tools.base.errors import NotFoundError, RemembrancerError, log_failure
from memory_tools.base.limits import MAX_NAME, checked
from memory_tools.chats.messages import exchanges, is_from_user, turn_start, with_results
from memory_tools.chats.record import (
    MESSAGES,
    ThreadRecord,
    message_key,
    messages_from,
    number_of,
    stored_value,
    thread_from,
    thread_value,
    title_from,
)
from memory_tools.chats.stored import to_json
from memory_tools.context import Context, Namespace
from memory_tools.search.index import Index
from memory_tools.store.store import Store

log = logging.getLogger(__name__)

_LOOKED_BACK = 10
_COUNTED_AT_ONCE = 200


class Chat:
    """Each change is made under the lock of the user's messages, which is held only briefly."""

    def __init__(self, store: Store, owner: Context, id: str) -> None:
        self.id = checked(id, "thread id", MAX_NAME)
        self.index = Index(store, owner, MESSAGES)
        self._store = store
        self._threads = store.namespace(owner, "threads")
        self._at_hand: dict[tuple[Namespace, str], Item | None] | None = None

    @property
    def checkpoint(self) -> str:
        """Its thread id in our checkpointer, which knows no owners and so gets no user's id."""
        return str(uuid.uuid5(uuid.NAMESPACE_OID, ".".join([*self._threads, self.id])))

    @contextmanager
    def lock(self, wait: float = 0.5) -> Iterator[None]:
        """Held for a whole turn, since two at once would answer without seeing each other.

        Nobody else changes the chat meanwhile, so this object reads each of its records only once.
        """
        busy = "This chat is busy with a reply, here or in another tab. Try again when it ends."
        with self._store.lock((*self._threads, self.id), wait=wait, busy=busy):
            self._at_hand = {}
            try:
                yield
            finally:
                self._at_hand = None

    def find(self) -> ThreadRecord | None:
        return next(map(thread_from, self._get(self._threads, [self.id])), None)

    def record(self) -> ThreadRecord:
        if record := self.find():
            return record
        raise NotFoundError(f"There is no thread {self.id!r}. List the threads to see their ids.")

    def messages(self, last: int | None = None) -> list[AnyMessage]:
        """All of them, or the `last` so many, each followed by the results of its tool calls."""
        return [m for item in self._latest(self.record(), last) for m in messages_from(item)]

    def last_turn(self) -> list[AnyMessage]:
        """From the user's latest message on."""
        record, count = self.record(), _LOOKED_BACK
        while True:
            messages = [m for item in self._latest(record, count) for m in messages_from(item)]
            if count >= record.length or any(map(is_from_user, messages)):
                return messages[turn_start(messages) :]
            count *= 4

    def numbered(self, numbers: Iterable[int]) -> dict[int, list[AnyMessage]]:
        return {number_of(item): messages_from(item) for item in self._items(numbers)}

    def message_ids(self) -> set[str]:
        return {item.value.get("id", "") for item in self._latest(self.record(), None)}

    def texts(self) -> list[str]:
        """What was said in it, as far as its records can be read."""
        values = [item.value for item in self._latest(self.record(), None)]
        calls = [call for value in values for call in value.get("tool_calls") or []]
        said = [*values, *filter(None, (call["result"] for call in calls))]
        return [*(str(part.get("text", "")) for part in said), *(call["args"] for call in calls)]

    def update(self, **changes: Any) -> ThreadRecord:
        with self.index.lock():
            return self.put(replace(self.record(), **changes))

    def create(self, record: ThreadRecord, messages: Sequence[AnyMessage]) -> ThreadRecord:
        with self.index.lock():
            return self._append(self.find() or record, messages)

    def append(self, messages: Sequence[AnyMessage], **changes: Any) -> ThreadRecord:
        """Add messages at the end. Tools' results at their start join the message before."""
        with self.index.lock():
            return self._append(replace(self.record(), **changes), messages)

    def catch_up(self, state: Sequence[AnyMessage], *, hosted: bool = False) -> None:
        """Append those of an agent's messages that come after the latest one that we have.

        What is stored already stays as it is, so a late writer cannot put erased text back.
        """
        state = [m for m in state if is_from_user(m) or isinstance(m, AIMessage | ToolMessage)]
        if not self._unrecorded(state, hosted):  # usually so, and then no lock is needed
            return
        with self.index.lock():
            if new := self._unrecorded(state, hosted):
                now = clock.now()
                record = self.find() or ThreadRecord(self.id, title_from(new[0].text), now, now)
                self._append(replace(record, updated_at=now, hosted=hosted or record.hosted), new)

    def edit(self, change: Callable[[list[AnyMessage]], list[AnyMessage]], **changes: Any) -> None:
        """Rewrite the messages that `change` changes. It is given each with its tools' results."""
        with self.index.lock():
            record = self.record()
            old = self.numbered(range(record.length))
            new = {n: made for n, part in old.items() if (made := change(part)) != part}
            edited = {str(part[0].id): n for n, part in new.items() if record.hosted}
            self.put(replace(record, edited=record.edited | edited, **changes), new)
            keys = self._keys(new)
            if keys and not self._store.drop_vectors(self.index.namespace, keys):
                self.index.put_embedded(self._items(new))  # the only other way to be rid of them
        self.index.cache.refresh()

    def cut_back(self, length: int, updated_at: datetime) -> None:
        """Delete all messages but the first so many."""
        with self.index.lock():
            record = replace(self.record(), updated_at=updated_at, pending_forget={})
            self.index.delete(self._keys(range(length, record.length)))
            self.put(replace(record, length=length, revision=record.revision + 1))

    def put(
        self, record: ThreadRecord, messages: dict[int, list[AnyMessage]] | None = None
    ) -> ThreadRecord:
        """Write the chat's record, then these messages, inside `index.lock()`.

        For the record alone, the chat's own lock will do.
        """
        record = replace(record, revision=record.revision + bool(messages))
        first = PutOp(self._threads, self.id, thread_value(record), index=False)
        if messages:
            self.put_messages(messages, first)
        else:
            self._store.put_many([first])
            self._note([first])
        return record

    def put_messages(self, messages: dict[int, list[AnyMessage]], *first: PutOp) -> None:
        """Write these by number, each with its tools' results. They get their vectors later."""
        keys = self._keys(messages)
        values = (stored_value(to_json(*exchanges(part)[0])) for part in messages.values())
        pairs = zip(keys, values, strict=True)
        puts = [*first, *(PutOp(self.index.namespace, *pair, index=False) for pair in pairs)]
        self.index.write(puts)
        self._note(puts)

    def embed(self, numbers: Iterable[int]) -> None:
        """Make these messages findable by meaning. It is slow, so writing leaves it until now.

        If it fails or never runs, the assistant's next search embeds them, and reports any failure.
        """
        try:
            self.index.embed(self._keys(numbers))
        except RemembrancerError as error:
            log_failure(log, "A chat's messages were not embedded", error)

    def count_messages(self) -> int:
        """Go by the store, for a chat whose record does not say."""
        count = 0
        while found := self._items(range(count, count + _COUNTED_AT_ONCE)):
            count = number_of(found[-1]) + 1
        return count

    def _unrecorded(self, state: Sequence[AnyMessage], hosted: bool) -> Sequence[AnyMessage]:
        record = self.find()
        latest = self._latest(record, _LOOKED_BACK) if record else []
        known = {item.value.get("id") for item in latest}
        after = [at + 1 for at, message in enumerate(state) if message.id in known]
        if not after and hosted:  # a new thread, or one whose history the host has replaced
            after = [turn_start(state) if record else 0]
        return state[after[-1] :] if after else []

    def _append(self, record: ThreadRecord, messages: Sequence[AnyMessage]) -> ThreadRecord:
        new = {
            n: [m, *results] for n, (m, results) in enumerate(exchanges(messages), record.length)
        }
        length = record.length + len(new)
        if messages and isinstance(messages[0], ToolMessage) and (last := self._latest(record, 1)):
            before = messages_from(last[0])
            late = [m for m in messages if isinstance(m, ToolMessage)]
            if (answered := with_results(before, late)) != before:
                new[number_of(last[0])] = answered
        return self.put(replace(record, length=length), new)

    def _latest(self, record: ThreadRecord, count: int | None) -> list[Item]:
        return self._items(record.numbers(count))

    def _items(self, numbers: Iterable[int]) -> list[Item]:
        return self._get(self.index.namespace, self._keys(numbers))

    def _keys(self, numbers: Iterable[int]) -> list[str]:
        return [message_key(self.id, number) for number in numbers]

    def _get(self, namespace: Namespace, keys: list[str]) -> list[Item]:
        at_hand = {} if self._at_hand is None else self._at_hand
        unread = [key for key in keys if (namespace, key) not in at_hand]
        found = {item.key: item for item in self._store.get_many(namespace, unread)}
        for key in unread:
            at_hand.setdefault((namespace, key), found.get(key))
        return [item for key in dict.fromkeys(keys) if (item := at_hand[namespace, key])]

    def _note(self, puts: Iterable[PutOp]) -> None:
        times = dict.fromkeys(("created_at", "updated_at"), clock.now())
        for put in puts:
            if self._at_hand is not None and put.value:
                item = Item(namespace=put.namespace, key=put.key, value=dict(put.value), **times)
                self._at_hand[put.namespace, put.key] = item
