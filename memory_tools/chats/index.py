"""A searchable copy of what was said in each chat, one record for each message.

A checkpointer cannot be searched. This copy is in the store, where the tools can reach it too.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.base.limits import MAX_MESSAGE, checked
from memory_tools.chats.messages import Message, role_of, sent_at, spoken
from memory_tools.search.fusion import CHATS, Place
from memory_tools.search.index import Collection
from memory_tools.storage.store import FORMAT, readable


class ChatIndex(Collection[Message]):
    """A key is "thread:place", where `place` counts the thread's spoken messages."""

    _kind, _field, _weights = "messages", "text", CHATS

    def search(self, query: str, limit: int, *, leaving_out: str | None = None) -> list[Message]:
        checked(query, "query", MAX_MESSAGE)
        return self.ranked(query, limit, keep=lambda message: message.thread != leaving_out)

    def add(self, thread: str, messages: Sequence[AnyMessage], start: int) -> None:
        """Copy in the messages from `start` on. They get their vectors in a second step."""
        with self.lock():
            self.write(_values(thread, messages, start), embed=False)

    def amend(self, thread: str, old: Sequence[AnyMessage], new: Sequence[AnyMessage]) -> None:
        before = _values(thread, old)
        after = _values(thread, new)
        with self.lock():
            self.rewrite_unembedded(
                {k: v for k, v in after.items() if v["text"] != before[k]["text"]}
            )

    def remove(self, thread: str, messages: Sequence[AnyMessage]) -> None:
        with self.lock():
            self.write(dict.fromkeys(_values(thread, messages)))

    def _parse(self, item: Item) -> Message:
        value, thread = readable(item), item.key.rpartition(":")[0]
        at = datetime.fromisoformat(value["at"])
        return Message(value["role"], value["text"], thread, value["id"], at)

    def _place(self, key: str, entry: Message) -> Place:
        return Place(clock.local_day(entry.at), entry.thread, int(key.rpartition(":")[2]))


def _values(
    thread: str, messages: Sequence[AnyMessage], start: int = 0
) -> dict[str, dict[str, Any]]:
    return {
        f"{thread}:{place}": {
            "v": FORMAT,
            "text": str(message.text),
            "role": role_of(message),
            "id": message.id,
            "at": sent_at(message).isoformat(),
        }
        for place, message in enumerate(spoken(messages)[start:], start)
    }
