"""The question before forgetting. Nothing is forgotten on a model's word alone.

An open question is a call of `forget_memory`, with no result, in a chat's last message. The chat's
record says what it asked about. So it needs no checkpoint, and survives a restart and an export.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Call
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, fingerprint

_SUBJECT = "*"


@dataclass(frozen=True)
class Question:
    """That of one call, which names a memory or else describes a subject."""

    call: str
    memory: Memory | None = None
    plan: ForgetPlan | None = None
    """For a subject. Planning is slow, so for a memory it waits until the answer is yes."""
    is_settled: bool = False
    """True if it has been asked, and what it asked about has gone since."""

    @classmethod
    def about(
        cls, fact: str, call: str, eraser: Eraser, chat: Chat, known: Sequence[Memories]
    ) -> "Question":
        """When the call runs again for its answer, it means what it meant when it asked."""
        calls = [made for message in chat.last_turn().values() for made in message.calls]
        asked = record.pending_forget.get(call) if (record := chat.find()) else None
        meant = asked or _named_by(fact, calls, known) or _SUBJECT
        if meant == _SUBJECT:
            question = cls(call, plan=_plan(eraser, [], [fact]))
        else:
            question = cls(call, next(iter(eraser.everywhere.memories([meant])), None))
        if not question.found_anything:
            return cls(call, is_settled=bool(asked))
        if record and not asked:
            with chat.index.lock():  # the calls of one message run at the same time
                record, ids = chat.record(), {made.id for made in calls}
                beside = {id: what for id, what in record.pending_forget.items() if id in ids}
                chat.write(replace(record, pending_forget=beside | {call: meant}))
        return question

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
    asked = chat.record().pending_forget
    waiting = (
        [call for last in chat.messages(last=1)[-1:] for call in last.waiting] if asked else []
    )
    if not waiting:
        return None
    named = eraser.everywhere.memories(asked[call.id] for call in waiting if call.id in asked)
    subjects = [call.fact for call in waiting if asked.get(call.id) == _SUBJECT]
    return _plan(eraser, [memory.id for memory in named], subjects)


def _named_by(fact: str, beside: Sequence[Call], known: Sequence[Memories]) -> str | None:
    """The id of the memory with that id or text, or that a call `beside` is giving that text."""
    saves = (c for c in beside if c.name == "save_memory" and not c.result)
    same = (c for c in saves if fingerprint(c.fact) == fingerprint(fact))
    with suppress(InputError):  # then the tool's result tells the model what is wrong
        wanted = [*(str(c.args["replaces"]) for c in same if c.args.get("replaces")), fact]
        found = (memories.find(text) for text in wanted for memories in known)
        return next((memory.id for memory in found if memory), None)
    return None


def _plan(eraser: Eraser, ids: list[str], subjects: list[str]) -> ForgetPlan | None:
    """None if the request itself is all that mentions them."""
    with suppress(InputError):
        plan = eraser.plan(ids, subjects) if ids or subjects else None
        if plan and (plan.facts or any(mention.reason == "words" for mention in plan.mentions)):
            return plan
    return None
