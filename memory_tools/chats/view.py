"""A user's chats as a model may see them: less secrets, and whatever was kept off the record."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from functools import cache
from typing import NamedTuple

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.credentials import MASK, masked, secrets_of_chat
from memory_tools.base.errors import NotFoundError
from memory_tools.chats.message import Message
from memory_tools.chats.record import ThreadRecord, title_from
from memory_tools.chats.threads import Threads
from memory_tools.search.dates import names_last_chat, periods_of_talk

EXCERPT = 1_200
"""A model is shown this many characters of a message at once."""

_MOST_FOUND, _MOST_OWN = 5, 2
_LOOKED_AT = 40


class ChatLine(NamedTuple):
    id: str
    day: date
    title: str


class View:
    def __init__(
        self, threads: Threads, here: str | None, in_sight: Collection[str | None], *, others: bool
    ) -> None:
        """The view from the chat `here`, of which the model has the messages `in_sight`."""
        self._threads = threads
        self._here = here
        self._in_sight = in_sight
        self._others = others
        self._record = cache(lambda id: threads.chat(id).find())
        self._texts = cache(lambda id: threads.chat(id).texts())
        self._secrets = cache(lambda id: secrets_of_chat(self._texts(id)))

    def search(self, query: str) -> list[Message]:
        """The best of other chats, and any better ones from the trimmed start of this one."""
        hits = self._threads.search(
            query, _LOOKED_AT, keep=lambda m: m.id not in self._in_sight and self._shows(m)
        )
        hits = list({message.text: message for message in reversed(hits)}.values())[::-1]
        elsewhere = [message for message in hits if message.thread != self._here]
        own = [message for message in hits[:_MOST_FOUND] if message.thread == self._here]
        return own[:_MOST_OWN] + list(map(self._masked, elsewhere[:_MOST_FOUND]))

    def of_period(self, query: str) -> list[tuple[ThreadRecord, date]]:
        """The other chats used in the time that `query` names, with the day, the latest first."""
        periods, only_last = periods_of_talk(query, clock.today()), names_last_chat(query)
        if not (periods or only_last):
            return []
        days: dict[str, date] = {}
        rows = self._threads.index.cache.snapshot().rows.values()
        within = [
            row
            for row in rows
            if not periods or any(first <= row.position.day <= last for first, last in periods)
        ]
        for row in sorted(within, key=lambda row: row.entry.at, reverse=True):
            if row.entry.thread != self._here and self._shows(row.entry):
                days.setdefault(row.entry.thread, row.position.day)
                if not periods:
                    break
        records = filter(None, map(self._record, days))
        return [(record, days[record.id]) for record in records]

    def line(self, record: ThreadRecord, day: date) -> ChatLine:
        """Its title is masked before it is cut, since half a secret would not be recognised."""
        first, secrets = next(iter(self._texts(record.id)), ""), self._secrets(record.id)
        if record.title == title_from(first):
            return ChatLine(record.id, day, title_from(masked(" ".join(first.split()), secrets)))
        return ChatLine(record.id, day, masked(record.title, secrets))

    def read(self, id: str, message: str | None) -> list[Message]:
        """A chat, or one message of it, in pieces that are short enough to be shown whole."""
        id = self._here if id == prompts.THIS_CHAT and self._here else id
        chat, size = self._threads.chat(id), EXCERPT
        said = (Message(m.role, m.text, id, m.id, m.at) for m in chat.messages() if m.text.strip())
        shown = [self._masked(m) for m in said if self._shows(m) and message in (None, "", m.id)]
        if not shown:
            raise NotFoundError("There is no such message that you may read. Search instead.")
        return [
            replace(m, text=m.text[at : at + size])
            for m in shown
            for at in range(0, len(m.text), size)
        ]

    def quote(self, thread: str, text: str) -> str:
        record = self._record(thread) if self._others else None
        if record is None or record.off_record_since:
            return MASK
        return masked(text, self._secrets(thread))

    def _masked(self, message: Message) -> Message:
        if message.thread == self._here:
            return message
        return replace(message, text=masked(message.text, self._secrets(message.thread)))

    def _shows(self, message: Message) -> bool:
        if message.thread == self._here:
            return True
        record = self._record(message.thread) if self._others else None
        return record is not None and not record.is_off_record(message.at)
