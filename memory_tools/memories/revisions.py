"""The ways in which a memory can change. Each returns a changed copy, and writes nothing."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

from memory_tools.memories.memory import Absorbed, Memory, Source, Wording, fingerprint, wordings

_MOST_REPEATS = 3


def with_wording(memory: Memory, fact: str, at: datetime, source: Source) -> Memory:
    """With this wording. The one that it had becomes history, unless it is the same."""
    if fingerprint(fact) == fingerprint(memory.fact):
        return replace(repeated_by(memory, source), fact=fact)
    new = replace(memory, fact=fact, updated_at=at, source=source, expires=None, repeats=())
    return replace(new, history=wordings(memory), absorbed=None)


def restated(memory: Memory, at: datetime, source: Source, expires: date | None) -> Memory:
    """Ended, or with no `expires` made to hold again. How it stood becomes history."""
    same = replace(memory, updated_at=at, source=source, expires=expires, repeats=())
    return replace(same, history=wordings(memory))


def repeated_by(memory: Memory, source: Source) -> Memory:
    if source in memory.repeats or (source.message and source == memory.source):
        return memory
    return replace(memory, repeats=(*memory.repeats, source)[-_MOST_REPEATS:])


def merged(memory: Memory, twin: Memory) -> Memory:
    """With the history of another that says the same, whose last day it never brings nearer."""
    history = tuple(sorted(memory.history + twin.history, key=lambda wording: wording.at))
    later = twin.expires and max(memory.expires or twin.expires, twin.expires, key=str)
    ends = memory.expires if twin.expired else later
    both = replace(memory, history=history, pinned=memory.pinned or twin.pinned, expires=ends)
    both = replace(both, metadata={**twin.metadata, **memory.metadata})
    times = tuple(wording.at.isoformat() for wording in wordings(twin))
    absorbed = Absorbed(twin.id, twin.source, times, twin.pinned, memory.pinned)
    return replace(repeated_by(both, twin.source), absorbed=absorbed)


def parted(memory: Memory, absorbed: Absorbed) -> tuple[Memory, Memory]:
    """The two that were `merged`: this one, and its twin."""
    theirs = tuple(old for old in memory.history if old.at.isoformat() in absorbed.times)
    first, last = (datetime.fromisoformat(absorbed.times[at]) for at in (0, -1))
    twin = Memory(absorbed.id, memory.fact, first, last, absorbed.source, theirs, absorbed.pinned)
    ours = tuple(old for old in memory.history if old not in theirs)
    own = replace(memory, history=ours, pinned=absorbed.other_pinned, absorbed=None)
    return own, replace(twin, expires=memory.expires, metadata=memory.metadata)


def with_only(memory: Memory, kept: Sequence[Wording]) -> Memory | None:
    """With only these of its wordings, of which the last is current. None if there are none."""
    if not kept:
        return None
    *history, last = kept
    same = memory if last.fact == memory.fact else replace(memory, repeats=(), absorbed=None)
    current = replace(same, fact=last.fact, updated_at=last.at, expires=last.expires)
    return replace(current, source=last.source, history=tuple(history))


def without_message(memory: Memory, message: str, since: datetime | None = None) -> Memory | None:
    """As it would be had the user's message with this id never been answered, or not `since`."""

    def stays(wording: Wording) -> bool:
        return not wording.source.is_message(message) or bool(since and wording.at < since)

    repeats = tuple(source for source in memory.repeats if not source.is_message(message))
    return with_only(replace(memory, repeats=repeats), list(filter(stays, wordings(memory))))
