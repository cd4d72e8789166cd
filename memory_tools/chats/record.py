"""The records of a chat in the store: one for the chat, and one for each message."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.base.errors import StorageError
from memory_tools.base.limits import storable
from memory_tools.chats.readable import Message
from memory_tools.chats.stored import from_json
from memory_tools.search.columns import Position
from memory_tools.search.dates import periods_of_talk
from memory_tools.search.fusion import CHATS
from memory_tools.search.index import Kind
from memory_tools.search.snapshot import Row
from memory_tools.store.store import FORMAT, readable

_TITLE_LENGTH = 48
_LONGEST_TURN = 20
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Thread:
    id: str
    title: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class ThreadRecord(Thread):
    length: int = 0
    """Its messages have the keys "id:0" up to this. It is written first, so none goes uncounted."""
    revision: int = 0
    """Goes up with each change to its messages."""
    pending_forget: dict[str, str] = field(default_factory=dict)
    """The open question: for each tool call that waits, the id of the memory that it names."""
    stale_checkpoint: bool = False
    """Our checkpoint may hold text that the transcript lacks, as it does while a turn runs."""
    hosted: bool = False
    """Somebody else's agent runs it, and keeps its own copy of the messages."""
    stale_host: bool = False
    """That copy may hold erased text."""
    edited: dict[str, int] = field(default_factory=dict)
    """For a hosted chat, the number of each message that an erasure changed, by its id."""
    off_record_since: str | None = None
    """The time of the first message that the user asked us not to remember."""
    old_checkpoint: str | None = None
    """Where format 1 kept the messages, until that is deleted."""
    v: int = FORMAT

    def is_off_record(self, at: datetime) -> bool:
        """All that follows that message is too, since it is likely to be about the same thing."""
        return bool(self.off_record_since and at >= datetime.fromisoformat(self.off_record_since))

    def numbers(self, last: int | None = None) -> range:
        """Those of its messages, or of the `last` so many."""
        return range(max(0, self.length - last) if last else 0, self.length)

    def latest_turn(self) -> range:
        """Numbers that cover it, and may go further back."""
        return self.numbers(_LONGEST_TURN)

    @property
    def needs_upgrade(self) -> bool:
        return self.v < FORMAT or self.old_checkpoint is not None


def title_from(message: str) -> str:
    title = " ".join(storable(message).split()) or "Untitled"
    if len(title) <= _TITLE_LENGTH:
        return title
    return title[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


def thread_value(record: ThreadRecord) -> dict[str, Any]:
    times = {"created_at": record.created_at, "updated_at": record.updated_at}
    value = vars(record) | {name: time.isoformat() for name, time in times.items()}
    return {name: part for name, part in value.items() if part and name != "id"}


def thread_from(item: Item) -> ThreadRecord:
    """One that cannot be read counts as format 1, whose upgrade rebuilds it from its messages."""
    value = dict(readable(item.value))
    try:
        for name in ("created_at", "updated_at"):
            value[name] = datetime.fromisoformat(value[name])
        if value["v"] == 1:
            value |= {"length": value.pop("indexed"), "old_checkpoint": value.pop("checkpoint")}
            del value["owner"], value["unsettled"]
        return ThreadRecord(item.key, **value)
    except _MALFORMED:
        at = item.created_at.replace(tzinfo=item.created_at.tzinfo or UTC)
        return ThreadRecord(item.key, "Damaged chat", at, at, v=1)


def message_key(thread: str, number: int) -> str:
    return f"{thread}:{number}"


def stored_value(message: Mapping[str, Any]) -> dict[str, Any]:
    """For a message as JSON. Tools' arguments go as text, which no store reorders or refuses."""
    calls = [
        call | {"args": storable(json.dumps(call["args"], ensure_ascii=False, default=str))}
        for call in message.get("tool_calls", [])
    ]
    return {"v": FORMAT, **message} | ({"tool_calls": calls} if calls else {})


def messages_from(item: Item) -> list[AnyMessage]:
    """The message, then the results of its tool calls."""
    value = readable(item.value)
    try:
        datetime.fromisoformat(value["at"])
        calls = [call | {"args": json.loads(call["args"])} for call in value.get("tool_calls", [])]
        return from_json(value | {"tool_calls": calls})
    except _MALFORMED as error:
        raise StorageError(
            f"A message of the chat {thread_of(item)} is damaged. Restore a backup, or "
            "delete that chat."
        ) from error


def thread_of(item: Item) -> str:
    return item.key.rpartition(":")[0]


def number_of(item: Item) -> int:
    return int(item.key.rpartition(":")[2])


def _row(item: Item) -> Row[Message] | None:
    value, thread = readable(item.value), thread_of(item)
    try:
        at, text = datetime.fromisoformat(value["at"]), value["text"]
        position = Position(clock.local_day(at), thread, number_of(item))
        message = Message(value["role"], text, thread, value["id"], at)
        row = Row(message, text, position, value.get("embedder"), has_more="tool_calls" in value)
        return row if text.strip() else None
    except _MALFORMED:
        return None


def _embedded(item: Item, name: str | None, _: object) -> dict[str, Any]:
    return item.value | {"embedder": name}


MESSAGES = Kind(
    "messages", "text", CHATS, periods_of_talk, _row, _embedded, can_wait=True, reranked=True
)
