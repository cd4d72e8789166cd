"""What replacing a message or a reply means for the memories that it saved."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from memory_tools.base.errors import NotFoundError
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Stored
from memory_tools.memories.editing import EditableMemories
from memory_tools.memories.memory import Memory, expiry
from memory_tools.memories.revisions import (
    without_message,
)


def clear_away(chat: Chat, memories: EditableMemories) -> None:
    """Delete a draft that came to nothing, or what a draft has replaced, and what it taught."""
    record = chat.record()
    hidden, turn = chat.hidden(), chat.shown_turn()
    asked = turn[0].id if turn else ""
    if hidden and hidden[0].role == "user":
        memories.withdraw(hidden[0].id, None if record.has_draft else record.undo, asked)
    elif record.has_draft:  # another reply to the same message
        memories.withdraw(asked, _saves_in(hidden).keys() - _saves_in(turn).keys())
    for id, outcome in _saves_in(hidden).items() if record.has_draft else ():
        if was := outcome.get("was"):
            with suppress(NotFoundError):
                memories.revise(id, partial(_with_settings, *was))
    chat.delete_hidden()


def _saves_in(messages: Sequence[Stored]) -> dict[str, dict[str, Any]]:
    """By the memory's id, the outcome of the first save that changed it."""
    outcomes = [call.outcome for message in messages for call in message.calls]
    return {outcome["saved"]: outcome for outcome in reversed(outcomes) if "saved" in outcome}


def as_seen(going: Sequence[str], memories: Iterable[Memory]) -> list[Memory]:
    """While a message is being edited, the model does not see what is `going` with it."""
    seen = (without_message(m, str(m.source.message)) if m.id in going else m for m in memories)
    return list(filter(None, seen))


def _with_settings(pinned: bool, expires: str | None, memory: Memory) -> Memory:
    return replace(memory, pinned=pinned, expires=expiry(expires))
