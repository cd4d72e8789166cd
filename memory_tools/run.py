"""What an agent's run tells us: its store, its user and its chat. The model has no say in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage
from langgraph.config import get_config

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.errors import SettingsError
from memory_tools.chats.chat import Chat
from memory_tools.chats.hosted import as_cut, state_update
from memory_tools.chats.messages import result, sent_at, turn_start
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.window import MOST_RECENT, with_dates
from memory_tools.context import Context, owner_of
from memory_tools.forgetting.eraser import Eraser
from memory_tools.memories.briefing import Briefing, Worded, worded
from memory_tools.memories.memory import Memory, Source
from memory_tools.store.store import Store

OUR_THREAD, OUR_TURN = "public_thread_id", "__turn"
"""In the config of our own assistant's runs: the chat's id, and an `OurTurn`.

Their `thread_id` is a private one.
"""


@dataclass
class OurTurn:
    """Our assistant locks the chat and keeps erasures off, so what a turn has read stays true."""

    chat: Chat
    eraser: Eraser
    chosen: list[Memory] = field(default_factory=list)
    given: Worded | None = None


def reach(runtime: Any) -> tuple[Store, Context]:
    """The store and the user, from a tool's or a middleware's runtime."""
    if runtime.store is None:
        raise SettingsError("Memory needs a store. Pass store=... to create_agent.")
    store = Store.of(runtime.store)
    return store, owner_of(runtime.context)


def source_of(messages: Sequence[AnyMessage]) -> Source:
    """The message that the model is answering."""
    ids = get_config().get("configurable", {})
    thread = ids.get(OUR_THREAD, ids.get("thread_id"))
    message = messages[turn_start(messages)].id if messages else None
    return Source("chat", None if thread is None else str(thread), message)


class Run:
    """One user's data, as a step of `MemoryMiddleware` needs it."""

    def __init__(self, runtime: Any, messages: Sequence[AnyMessage]) -> None:
        source = source_of(messages)
        self._ours: OurTurn | None = get_config().get("configurable", {}).get(OUR_TURN)
        self.hosted = self._ours is None
        """False in our own assistant."""
        if self._ours:
            self.eraser, self.chat = self._ours.eraser, self._ours.chat
        else:
            self.eraser = Eraser(*reach(runtime))
            self.chat = self.eraser.threads.chat(source.thread or source.message or "empty")
        self.memories = self.eraser.memories
        # With no thread, the caller brings the history each time, so each turn is its own chat.
        self._messages = messages if source.thread else messages[turn_start(messages) :]

    def record(self) -> None:
        """Add the messages so far to the chat's transcript."""
        self.chat.catch_up(self._messages, hosted=self.hosted)

    def keep(self, chosen: list[Memory]) -> None:
        if self._ours:
            self._ours.chosen, self._ours.given = chosen, None

    def worded(self, briefing: Briefing) -> Worded:
        if not (ours := self._ours):  # between a host's steps, something may have been forgotten
            return worded(self.memories, briefing)
        ours.given = ours.given or worded(self.memories, briefing, ours.chosen)
        return ours.given

    def cuts(self) -> dict[str, Any]:
        """An update that cuts erased text from a host's state, which its other middleware reads."""
        return state_update(self.chat, self._messages) if self.hosted else {}

    def go_off_record(self, call: ToolCall) -> ToolMessage:
        """Hide this turn and the rest of the chat from other chats, and answer the call."""
        if not self.chat.record().off_record_since:
            self.chat.update(off_record_since=sent_at(self.chat.last_turn()[0]).isoformat())
        return result(call, prompts.OFF_RECORD, off_record=True)

    def as_read(self, messages: Sequence[AnyMessage], record: ThreadRecord) -> list[AnyMessage]:
        """The messages as the model is to read them: with erased text cut, and old ones dated."""
        sent = {}
        if self.hosted and clock.local_day(record.created_at) < clock.today():
            sent = {m.id: sent_at(m) for m in self.chat.messages(last=MOST_RECENT)}
        return with_dates(as_cut(self.chat, record, messages) if record.edited else messages, sent)
