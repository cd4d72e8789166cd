"""Listing, reading and tidying one user's chats."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from memory_tools.base import clock
from memory_tools.base.errors import BusyError, InputError, NotFoundError
from memory_tools.base.limits import MAX_MESSAGE, MAX_NAME, checked
from memory_tools.chats.messages import Message, new_message, readable_messages
from memory_tools.chats.records import Thread, ThreadRecord, ThreadRecords


class Threads:
    def __init__(self, records: ThreadRecords) -> None:
        self._records = records

    def all(self) -> list[Thread]:
        """Every thread, the most recently used first."""
        return [_public(record) for record in self._records.all()]

    def get(self, thread: str) -> Thread:
        return _public(self._records.get(thread))

    def messages(self, thread: str) -> list[Message]:
        """The whole chat. A reply that has neither said nor done anything yet is left out."""
        messages = readable_messages(thread, self._records.messages(thread))
        return [m for m in messages if m.finished or m.text or m.saved or m.refused or m.forgot]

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
        with self._records.locked(self._records.create(made[0].text, at).id) as record:
            self._records.settle(record, made)
        self._records.embed_since(record)
        return _public(record)

    def search(self, query: str, limit: int = 5) -> list[Message]:
        """The messages, from any chat, that best match `query`, best first."""
        return self._records.index.search(query, limit)

    def rename(self, thread: str, title: str) -> Thread:
        title = " ".join(checked(title, "title", MAX_NAME).split())
        with self._records.locked(thread) as record:
            return _public(self._records.put(replace(record, title=title)))

    def delete(self, thread: str) -> None:
        """Delete a chat. The memories that were learned in it stay."""
        with self._records.locked(thread) as record:
            self._records.delete(record)
        self._records.scrub()

    def prune(self, idle_for: timedelta) -> list[Thread]:
        """Delete the chats that have been idle for that long, and return them. Memories stay."""
        if not isinstance(idle_for, timedelta) or idle_for < timedelta():
            raise InputError("The idle time is not a timedelta of zero or more. Pass one.")
        pruned = []
        for listed in self._records.idle(idle_for):
            with suppress(BusyError, NotFoundError), self._records.locked(listed.id, 0) as record:
                if record.updated_at == listed.updated_at:
                    self._records.delete(record)
                    pruned.append(_public(listed))
        if pruned:
            self._records.scrub()
        return pruned


def _public(record: ThreadRecord) -> Thread:
    return Thread(record.id, record.title, record.created_at, record.updated_at)
