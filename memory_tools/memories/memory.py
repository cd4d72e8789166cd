"""A memory, and the record that holds it in the store."""

import hashlib
import json
import unicodedata
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Any, Literal

from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.base.credentials import refuse_credentials
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_FACT, checked
from memory_tools.memories.topics import TOPICS, Filing, by_meaning, by_words
from memory_tools.search.cache import Row
from memory_tools.search.columns import Position
from memory_tools.search.dates import periods
from memory_tools.search.fusion import FACTS
from memory_tools.search.index import Kind
from memory_tools.store.embedder import Embedder
from memory_tools.store.store import FORMAT, readable

SourceKind = Literal["chat", "user", "import", "mcp", "unknown"]

_MOST_PAST = 10
_GUEST = "remembrancer"
"""In a record that other code wrote, our fields go under this key, where they overwrite nothing."""


@dataclass(frozen=True)
class Source:
    """Where a wording came from: a chat, the user's own hand, an import, or an MCP client."""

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
    repeats: tuple[Source, ...] = field(default=(), compare=False, repr=False)
    """The last few that have said its current wording again."""
    absorbed: Absorbed | None = field(default=None, compare=False, repr=False)
    """Another memory with the same words, which was merged into this one."""
    filed: Filing | None = field(default=None, compare=False, repr=False)
    """Where the embedder put it, if one has seen it."""

    @property
    def filing(self) -> Filing:
        return self.filed or by_words(self.fact)

    @property
    def topic(self) -> str:
        return self.filing.topic

    @property
    def expired(self) -> bool:
        return has_passed(self.expires)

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
        pairs = reversed(list(pairwise(wordings(self))))
        return [(old.fact, clock.local_day(old.at), clock.local_day(new.at)) for old, new in pairs]


def has_passed(expires: date | None) -> bool:
    if isinstance(expires, datetime):
        return expires <= clock.now()
    return expires is not None and expires < clock.today()


def wordings(memory: Memory) -> tuple[Wording, ...]:
    """Everything that a memory has said, ending with what it says now."""
    return (*memory.history, Wording(memory.fact, memory.updated_at, memory.source, memory.expires))


def notes_on(memory: Memory) -> str:
    """What the model is told beside the fact, such as "2026-05-12, pinned"."""
    notes = ["past"] if memory.expired else []
    notes.append(str(clock.local_day(memory.updated_at)))
    if memory.pinned:
        notes.append("pinned")
    if memory.expires:
        notes.append(f"until {memory.expires:%Y-%m-%d}")
    return ", ".join(notes)


def line(id: str, notes: str, fact: str) -> str:
    """For example: [3f9a01bc] (2026-05-12, pinned) "Name is Anna"."""
    return f"[{id}] ({notes}) {quoted(fact)}"


def quoted(text: str) -> str:
    """So that a model reads it as data."""
    return json.dumps(text, ensure_ascii=False)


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


def to_record(memory: Memory) -> dict[str, Any]:
    *history, current = map(_wording_record, wordings(memory))
    return {
        "v": FORMAT,
        **current,
        "created_at": memory.created_at.isoformat(),
        "pinned": memory.pinned,
        "history": history,
    }


def from_record(id: str, record: dict[str, Any]) -> Memory:
    now = _wording(record)
    return Memory(
        id=id,
        fact=now.fact,
        created_at=datetime.fromisoformat(record["created_at"]),
        updated_at=now.at,
        source=now.source,
        history=tuple(map(_wording, record["history"])),
        pinned=record["pinned"],
        expires=now.expires,
        repeats=tuple(Source(**source) for source in record.get("repeats", ())),
        absorbed=_absorbed(record["absorbed"]) if record.get("absorbed") else None,
        filed=_filing(record),
    )


def filing_in(value: dict[str, Any]) -> Filing | None:
    return _filing(_our_fields(value))


def _filing(record: dict[str, Any]) -> Filing | None:
    return Filing(record["topic"], record["fit"]) if record.get("topic") in TOPICS else None


def from_item(item: Item) -> Memory | None:
    """None for a record with no fact: other code may keep other things in this namespace."""
    if not isinstance(item.value.get("fact"), str):
        return None
    try:
        return from_record(
            item.key, readable(_our_fields(item.value)) | {"fact": item.value["fact"]}
        )
    except (KeyError, TypeError, ValueError):  # other code wrote it, or has changed our fields
        at = item.created_at.replace(tzinfo=item.created_at.tzinfo or UTC)
        return Memory(item.key, item.value["fact"], at, at, Source("unknown"))


def to_value(
    memory: Memory, name: str | None, embedder: Embedder | None, found: Item | None
) -> dict[str, Any]:
    """What to store for a memory in place of `found`, whose other keys all stay.

    `name` is that of the store's embedder, and `embedder` the model itself, if we can call it.
    """
    topic, fit = by_meaning(memory.fact, embedder) if embedder else (None, 0)
    record = to_record(memory) | {"embedder": name, "topic": topic, "fit": fit}
    record["repeats"] = list(map(asdict, memory.repeats))
    record["absorbed"] = memory.absorbed and asdict(memory.absorbed)
    if found is None or _is_ours(found.value):
        return (found.value if found else {}) | record
    return found.value | {"fact": record.pop("fact"), _GUEST: record}


def _our_fields(value: dict[str, Any]) -> dict[str, Any]:
    fields = value if _is_ours(value) else value.get(_GUEST)
    return fields if isinstance(fields, dict) else {}


def _is_ours(value: dict[str, Any]) -> bool:
    source = value.get("source")
    return "v" in value and isinstance(source, dict) and {"kind", "thread"} <= source.keys()


def _row(item: Item) -> Row[Memory] | None:
    if memory := from_item(item):
        day = clock.local_day(memory.updated_at)
        fields = _our_fields(item.value)
        embedder = fields.get("embedder") if "fit" in fields else None  # format 1 had no topics
        text = " ".join(wording.fact for wording in wordings(memory))
        return Row(memory, text, Position(day, group=str(day)), embedder)
    return None


def _embedded(item: Item, name: str | None, embedder: Embedder | None) -> dict[str, Any]:
    memory = from_item(item)
    assert memory
    return to_value(memory, name, embedder, item)


MEMORIES = Kind("memories", "fact", FACTS, periods, _row, _embedded)


def _wording_record(wording: Wording) -> dict[str, Any]:
    return {
        "fact": wording.fact,
        "updated_at": wording.at.isoformat(),
        "source": asdict(wording.source),
        "expires": wording.expires.isoformat() if wording.expires else None,
    }


def _absorbed(value: dict[str, Any]) -> Absorbed:
    source, times = Source(**value["source"]), tuple(value["times"])
    return Absorbed(value["id"], source, times, value["pinned"], value["other_pinned"])


def _wording(record: dict[str, Any]) -> Wording:
    at = datetime.fromisoformat(record["updated_at"])
    return Wording(record["fact"], at, Source(**record["source"]), expiry(record["expires"]))
