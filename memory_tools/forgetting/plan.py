"""What forgetting would remove, for a person to look over and change."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from memory_tools.chats.message import Message
from memory_tools.memories.memory import Memory

Reason = Literal["source", "words", "near"]

_WHY: dict[Reason, str] = {
    "source": "states it or asks to forget it",
    "words": "gives it away",
    "near": "may be about it",
}


@dataclass(frozen=True)
class Mention:
    """A sentence of a chat, a file or the standing instructions; a title; or a whole file."""

    id: str
    text: str
    thread: str
    thread_title: str
    role: Literal["user", "assistant", "file", "title", "instructions"]
    reason: Reason
    """It stated the fact or asked to forget it; gives it away; or is only doubtful."""
    memories: tuple[str, ...]
    """The ids of the memories that it mentions. None, if it was asked for in its own right."""
    ticked: bool
    """Whether it will be cut."""
    fact: str = ""
    """The wording or the description that it was found by."""

    @property
    def why(self) -> str:
        return f"{_WHY[self.reason]}: “{self.fact}”" if self.fact else _WHY[self.reason]


@dataclass(frozen=True)
class Wordings:
    """Some of what a memory says or once said. They go, and the memory keeps the rest."""

    id: str
    """The memory's."""
    facts: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    memories: tuple[Memory, ...] = ()
    descriptions: tuple[str, ...] = ()
    message: Message | None = None


@dataclass(frozen=True)
class ForgetPlan:
    memories: tuple[Memory, ...]
    mentions: tuple[Mention, ...] = ()
    related: tuple[Memory, ...] = ()
    """Other memories with the same rare words. They stay unless they are ticked."""
    wordings: tuple[Wordings, ...] = ()
    doubtful: tuple[Memory, ...] = ()
    """The memories that a description may mean. They stay unless they are ticked."""
    found: tuple[Mention, ...] = field(default=(), compare=False, repr=False)
    """Every mention as it was planned, those of the doubtful memories too."""
    request: Request = field(default=Request(), compare=False, repr=False)

    @property
    def ids(self) -> set[str]:
        """Those of the memories that go, in whole or in part."""
        return {*(memory.id for memory in self.memories), *(some.id for some in self.wordings)}

    @property
    def facts(self) -> list[str]:
        """What those memories say now, and the wordings that go alone."""
        alone = (fact for some in self.wordings for fact in some.facts)
        return [*(memory.fact for memory in self.memories), *alone]

    @property
    def found_anything(self) -> bool:
        return bool(self.ids or self.mentions or self.doubtful)

    @property
    def erases_anything(self) -> bool:
        return bool(self.memories or self.wordings or any(m.ticked for m in self.mentions))

    def tick(self, *parts: Mention | Memory) -> "ForgetPlan":
        """A plan that also removes these. A memory brings its mentions along."""
        ids = {part.id for part in parts}
        mentions = {mention.id: mention for mention in self._with(ids, ticked=True)}
        for brought in (m for m in self.found if not ids.isdisjoint(m.memories)):
            if brought.id not in mentions or brought.ticked > mentions[brought.id].ticked:
                mentions[brought.id] = brought
        return replace(
            self,
            memories=(*self.memories, *(m for m in (*self.doubtful, *self.related) if m.id in ids)),
            related=tuple(m for m in self.related if m.id not in ids),
            doubtful=tuple(m for m in self.doubtful if m.id not in ids),
            mentions=tuple(mentions.values()),
        )

    def untick(self, *parts: Mention | Memory | Wordings) -> "ForgetPlan":
        """A plan that keeps these. A memory that is kept keeps its mentions too."""
        ids = {part.id for part in parts}
        memories = tuple(memory for memory in self.memories if memory.id not in ids)
        wordings = tuple(some for some in self.wordings if some.id not in ids)
        plan = replace(self, memories=memories, wordings=wordings)
        return replace(plan, mentions=plan.among(self._with(ids, ticked=False)))

    def among(self, mentions: Iterable[Mention]) -> tuple[Mention, ...]:
        """Those of these that are about something that this plan removes."""
        going = self.ids
        return tuple(m for m in mentions if not m.memories or not going.isdisjoint(m.memories))

    def _with(self, ids: set[str], ticked: bool) -> tuple[Mention, ...]:
        return tuple(replace(m, ticked=ticked) if m.id in ids else m for m in self.mentions)
