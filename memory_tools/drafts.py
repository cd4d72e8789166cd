"""What replacing a message or a reply means for the memories that it saved."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from memory_tools.base.errors import NotFoundError, UncleanError
from memory_tools.chats.chat import Chat
from memory_tools.memories.editing import EditableMemories
from memory_tools.memories.memory import Memory, expiry
from memory_tools.memories.revisions import without_message
from memory_tools.store.store import Store


def clear_away(store: Store, chat: Chat, memories: EditableMemories) -> None:
    """Delete a draft that came to nothing, or what a draft has replaced, and what it taught."""
    record, hidden = chat.record(), chat.hidden()
    asked = next(iter(chat.last_turn().values()), None)  # it is the draft's, if that is an edit
    if asked and record.has_draft:
        memories.withdraw_since(asked.id, datetime.fromisoformat(record.before_draft["at"]))
        for outcome in reversed([call.outcome for message in hidden for call in message.calls]):
            if "was" in outcome:
                with suppress(NotFoundError):
                    memories.revise(outcome["saved"], partial(_with_settings, *outcome["was"]))
    elif asked and hidden:
        memories.withdraw(hidden[0].id, record.undo, heir=asked.id)
    # Forgetting could no longer find these words, so they must leave the files now.
    with suppress(UncleanError), store.scrubbed_after([text for m in hidden for text in m.texts]):
        if store.checkpoints:
            store.checkpoints.delete(chat.checkpoint)
        chat.delete_hidden()


def as_seen(going: Sequence[str], memories: Iterable[Memory]) -> list[Memory]:
    """While a message is being edited, the model does not see what is `going` with it."""
    seen = (without_message(m, str(m.source.message)) if m.id in going else m for m in memories)
    return list(filter(None, seen))


def _with_settings(pinned: bool, expires: str | None, memory: Memory) -> Memory:
    return replace(memory, pinned=pinned, expires=expiry(expires))
