"""The records of a chat in the store: one for the chat, and one for each message."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.base.errors import StorageError
from memory_tools.base.limits import storable
from memory_tools.chats.message import Message, Place, Stored
from memory_tools.search.cache import Row
from memory_tools.search.columns import Position
from memory_tools.search.dates import periods_of_talk
from memory_tools.search.fusion import CHATS
from memory_tools.search.index import Kind
from memory_tools.search.passages import passages
from memory_tools.store.store import FORMAT, readable

_TITLE_LENGTH = 48
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Thread:
    id: str
    title: str
    created_at: datetime
    updated_at: datetime
    pinned: bool = False
    """It is listed first, and never pruned."""


@dataclass(frozen=True)
class ThreadRecord(Thread):
    length: int = 0
    """Its messages have keys from "id:0" up to this. It is written first, so none is missed."""
    revision: int = 0
    """Goes up with each change to its messages."""
    pending_forget: dict[str, str] = field(default_factory=dict)
    """What the latest calls to forget asked about: by call, a memory's id or "*" for a subject."""
    hidden: list[int] = field(default_factory=list)
    """A range of numbers that are no part of the chat: a draft, or what a draft has replaced."""
    before_draft: dict[str, Any] = field(default_factory=dict)
    """When the draft began, as "at", and the fields that go back if it comes to nothing."""
    undo: list[str] = field(default_factory=list)
    """The ids of the memories that go with the replaced message."""
    replaced: list[str] = field(default_factory=list)
    """The ids of the messages that were ever replaced, which no import is to bring back."""
    redacted: dict[str, int] = field(default_factory=dict)
    """The number of each message that an erasure changed, by its id."""
    stale_checkpoint: bool = False
    """Our checkpoint may hold text that the transcript lacks, as it does while a turn runs."""
    hosted: bool = False
    """Somebody else's agent runs it, and keeps its own copy of the messages."""
    stale_host: bool = False
    """That copy may hold erased text."""
    erasures: int = 0
    """How many have reached that copy. A summary from before the latest may tell what it cut."""
    off_record_since: str | None = None
    """The time of the first message that the user asked us not to remember."""
    renamed_at: str | None = None
    """Or pinned or unpinned."""
    has_files: bool = False
    old_checkpoint: str | None = None
    """Where format 1 kept the messages, until that is deleted."""
    v: int = FORMAT

    @property
    def has_draft(self) -> bool:
        return bool(self.before_draft)

    def hides(self, number: int) -> bool:
        return bool(self.hidden) and number in range(*self.hidden)

    def is_off_record(self, at: datetime) -> bool:
        """All that follows that message is too, since it is likely to be about the same thing."""
        return bool(self.off_record_since and at >= datetime.fromisoformat(self.off_record_since))

    def to_value(self) -> dict[str, Any]:
        times = {"created_at": self.created_at, "updated_at": self.updated_at}
        value = vars(self) | {name: time.isoformat() for name, time in times.items()}
        value["edited"] = value.pop("redacted")
        return {name: part for name, part in value.items() if part and name != "id"}

    @classmethod
    def from_item(cls, item: Item) -> "ThreadRecord":
        """One that cannot be read counts as format 1, whose length is found from its messages."""
        value = dict(readable(item.value))
        try:
            for name in ("created_at", "updated_at"):
                value[name] = datetime.fromisoformat(value[name])
            if value["v"] == 1 and "indexed" in value:
                value |= {"length": value.pop("indexed"), "old_checkpoint": value.pop("checkpoint")}
                del value["owner"], value["unsettled"]
            return cls(item.key, redacted=value.pop("edited", {}), **value)
        except _MALFORMED:
            at = item.created_at.replace(tzinfo=item.created_at.tzinfo or UTC)
            return cls(item.key, "Damaged chat", at, at, v=1)


def title_from(message: str) -> str:
    title = " ".join(storable(message).split()) or "Untitled"
    if len(title) <= _TITLE_LENGTH:
        return title
    return title[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


def message_from(item: Item) -> Stored:
    try:
        return Stored.from_json(readable(item.value))
    except _MALFORMED as error:
        raise StorageError(
            f"A message of the chat {place_of(item)[0]} is damaged. Restore a backup, or "
            "delete that chat."
        ) from error


def texts_in(item: Item) -> list[str]:
    """What a message's record says, as far as it can be read."""
    calls = item.value.get("tool_calls") or []
    said = [item.value, *filter(None, (call["result"] for call in calls))]
    named = [item.value["place"]["name"]] if "place" in item.value else []
    return [*(str(part.get("text", "")) for part in said), *(c["args"] for c in calls), *named]


def place_of(item: Item) -> tuple[str, int]:
    """A message's chat, and its number there."""
    thread, _, number = item.key.rpartition(":")
    return thread, int(number)


def _row(item: Item) -> Row[Message] | None:
    value = readable(item.value)
    try:
        at, text, place = datetime.fromisoformat(value["at"]), value["text"], place_of(item)
        position = Position(clock.local_day(at), *place)
        in_file = Place(**value["place"]) if "place" in value else None
        message = Message(value["role"], text, place[0], value["id"], at, place=in_file)
        sketches = ["", *value["sketches"]] if "sketches" in value else ()
        is_reply = message.role == "assistant"
        row = Row(text, position, sketches, is_reply, message, value.get("embedder"))
        row.has_more = "tool_calls" in value or bool(in_file)
        row.lacks_sketches = bool(row.embedder) and not sketches and len(passages(text)) > 1
        return row if text.strip() else None
    except _MALFORMED:
        return None


def _embedded(item: Item, name: str | None, _: object) -> dict[str, Any]:
    return item.value | {"embedder": name}


MESSAGES = Kind("messages", "text", CHATS, periods_of_talk, _row, _embedded, is_long=True)
