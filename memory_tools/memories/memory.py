"""A memory, its wordings, and how a model is shown it."""

import hashlib
import json
import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import groupby, pairwise
from typing import Any, Literal

from memory_tools.base import clock
from memory_tools.base.credentials import refuse_credentials
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_FACT, checked
from memory_tools.memories.topics import Filing, by_words

SourceKind = Literal["chat", "user", "import", "mcp", "review", "duplicate", "unknown"]

_MOST_PAST = 10


@dataclass(frozen=True)
class Source:
    """Where a wording came from: a chat, the user's own hand, an import, or an MCP client.

    A review ends a memory as no longer true, or as a "duplicate". Its id stands as the `message`.
    """

    kind: SourceKind
    thread: str | None = None
    message: str | None = None

    def is_message(self, id: str) -> bool:
        """Whether it is that message's own doing. An edit by hand keeps only the link to it."""
        return self.message == id and self.kind != "user"


BY_HAND = Source("user")


@dataclass(frozen=True)
class Wording:
    """What a memory said before it was replaced, and since when."""

    fact: str
    at: datetime
    source: Source
    expires: date | None = None


@dataclass(frozen=True)
class Absorbed:
    """What it takes to part two memories that were merged. It has no text."""

    id: str
    source: Source
    times: tuple[str, ...]
    """When the absorbed one got each of its wordings."""
    pinned: bool
    other_pinned: bool


@dataclass(frozen=True)
class Memory:
    id: str
    fact: str
    created_at: datetime
    updated_at: datetime
    """When it got its current wording."""
    source: Source
    history: tuple[Wording, ...] = ()
    """Its earlier wordings, oldest first."""
    pinned: bool = False
    expires: date | None = None
    """The last day on which it holds or, as a datetime, the moment at which it stops."""
    moved_to: str | None = None
    """The topic that the person has chosen for it, if any."""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """A developer's own. No model is shown it."""
    shared_with: tuple[str, ...] = ()
    """The groups that have a copy of it."""
    shared_by: str | None = None
    """For such a copy, the id of the user who shared it."""
    group: str | None = field(default=None, compare=False)
    project: str | None = field(default=None, compare=False)
    """Where it lives, unless it is a general fact: a group's name, or a project's id."""
    repeats: tuple[Source, ...] = field(default=(), compare=False, repr=False)
    """The last few that have said its current wording again."""
    absorbed: Absorbed | None = field(default=None, compare=False, repr=False)
    """Another memory with the same words, which was merged into this one."""
    filed: Filing | None = field(default=None, compare=False, repr=False)
    """Where the embedder put it, if one has seen it."""
    sketch: str = field(default="", compare=False, repr=False)
    """A short form of its vector, by which its neighbours are found."""

    @property
    def filing(self) -> Filing:
        if self.moved_to:
            return Filing(self.moved_to, math.inf)
        return self.filed or by_words(self.fact)

    @property
    def topic(self) -> str:
        return self.filing.topic

    @property
    def expired(self) -> bool:
        return has_passed(self.expires)

    @property
    def ended(self) -> bool:
        """Whether it was ended. That adds a wording with the same text, so it can be undone."""
        return self.expired and bool(self.history) and self.history[-1].fact == self.fact

    @property
    def since(self) -> datetime:
        return self.history[-1].at if self.ended else self.updated_at

    @property
    def last_day(self) -> date | None:
        return clock.local_day(self.expires) if isinstance(self.expires, datetime) else self.expires

    @property
    def earlier(self) -> dict[int, Wording]:
        """Those of its `history` that say something else than it does now, by their place."""
        now = fingerprint(self.fact)
        return {at: old for at, old in enumerate(self.history) if fingerprint(old.fact) != now}

    def fact_at(self, moment: datetime) -> str:
        """What it said at that time."""
        every = wordings(self)
        return next((old for old in reversed(every) if old.at <= moment), every[0]).fact

    def change_from(self, message: str) -> tuple[str | None, str] | None:
        """What it said before and after the user's message with this id, if that changed it."""
        every = wordings(self)
        linked = [n for n, wording in enumerate(every) if wording.source.message == message]
        if not linked:
            return None
        last = max((n for n in linked if every[n].source.is_message(message)), default=linked[0])
        return every[linked[0] - 1].fact if linked[0] else None, every[last].fact

    def for_model(self, *, with_past: bool = False) -> str:
        """A line with its id and date, quoted so that it reads as data; and what it said before."""
        past = self.past()[:_MOST_PAST] if with_past else []
        lines = (f"  before that (past, {a} to {b}) {quoted(fact)}" for fact, a, b in past)
        return "\n".join([line(self.id, notes_on(self), self.fact), *lines])

    def past(self) -> list[tuple[str, date, date]]:
        """Each earlier wording with its first and last day, the latest first."""
        pairs = reversed(list(pairwise(new_wordings(self))))
        return [(old.fact, clock.local_day(old.at), clock.local_day(new.at)) for old, new in pairs]


