"""Runs the agent once on a chat, and turns LangGraph's stream into our events."""

import threading
from contextlib import suppress
from typing import Any

from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from memory_tools.agent import Agent
from memory_tools.base.errors import ModelError, SettingsError
from memory_tools.chats.messages import outcome_of
from memory_tools.context import Context
from memory_tools.memories.memories import Memories
from memory_tools.models.calls import NEW_ATTEMPT
from memory_tools.run import OUR_THREAD, OUR_TURN, OurTurn
from memory_tools.turns.events import MemorySaved, TextAdded, TextReset
from memory_tools.turns.turn import Emit


def run_agent(
    agent: Agent,
    messages: list[AnyMessage],
    turn: OurTurn,
    owner: Context,
    emit: Emit,
    stopping: threading.Event,
) -> None:
    """Add `messages` to those in the chat's checkpoint, and answer the last."""
    chat, memories = turn.chat, turn.eraser.memories
    config: RunnableConfig = {
        "configurable": {"thread_id": chat.checkpoint, OUR_THREAD: chat.id, OUR_TURN: turn},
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
        with suppress(_Stopped):
            for mode, data in stream:
                if mode == "custom" and data == NEW_ATTEMPT:
                    text.drop_unfinished()
                elif mode == "messages":
                    _report(data[0], data[1]["langgraph_node"], text, memories, emit)
                elif mode == "updates" and "model" in data:
                    text.finish_paragraph()
                elif mode == "updates" and "__interrupt__" in data:
                    paused = True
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
        self._finished = self._unfinished = ""

    def add(self, text: str) -> None:
        if text:
            text = f"\n\n{text}" if self._finished and not self._unfinished else text
            self._unfinished += text
            self._emit(TextAdded(text))

    def finish_paragraph(self) -> None:
        self._finished, self._unfinished = self._finished + self._unfinished, ""

    def drop_unfinished(self) -> None:
        if self._unfinished:
            self._unfinished = ""
            self._emit(TextReset(kept=self._finished))


class _Stopped(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failure and retries."""


class _StopWhenAsked(BaseCallbackHandler):
    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping

    def on_llm_new_token(self, *_: Any, **__: Any) -> None:
        if self._stopping.is_set():
            raise _Stopped

    on_chat_model_start = on_llm_new_token
