"""A searchable copy of what was said in each chat, one record for each message.

A checkpointer cannot be searched. This copy is in the store, where the tools can reach it too.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.store.base import BaseStore, Item

from memory_tools.collection.collection import Collection
from memory_tools.errors import ModelError
from memory_tools.identity import Context
from memory_tools.store import FORMAT, Store, readable
from memory_tools.threads.transcript import Message, role_of, sent_at, spoken


class ChatIndex(Collection[Message]):
    """A key is "thread:place", where `place` counts the thread's spoken messages."""

    def __init__(self, store: BaseStore, owner: Context) -> None:
        super().__init__(Store.around(store), owner, "messages", "text", _from_item)

    def add(self, thread: str, messages: Sequence[AnyMessage], start: int, embed: bool) -> None:
        values = dict(list(_values(thread, messages).items())[start:])
        with self.lock():
            try:
                self.write(values, embed=embed)
            except ModelError:  # the turn went well; the next search will try again and report it
                self.write(values, embed=False)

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


def _values(thread: str, messages: Sequence[AnyMessage]) -> dict[str, dict[str, Any]]:
    return {
        f"{thread}:{place}": {
            "v": FORMAT,
            "text": str(message.text),
            "role": role_of(message),
            "id": message.id,
            "at": sent_at(message).isoformat(),
        }
        for place, message in enumerate(spoken(messages))
    }


def _from_item(item: Item) -> Message:
    value, thread = readable(item), item.key.rpartition(":")[0]
    at = datetime.fromisoformat(value["at"])
    return Message(value["role"], value["text"], thread, value["id"], at)