def has_passed(expires: date | None) -> bool:
    if isinstance(expires, datetime):
        return expires <= clock.now()
    return expires is not None and expires < clock.today()


def wordings(memory: Memory) -> tuple[Wording, ...]:
    """Everything that a memory has said, ending with what it says now."""
    return (*memory.history, Wording(memory.fact, memory.updated_at, memory.source, memory.expires))


def new_wordings(memory: Memory) -> list[Wording]:
    """Less those that only end the one before, or say that it holds again."""
    return [next(same) for _, same in groupby(wordings(memory), lambda wording: wording.fact)]


def notes_on(memory: Memory) -> str:
    """What the model is told beside the fact, such as "2026-05-12, pinned"."""
    since = memory.since
    if memory.ended and memory.source.kind == "duplicate":
        return f"{clock.local_day(since)}, repeated by a newer memory"
    notes = [*(["past"] if memory.expired else []), str(clock.local_day(since))]
    if memory.group:
        by = f" by {quoted(memory.shared_by)}" if memory.shared_by else ""
        notes[-1] += f" shared{by} with the group {quoted(memory.group)}"
    if memory.pinned:
        notes.append("pinned")
    if memory.expires:
        notes.append(f"until {memory.last_day}")
    return ", ".join(notes)


def line(id: str, notes: str, fact: str) -> str:
    """For example: [3f9a01bc] (2026-05-12, pinned) "Name is Anna"."""
    return f"[{id}] ({notes}) {quoted(fact)}"


def quoted(text: str) -> str:
    """So that a model reads it as data. It can close neither the quotes nor a tag around them."""
    return json.dumps(text, ensure_ascii=False).replace("</", "<\\/")


def acceptable(fact: str, allow_secret: bool = False) -> str:
    """The fact as it would be stored. Raises InputError if it may not be."""
    checked(fact, "fact", MAX_FACT)
    if not allow_secret:
        refuse_credentials(fact)
    return fact.strip()


def fingerprint(fact: str) -> str:
    """Equal for facts that differ only in case, spacing or a final full stop.

    Nothing looser is safe: embedders score "Prefers tea to coffee" and its reverse as the same.
    """
    normal = " ".join(unicodedata.normalize("NFKC", fact).casefold().split()).rstrip(".!。 ")
    return hashlib.sha256(normal.encode()).hexdigest()[:32]


def id_of_copy(memory: Memory, user: str) -> str:
    """In a group. It follows from the memory, so that taking the copy back needs no record."""
    return hashlib.sha256(
        repr((user, memory.id, memory.created_at.timestamp())).encode()
    ).hexdigest()[:12]


def expiry(when: date | str | None) -> date | None:
    """Read an expiry as a caller, a model or a record gives it."""
    if isinstance(when, str):
        try:
            when = date.fromisoformat(when) if len(when) <= 10 else datetime.fromisoformat(when)
        except ValueError:
            raise InputError(f"{when!r:.40} is not a date. Write it as YYYY-MM-DD.") from None
    if isinstance(when, datetime):
        return clock.given_or_now(when)
    if when is not None and not isinstance(when, date):
        raise InputError(f"The expiry is {type(when).__name__}. Pass a date or a datetime.")
    return when
