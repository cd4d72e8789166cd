"""One chat's transcript in the store. Nothing else writes a message.

A reply or a message is replaced in three steps, so that a failure or a crash leaves the old or
the new. The new is appended as a hidden draft. One write then shows it and hides the old. Last,
whatever is hidden is deleted.
"""

import logging
import secrets
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.store.base import Item, PutOp

from memory_tools.base import clock
from memory_tools.base.errors import NotFoundError, RemembrancerError, log_failure
from memory_tools.base.limits import MAX_NAME, checked
from memory_tools.chats import window
from memory_tools.chats.gate import for_embedder
from memory_tools.chats.message import Stored, has_files
from memory_tools.chats.record import (
    MESSAGES,
    ThreadRecord,
    message_from,
    place_of,
    texts_in,
    title_from,
)
from memory_tools.context import Context, Namespace
from memory_tools.search.index import Index
from memory_tools.store.store import FORMAT, Store

log = logging.getLogger(__name__)

Numbered = dict[int, Stored]

_TO_THE_END = 2**31
_LOOKED_BACK, _COUNTED_AT_ONCE = 24, 200


class Chat:
    """Each change is made under the lock of the user's messages, which is held only briefly."""

    def __init__(self, store: Store, owner: Context, id: str | None, hosted: bool = False) -> None:
        """With no `id` it is a new one. If `hosted`, its agent keeps a copy under that same id."""
        self.id = secrets.token_hex(6) if id is None else checked(id, "thread id", MAX_NAME)
        self.index = Index(store, owner, MESSAGES, partial(for_embedder, store, owner))
        self._store, self._hosted = store, hosted
        self._threads = store.namespace(owner, "threads")
        self._name = (*self._threads, self.id)

    @property
    def checkpoint(self) -> str:
        """Its thread id in our checkpointer, which knows no owners and so gets no user's id."""
        return str(uuid.uuid5(uuid.NAMESPACE_OID, ".".join(self._name)))

    @contextmanager
    def lock(self, wait: float = 0.5) -> Iterator[None]:
        """Held for a whole turn, since two at once would answer without seeing each other.

        No other process changes the chat meanwhile, so each of its records is read only once.
        """
        busy = "This chat is busy with a reply, here or in another tab. Try again when it ends."
        with self._store.lock(self._name, wait=wait, busy=busy):
            self._store.locked_chats[self._name] = {}
            try:
                yield
            finally:
                del self._store.locked_chats[self._name]

    # Reading

    def find(self) -> ThreadRecord | None:
        record = next(map(ThreadRecord.from_item, self._get(self._threads, [self.id])), None)
        while record and record.v < FORMAT:  # it may not count all of its messages
            if not (more := self._items(range(record.length, record.length + _COUNTED_AT_ONCE))):
                break
            record = replace(record, length=place_of(more[-1])[1] + 1)
        return record

    def record(self) -> ThreadRecord:
        if record := self.find():
            return record
        raise NotFoundError(f"There is no thread {self.id!r}. List the threads to see their ids.")

    def messages(self, last: int | None = None) -> list[Stored]:
        """All of them, or the `last` so many. Those reach back to a message of the user's."""
        record = self.record()
        found = self._latest(record, last or record.length)
        return [message for number, message in found.items() if not record.hides(number)]

    def last_turn(self) -> Numbered:
        """From the user's latest message on, with any draft."""
        record = self.find()
        found = self._latest(record, _LOOKED_BACK) if record else {}
        start = max((n for n, message in found.items() if message.role == "user"), default=0)
        return {number: message for number, message in found.items() if number >= start}

    def shown_turn(self) -> list[Stored]:
        """The last turn as a person sees it, so with no draft."""
        shown = self.messages(last=1) if self.find() else []
        return shown[max((at for at, m in enumerate(shown) if m.role == "user"), default=0) :]

    def hidden(self) -> list[Stored]:
        record = self.record()
        return list(self._numbered(filter(record.hides, range(record.length))).values())

    def with_files(self) -> list[Stored]:
        """Its messages as a running turn has them, or none if no file was ever attached."""
        if not ((record := self.find()) and record.has_files):
            return []
        shown = self.messages()
        return [*shown[: len(shown) - len(self.shown_turn())], *self.last_turn().values()]

    def texts(self) -> list[str]:
        """What was said in it, as far as its records can be read."""
        return [
            text for item in self._items(range(self.record().length)) for text in texts_in(item)
        ]

    def hash_with(self, prompt_hash: str) -> str:
        """An erasure changes what the model reads as much as another prompt does."""
        return f"{prompt_hash}:{len(record.redacted) if (record := self.find()) else 0}"

    def redacted(self, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
        """An agent's copy of this chat, less what has been forgotten since it was made."""
        numbers = record.redacted if (record := self.find()) else {}
        cut = self._numbered(numbers[str(m.id)] for m in messages if m.id in numbers)
        return window.redacted(messages, {message.id: message for message in cut.values()})

    def redactions(self, state: Sequence[AnyMessage]) -> list[AnyMessage]:
        """Those of an agent's messages that hold forgotten text, as they read without it."""
        record = self.find()
        if not (record and (record.redacted or record.stale_host)):
            return []
        cut = window.without_old_listings(self.redacted(state))
        return [new for new, old in zip(cut, state, strict=True) if new != old]

    def for_model(self, messages: Sequence[AnyMessage], prompt_hash: str) -> list[AnyMessage]:
        """An agent's copy, redacted and made fit to send."""
        record, sent = self.find(), {}
        began_earlier = record and clock.local_day(record.created_at) < clock.today()
        if began_earlier and window.lacks_times(messages):
            sent = {message.id: message.at for message in self.messages(window.MOST_RECENT)}
        return window.for_model(self.redacted(messages), self.hash_with(prompt_hash), sent)

    # Writing

    def update(self, **changes: Any) -> ThreadRecord:
        with self.index.lock():
            return self.write(replace(self.record(), **changes))

    def append(self, messages: Sequence[Stored], **changes: Any) -> ThreadRecord:
        """Add messages at the end. The first ones create the chat."""
        with self.index.lock():
            return self._append(messages, changes)

    def append_new(self, state: Sequence[AnyMessage]) -> None:
        """Append those of an agent's messages that come after the latest one that we have."""
        if self._new_in(state):  # usually not, and then no lock is needed
            with self.index.lock():
                if new := self._new_in(state):
                    # A run with no thread is named for its message, and nobody keeps a copy.
                    is_kept = self._hosted and all(message.id != self.id for message in state)
                    self._append(new, {"hosted": True} if is_kept else {})

    def rewrite(self, change: Callable[[Stored], Stored], **changes: Any) -> None:
        """Cut text out of the messages that `change` changes."""
        with self.index.lock():
            record = self.record()
            old = self._numbered(range(record.length))
            new = {n: made for n, message in old.items() if (made := change(message)) != message}
            redacted = record.redacted | {message.id: n for n, message in new.items()}
            self.write(replace(record, redacted=redacted, **changes), new)
            if new and not self._store.drop_vectors(self.index.namespace, self.keys(new)):
                self.index.replace_vectors(self._items(new))
        self.index.cache.refresh()

    def write_over(self, messages: Sequence[Stored]) -> None:
        """Put these in place of the first so many. The chat stays in its format."""
        with self.index.lock():
            self.index.write(self.puts(self.record(), dict(enumerate(messages)))[1:])
        self._store.locked_chats.get(self._name, {}).clear()

    def begin_draft(self, messages: Sequence[Stored], **changes: Any) -> None:
        """Hide these, and all that is appended after them."""
        record = self.record()
        before = {name: getattr(record, name) for name in ("off_record_since", "pending_forget")}
        changes |= {"before_draft": before | {"at": clock.now().isoformat()}}
        self.append(messages, hidden=[record.length, _TO_THE_END], **changes)

    def accept_draft(self, old: Numbered, **changes: Any) -> None:
        """Show the draft, and hide the `old` messages before it."""
        record = self.record()
        replaced = [*record.replaced, *(message.id for message in old.values())]
        changes |= {"hidden": [min(old), record.hidden[0]], "before_draft": {}}
        self.update(replaced=replaced, updated_at=clock.now(), **changes)

    def delete_hidden(self) -> None:
        with self.index.lock():
            record = self.record()
            self.index.delete(self.keys(filter(record.hides, range(record.length))))
            length = record.hidden[0] if record.hides(record.length - 1) else record.length
            redacted = {id: n for id, n in record.redacted.items() if not record.hides(n)}
            back = {name: value for name, value in record.before_draft.items() if name != "at"}
            record = replace(record, length=length, redacted=redacted, **back)
            record = replace(record, hidden=[], before_draft={}, undo=[])
            self._store.locked_chats.get(self._name, {}).clear()
            self.write(replace(record, revision=record.revision + 1))

    def go_off_record(self) -> None:
        """Hide the last turn, and all that follows, from other chats."""
        if (turn := self.last_turn()) and not self.record().off_record_since:
            # Other middleware may have put a message of its own after the user's.
            before = self._numbered(range(min(turn) - 1, max(min(turn) - _LOOKED_BACK, -1), -1))
            unanswered = takewhile(lambda it: it.role in ("user", "file"), before.values())
            self.update(off_record_since=[turn[min(turn)], *unanswered][-1].at.isoformat())

    def embed_last_turn(self) -> None:
        """It is slow, so while the chat is locked it is left to whoever will release the lock."""
        if self._name not in self._store.locked_chats:
            self.embed(self.last_turn())

    def embed(self, messages: Numbered) -> None:
        """Make these findable by meaning. If that fails, the next search tries again."""
        may_be_long = has_files([*messages.values()])
        try:
            (self.index.embed_soon if may_be_long else self.index.embed)(self.keys(messages))
        except RemembrancerError as error:
            log_failure(log, "A chat's messages were not embedded", error)

    def write(self, record: ThreadRecord, messages: Numbered | None = None) -> ThreadRecord:
        """Store the record and then these, inside `index.lock()`. For the record alone, the chat's
        own lock will do.
        """
        if messages:  # so they are ahead of any copy in format 1, which must not replace them
            record = replace(record, revision=record.revision + 1, v=FORMAT)
        self.index.write(puts := self.puts(record, messages or {}))
        read, now = self._store.locked_chats.get(self._name, {}), clock.now()
        for namespace, key, value, *_ in puts:
            times = {"created_at": now, "updated_at": now}
            read[namespace, key] = Item(
                namespace=namespace, key=key, value=dict(value or {}), **times
            )
        return record

    def puts(self, record: ThreadRecord, messages: Numbered) -> list[PutOp]:
        """The writes that store the record and then these messages, as yet with no vectors."""
        values = ({"v": FORMAT, **message.to_json(packed=True)} for message in messages.values())
        pairs = zip(self.keys(messages), values, strict=True)
        first = PutOp(self._threads, self.id, record.to_value(), index=False)
        return [first, *(PutOp(self.index.namespace, *pair, index=False) for pair in pairs)]

    def keys(self, numbers: Iterable[int]) -> list[str]:
        return [f"{self.id}:{number}" for number in numbers]

    def _new_in(self, state: Sequence[AnyMessage]) -> list[Stored]:
        record = self.find()
        ours = {m.id: m for m in self._latest(record, _LOOKED_BACK).values()} if record else {}
        if known := [at for at, message in enumerate(state) if message.id in ours]:
            first, *rest = window.to_stored(state[known[-1] :])
            answered, rest = (
                ours[first.id].with_results_of(first),
                [m for m in rest if m.id not in ours],
            )
            return rest if answered == ours[first.id] else [answered, *rest]
        if not self._hosted:  # an agent that one of our tools has started
            return []
        # A new thread, or one whose history the host has replaced.
        return window.to_stored(state[window.turn_start(state) if record else 0 :])

    def _append(self, messages: Sequence[Stored], changes: dict[str, Any]) -> ThreadRecord:
        """A message that is stored already takes its own place."""
        now, first = clock.now(), messages[0].text if messages else ""
        record = self.find() or ThreadRecord(self.id, title_from(first), now, now)
        record = replace(record, **changes, has_files=record.has_files or has_files(messages))
        if not (record.has_draft or "updated_at" in changes):
            record = replace(record, updated_at=now)
        latest = self._latest(record, _LOOKED_BACK)
        numbers, length, new = {m.id: n for n, m in latest.items()}, record.length, Numbered()
        for message in messages:
            if message.id in numbers:
                new[numbers[message.id]] = message
            else:
                new[length], length = message, length + 1
        last = (latest | new).get(record.length - 1)
        if last and last.waiting and length > record.length and not record.hides(record.length):
            new[record.length - 1] = last.closed()  # going on, in place of an answer, means no
        return self.write(replace(record, length=length), new)

    def _latest(self, record: ThreadRecord, count: int) -> Numbered:
        """The last so many or, if the user's message is further back, more."""
        while True:
            found = self._numbered(range(max(0, record.length - count), record.length))
            asked = (n for n, message in found.items() if message.role == "user")
            if count >= record.length or not all(map(record.hides, asked)):
                return found
            count *= 4

    def _numbered(self, numbers: Iterable[int]) -> Numbered:
        return {place_of(item)[1]: message_from(item) for item in self._items(numbers)}

    def _items(self, numbers: Iterable[int]) -> list[Item]:
        return self._get(self.index.namespace, self.keys(numbers))

    def _get(self, namespace: Namespace, keys: list[str]) -> list[Item]:
        return self._store.get_in_chat(self._name, namespace, keys)
