"""The one gate on every way out of a chat: to other chats, to MCP, and to an embedder.

It hides the chat's secrets, wherever the chat repeats them, and all that is off the record.
"""

import threading
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from cachetools import LRUCache
from langgraph.store.base import Item

from memory_tools.base.credentials import Secrets, credential_in, masked
from memory_tools.chats.record import ThreadRecord, place_of, texts_in, title_from
from memory_tools.context import Context, Namespace
from memory_tools.store.store import Store

_MAY_CHANGE = 20
"""So many of a chat's last messages may still get a tool's result, or give way to a draft."""

_scanned: LRUCache[tuple[Namespace, str, datetime], tuple[int, list[int]]] = LRUCache(10_000)
"""For each chat: how far it has been read, and the numbers of the messages with a secret."""
_guard = threading.Lock()


class Gate:
    """It reads each chat once, so make one for each request."""

    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._threads = store, store.namespace(owner, "threads")
        self._said = store.namespace(owner, "messages")
        self.record, self.secrets = cache(self._record), cache(self._secrets)

    def text(self, thread: str, at: datetime | None, text: str) -> str | None:
        """Something said there, as it may leave. With no time `at`, it may be from any part."""
        record = self.record(thread)
        if record is None or (record.is_off_record(at) if at else record.off_record_since):
            return None
        return self.secrets(thread).masked(text)

    def title(self, record: ThreadRecord) -> str:
        """One that is the start of the first message is masked before it is cut short."""
        first, secrets = self._messages(record.id, range(_MAY_CHANGE)), self.secrets(record.id)
        opening = str(first[0].value.get("text", "")) if first else ""
        if record.title == title_from(opening):
            return title_from(secrets.masked(" ".join(opening.split())))
        return masked(secrets.hidden_in(record.title, cut_short=True))

    def _record(self, thread: str) -> ThreadRecord | None:
        items = self._store.get_in_chat((*self._threads, thread), self._threads, [thread])
        return ThreadRecord.from_item(items[0]) if items else None

    def _secrets(self, thread: str) -> Secrets:
        """A long chat is not read again for each turn. No text is kept, so erasures hold."""
        if not (record := self.record(thread)):
            return Secrets()
        key = (self._threads, thread, record.created_at)
        with _guard:
            scanned, known = _scanned.get(key, (0, []))
        scanned = min(scanned, max(0, record.length - _MAY_CHANGE))
        items = self._messages(thread, [*known, *range(scanned, record.length)])
        found = [item for item in items if any(map(credential_in, texts_in(item)))]
        numbers = [place_of(item)[1] for item in found]
        with _guard:
            _scanned[key] = (max(0, record.length - _MAY_CHANGE), numbers)
        return Secrets(text for item in found for text in texts_in(item))

    def _messages(self, thread: str, numbers: Sequence[int]) -> list[Item]:
        keys = [f"{thread}:{number}" for number in numbers]
        return self._store.get_in_chat((*self._threads, thread), self._said, keys)


def for_embedder(store: Store, owner: Context, items: Sequence[Item]) -> list[str | None]:
    """Each message's text as an embedder may read it, if at all."""
    gate = Gate(store, owner)
    return [
        gate.text(place_of(item)[0], datetime.fromisoformat(item.value["at"]), item.value["text"])
        for item in items
    ]
