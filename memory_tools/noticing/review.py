"""The review: it finds memories that are repeated, outdated or past, and leaves them to a tick.

The embedder picks the pairs and the chat model judges each. No model writes a word, and applying
only ends memories, so nothing is lost and all of it can be undone.
"""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from dateutil import parser
from dateutil.relativedelta import relativedelta
from langchain_core.language_models import BaseChatModel

from memory_tools.base import clock, progress
from memory_tools.base.errors import ConflictError, NotFoundError
from memory_tools.memories.judgements import Judgement, Judgements, wording_of
from memory_tools.memories.memory import Memory, Source, has_passed, new_wordings
from memory_tools.memories.neighbours import Neighbours
from memory_tools.noticing.questions import ask, compared
from memory_tools.user_memory import UserMemory

Kind = Literal["outdated", "duplicate", "passed"]

_COMPARED_WITH, _NEAR, _VERY_NEAR = 2, 0.25, 0.45
_SOON = timedelta(days=14)
_REASONS: dict[Kind, str] = {
    "outdated": "A newer memory says that this has changed.",
    "duplicate": "A newer memory says the same.",
    "passed": "It was a plan, and its day has passed.",
}


@dataclass(frozen=True)
class Suggestion:
    """To end `memory`."""

    kind: Kind
    memory: Memory
    newer: Memory | None
    """The one that stays in its place."""
    ticked: bool

    @property
    def memories(self) -> tuple[Memory, ...]:
        return (self.memory, self.newer) if self.newer else (self.memory,)

    @property
    def reason(self) -> str:
        return _REASONS[self.kind]


@dataclass(frozen=True)
class Review:
    suggestions: tuple[Suggestion, ...]
    unreviewed: int
    """How many memories are still to be judged."""

    @property
    def most_calls(self) -> int:
        """To the chat model, to judge those."""
        return self.unreviewed * (1 + _COMPARED_WITH)

    def tick(self, *some: Suggestion) -> "Review":
        return self._with(some, ticked=True)

    def untick(self, *some: Suggestion) -> "Review":
        return self._with(some, ticked=False)

    def _with(self, some: tuple[Suggestion, ...], ticked: bool) -> "Review":
        ids = {suggestion.memory.id for suggestion in some}
        each = (replace(s, ticked=ticked) if s.memory.id in ids else s for s in self.suggestions)
        return replace(self, suggestions=tuple(each))


class Reviewer:
    def __init__(self, memory: UserMemory) -> None:
        self._memory, self._memories = memory, memory.memories
        self._judgements = Judgements(memory.store, memory.owner)

    def so_far(self) -> Review:
        """From what has been judged. It asks no model."""
        holding, judged = self._holding(), self._judgements.all()
        found: dict[str, Suggestion] = {}
        for suggestion in sorted(_suggestions(holding, judged), key=lambda s: not s.ticked):
            found.setdefault(suggestion.memory.id, suggestion)
        in_order = sorted(found.values(), key=lambda s: (s.kind, s.memory.updated_at))
        return Review(tuple(in_order), unreviewed=len(holding.keys() - judged.keys()))

    def judge(self, model: BaseChatModel, may_go_on: Callable[[], bool]) -> None:
        """Judge the memories that are new. Each result is stored, so stopping loses no work."""
        self._memory.finish_erasing()
        snapshot, judged = self._memories.index.searchable(), self._judgements.all()
        new = [m for m in snapshot.entries if not m.expired and wording_of(m) not in judged]
        neighbours = Neighbours.of(snapshot)
        for done, memory in enumerate(sorted(new, key=lambda memory: memory.updated_at)):
            progress.reporter()(f"Reviewing {len(new):,} memories", done / len(new))
            if not may_go_on():
                return
            near = neighbours.nearest(memory, _COMPARED_WITH, _NEAR)
            if self._unchanged([memory]):  # what was forgotten meanwhile must not reach a model
                judgement = _judgement(model, memory, self._unchanged(near), judged, neighbours)
                judged[judgement.wording] = judgement
                self._keep(memory, judgement)
        if new:
            progress.reporter()(f"Reviewing {len(new):,} memories", 1)

    def apply(self, review: Review) -> list[Memory]:
        """End what is ticked, unless it has changed since. The rest is not suggested again."""
        id, ended = secrets.token_hex(8), []
        with self._memory.no_erasure_running():
            shown = [memory for suggestion in review.suggestions for memory in suggestion.memories]
            holding = {memory.id for memory in self._unchanged(shown)}
            every = list(_suggestions(self._holding(), self._judgements.all()))
            for suggestion in review.suggestions:
                if not holding.issuperset(memory.id for memory in suggestion.memories):
                    continue
                if suggestion.ticked:
                    is_repeat = suggestion.kind == "duplicate"
                    source = Source("duplicate" if is_repeat else "review", message=id)
                    ended.append(self._memories.end(suggestion.memory.id, source=source))
                else:
                    for same in (one for one in every if one.memory == suggestion.memory):
                        self._decline(same)
        return ended

    def last_applied(self) -> list[Memory]:
        """The memories that the latest review ended, and that have not changed since."""
        everything = self._memories.index.cache.snapshot().entries
        ended = [m for m in everything if m.ended and m.source.kind in ("review", "duplicate")]
        ended.sort(key=lambda memory: memory.updated_at, reverse=True)
        return [memory for memory in ended if memory.source.message == ended[0].source.message]

    def undo(self) -> list[Memory]:
        back = []
        for memory in self.last_applied():
            with suppress(ConflictError, NotFoundError):  # another tab was quicker
                back.append(self._memories.undo(memory.id, str(memory.source.message)))
        return list(filter(None, back))

    def _holding(self) -> dict[str, Memory]:
        everything = self._memories.index.cache.snapshot().entries
        return {wording_of(memory): memory for memory in everything if not memory.expired}

    def _unchanged(self, some: list[Memory]) -> list[Memory]:
        stored = {m.id: m for m in self._memories.get_many(memory.id for memory in some)}
        return [memory for memory in some if stored.get(memory.id) == memory]

    def _keep(self, memory: Memory, judgement: Judgement) -> None:
        with self._memory.no_erasure_running():
            if self._unchanged([memory]):
                self._judgements.put(memory, judgement)

    def _decline(self, suggestion: Suggestion) -> None:
        for one, other in zip(suggestion.memories, suggestion.memories[::-1], strict=True):
            if judgement := self._judgements.get(one):
                verdicts = judgement.verdicts | {wording_of(other): "BOTH"}
                day = judgement.last_day if suggestion.newer else None
                self._judgements.put(one, Judgement(judgement.wording, day, verdicts))


