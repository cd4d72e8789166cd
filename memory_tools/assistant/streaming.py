"""Runs the agent once on a chat, and turns LangGraph's stream into our events."""

from concurrent.futures import Future
from typing import Any

from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from memory_tools.agent import Agent
from memory_tools.assistant.events import MemorySaved, TextAdded, TextReset
from memory_tools.assistant.turn import Emit
from memory_tools.base.errors import ModelError, SettingsError
from memory_tools.chats.messages import outcome_of
from memory_tools.context import Context
from memory_tools.memories.memories import Memories
from memory_tools.models.calls import NEW_ATTEMPT, STOPPING, Stopped
from memory_tools.models.responses import visible
from memory_tools.run import OUR_THREAD, OUR_TURN, OurTurn


def run_agent(
    agent: Agent,
    messages: list[AnyMessage],
    turn: OurTurn,
    owner: Context,
    emit: Emit,
    stopping: Future[bool],
) -> str:
    """Add `messages` to those in the chat's checkpoint, and answer the last.

    Returns what the model had written of its last message, if it was stopped in it.
    """
    chat, memories = turn.chat, turn.eraser.memories
    config: RunnableConfig = {
        "configurable": {
            "thread_id": chat.checkpoint,
            OUR_THREAD: chat.id,
            OUR_TURN: turn,
            STOPPING: stopping,
        },
        "callbacks": [_StopWhenAsked(stopping)],
    }
    stream: Any = agent.stream(
        {"messages": messages},
        config,
        context=owner,
        stream_mode=["messages", "updates", "custom"],
        durability="exit",  # one checkpoint is enough, since each step goes into the store
    )
    text, paused = _Text(emit), False
    try:
        for mode, data in stream:
            if mode == "custom" and data == NEW_ATTEMPT:
                text.begin()
            elif mode == "messages":
                _report(data[0], data[1]["langgraph_node"], text, memories, emit)
            elif mode == "updates" and "model" in data:
                text.finish(str(data["model"]["messages"][-1].text))
            elif mode == "updates" and "__interrupt__" in data:
                paused = True
    except Stopped:
        return text.unfinished
    except ModelCallLimitExceededError as error:
        raise ModelError(
            f"The chat model used its {error.run_count} calls for this turn without "
            "answering. Retry, or rephrase the message."
        ) from error
    if paused and not chat.record().pending_forget:
        raise SettingsError(
            "A tool or middleware called interrupt(), which Assistant cannot resume. Remove it, or "
            "mount MemoryMiddleware on an agent of your own."
        )
    return ""


def _report(message: AnyMessage, node: str, text: "_Text", memories: Memories, emit: Emit) -> None:
    if isinstance(message, AIMessage) and node == "model":  # a tool may call a model of its own
        text.add(str(message.text))
    elif isinstance(message, ToolMessage) and (saved := outcome_of(message).get("saved")):
        for memory in memories.get_many([saved]):
            emit(MemorySaved(memory))


class _Text:
    """The reply so far. Each model call that says something adds a paragraph."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._finished = self._raw = self.unfinished = ""

    def begin(self) -> None:
        self._raw = ""
        self._show("")

    def add(self, piece: str) -> None:
        self._raw += piece
        self._show(visible(self._raw))

    def finish(self, checked: str) -> None:
        """What is kept may differ from what came, as when it is marked as cut short."""
        self._show(checked)
        self._finished, self._raw, self.unfinished = self._with(checked), "", ""

    def _show(self, text: str) -> None:
        before, self.unfinished = self._with(self.unfinished), text
        if not (now := self._with(text)).startswith(before):
            self._emit(TextReset(kept=(before := self._finished)))
        if now != before:
            self._emit(TextAdded(now[len(before) :]))

    def _with(self, text: str) -> str:
        return "\n\n".join(filter(None, [self._finished, text]))


class _StopWhenAsked(BaseCallbackHandler):
    def __init__(self, stopping: Future[bool]) -> None:
        self._stopping = stopping

    def on_llm_new_token(self, *_: Any, **__: Any) -> None:
        if self._stopping.done():
            raise Stopped

    on_chat_model_start = on_llm_new_token
