"""A chat of another assistant, as each reader gives it, and what the readers share."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from memory_tools.base import clock


class Said(NamedTuple):
    id: str
    role: str
    """Any but "user" and "assistant" is dropped, as is a message with no text."""
    at: datetime | None
    text: str


@dataclass(frozen=True)
class Transcript:
    id: str | None
    title: str | None
    created_at: datetime | None
    updated_at: datetime | None
    messages: list[Said]
    owner: str | None = None
    private: bool = False
    """Its owner asked that assistant not to remember it."""
    is_a_part: bool = False
    """Other items of the file, with the same id, may hold more of it."""


def live_branch(
    messages: Mapping[str, Said], parents: Mapping[str, str | None], leaf: str | None = None
) -> list[Said]:
    """Edits and retries make a chat a tree. This is the way to `leaf`, or else to the newest."""
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [id for id in parents if id not in inner and id in messages] or list(messages)
        never = datetime.min.replace(tzinfo=UTC)
        leaf = max(reversed(leaves), key=lambda id: messages[id].at or never, default=None)
    way: dict[str, None] = {}
    while leaf and leaf in parents and leaf not in way:  # one may be missing, or lead in a circle
        way[leaf] = None
        leaf = parents[leaf]
    return [messages[id] for id in reversed(way) if id in messages]


def time_of(value: object) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            return clock.given_or_now(datetime.fromisoformat(value))
        if isinstance(value, int | float) and value:
            seconds = value if value < 1e11 else value / 1000
            return clock.given_or_now(datetime.fromtimestamp(seconds, UTC))
    return None