def _judgement(
    model: BaseChatModel,
    memory: Memory,
    near: list[Memory],
    judged: dict[str, Judgement],
    neighbours: Neighbours,
) -> Judgement:
    ours, verdicts = wording_of(memory), dict[str, str]()
    for other in near:
        if ours not in judged.get(wording_of(other), Judgement("")).verdicts:
            older, newer = _in_order(memory, other)
            verdict = compared(model, older.fact, newer.fact)
            # Shown any news, a small model tends to say CHANGED. It is about one thing at most.
            if verdict == "CHANGED" and neighbours.nearest_older(newer, _VERY_NEAR) != older:
                verdict += "?"
            verdicts[wording_of(other)] = verdict
    day = None if memory.expires else _last_day(memory, ask(model, "plan", memory.fact))
    return Judgement(ours, day.isoformat() if day else None, verdicts)


def _last_day(memory: Memory, answer: str) -> date | None:
    """The model reads "3 May" out of any language. Code works out which 3 May is meant."""
    is_plan, _, when = answer.strip(".").lower().partition(", ")
    saved = clock.local_day(memory.updated_at)
    if is_plan != "yes" or when == "soon":
        return saved + _SOON if is_plan == "yes" else None
    try:
        day = parser.parse(when, default=datetime(saved.year, 12, 31, tzinfo=UTC)).date()
    except (ValueError, OverflowError):
        return None
    if when[:1].isdigit() and not re.search(rf"(?<![\d:])0?{day.day}(?![\d:])", memory.fact):
        return None  # the model has made the day up
    if when[-4:].isdigit() and when[-4:] in memory.fact:
        return day if day >= saved else None  # it was past already when it was told
    day += relativedelta(year=saved.year)
    return day if day >= saved else day + relativedelta(years=1)


def _suggestions(holding: dict[str, Memory], judged: dict[str, Judgement]) -> Iterator[Suggestion]:
    for wording, memory in holding.items():
        judgement = judged.get(wording, Judgement(wording))
        day = None if memory.expires else judgement.last_day
        if day and has_passed(date.fromisoformat(day)):
            yield Suggestion("passed", memory, None, not _is_vouched_for(memory))
        for other, verdict in judgement.verdicts.items():
            if other in holding and not verdict.startswith("BOTH"):
                older, newer = _in_order(memory, holding[other])
                is_sure = not (verdict.endswith("?") or _is_vouched_for(older))
                if verdict.startswith("SAME"):
                    lasts_as_long = newer.expires in (None, older.expires)
                    yield Suggestion("duplicate", older, newer, is_sure and lasts_as_long)
                else:  # of two that came in together, we cannot tell which is the newer
                    apart = newer.updated_at - older.updated_at > timedelta(seconds=1)
                    yield Suggestion("outdated", older, newer, is_sure and apart)


def _is_vouched_for(memory: Memory) -> bool:
    """Whether the person has pinned it, moved it, said it again or brought it back."""
    is_revived = memory.updated_at != new_wordings(memory)[-1].at
    return bool(memory.pinned or memory.moved_to or memory.repeats or is_revived)


def _in_order(*pair: Memory) -> list[Memory]:
    return sorted(pair, key=lambda memory: (new_wordings(memory)[-1].at, memory.id))
