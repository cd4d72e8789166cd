"""What forgetting would remove, for a person to look over and change."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from memory_tools.memories.memory import Memory

Reason = Literal["source", "words", "near"]


@dataclass(frozen=True)
class Mention:
    """A sentence of a chat, or its title."""

    id: str
    text: str
    thread: str
    thread_title: str
    role: Literal["user", "assistant", "title"]
    reason: Reason
    """It stated the fact or asked to forget it; has its distinctive words; or is only near it."""
    memories: tuple[str, ...]
    """The ids of the memories that it mentions."""
    ticked: bool
    """Whether it will be cut."""


@dataclass(frozen=True)
class ForgetPlan:
    memories: tuple[Memory, ...]
    mentions: tuple[Mention, ...] = ()
    related: tuple[Memory, ...] = ()
    """Other memories with the same distinctive words. They stay."""

    def tick(self, *mentions: Mention) -> "ForgetPlan":
        """A plan that also cuts these."""
        return self._with(mentions, ticked=True)

    def untick(self, *parts: Mention | Memory) -> "ForgetPlan":
        """A plan that keeps these. A memory that is kept keeps its mentions too."""
        kept = {part.id for part in parts if isinstance(part, Memory)}
        plan = self._with([part for part in parts if isinstance(part, Mention)], ticked=False)
        return replace(
            plan,
            memories=tuple(memory for memory in plan.memories if memory.id not in kept),
            mentions=tuple(m for m in plan.mentions if not kept.issuperset(m.memories)),
        )

    def _with(self, mentions: Iterable[Mention], ticked: bool) -> "ForgetPlan":
        ids = {mention.id for mention in mentions}
        changed = (replace(m, ticked=ticked) if m.id in ids else m for m in self.mentions)
        return replace(self, mentions=tuple(changed))
