"""The question before forgetting. Nothing is forgotten on a model's word alone.

An open question is a call of `forget_memory`, with no result, in a chat's last message. So it needs
no checkpoint and no record of its own, and survives a restart, an export and an upgrade.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Call
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, fingerprint


@dataclass(frozen=True)
class Question:
    """That of one call, which names a memory or else describes a subject."""

    call: str
    memory: Memory | None = None
    plan: ForgetPlan | None = None
    """For a subject. Planning is slow, so for a memory it waits until the answer is yes."""
    is_settled: bool = False
    """True if an erasure has removed it since the call was made."""

    @classmethod
    def about(cls, fact: str, call: str, eraser: Eraser, chat: Chat) -> "Question":
        calls = [made for message in chat.last_turn().values() for made in message.calls]
        if memory := named_by(fact, calls, eraser.memories):
            return cls(call, memory)
        if plan := _plan(eraser, [], [fact]):
            return cls(call, plan=plan)
        return cls(call, is_settled=any(c.id == call and c.is_erased for c in calls))

    @property
    def found_anything(self) -> bool:
        return bool(self.memory or self.plan)

    @property
    def ids(self) -> list[str]:
        return [self.memory.id] if self.memory else []

    @property
    def subject(self) -> str | None:
        return self.plan.request.descriptions[0] if self.plan else None

    def for_the_user(self) -> dict[str, Any]:
        if self.memory:
            return {"call": self.call, "memory": self.memory.id, "fact": self.memory.fact}
        assert self.plan
        sentences = [mention.text for mention in self.plan.mentions if mention.ticked]
        listed = {"facts": self.plan.facts, "sentences": sentences}
        return {"call": self.call, "memory": None, "fact": self.subject, **listed}


def open_plan(eraser: Eraser, chat: Chat) -> ForgetPlan | None:
    """One plan for all the calls that wait in a chat."""
    for last in chat.messages(last=1)[-1:]:
        named = {c.fact: named_by(c.fact, last.calls, eraser.memories) for c in last.waiting}
        ids = [memory.id for memory in named.values() if memory]
        return _plan(eraser, ids, [fact for fact, memory in named.items() if not memory])
    return None


def named_by(fact: str, beside: Sequence[Call], memories: Memories) -> Memory | None:
    """The memory with that id or text, or that a call `beside` this one is giving that text."""
    saves = (c for c in beside if c.name == "save_memory" and not c.result)
    same = (c for c in saves if fingerprint(c.fact) == fingerprint(fact))
    with suppress(InputError):  # then the tool's result tells the model what is wrong
        wanted = [*(str(c.args["replaces"]) for c in same if c.args.get("replaces")), fact]
        return next(filter(None, map(memories.find, wanted)), None)
    return None


def _plan(eraser: Eraser, ids: list[str], subjects: list[str]) -> ForgetPlan | None:
    """None if the request itself is all that mentions them."""
    with suppress(InputError):
        plan = eraser.plan(ids, subjects) if ids or subjects else None
        if plan and (plan.facts or any(mention.reason == "words" for mention in plan.mentions)):
            return plan
    return None
