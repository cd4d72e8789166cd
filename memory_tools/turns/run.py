"""Runs the agent once on a thread, and turns LangGraph's stream into our events."""

import threading
from contextlib import suppress
from typing import Any

from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from memory_tools.agent import MODEL_CALLS_PER_TURN, Agent
from memory_tools.base.errors import ModelError
from memory_tools.chats.records import ThreadRecord
from memory_tools.context import Context
from memory_tools.memories.records import MemoryRecords
from memory_tools.middleware import NEW_ATTEMPT
from memory_tools.turns.events import MemorySaved, TextAdded, TextReset
from memory_tools.turns.turn import Emit


def run_agent(
    agent: Agent,
    thread: ThreadRecord,
    owner: Context,
    memories: MemoryRecords,
    emit: Emit,
    stopping: threading.Event,
) -> tuple[list[AnyMessage], dict[str, str]]:
    """Answer the messages already in the thread.

    Returns the thread after the last whole step, and the forget calls that wait for a yes.
    """
    config: RunnableConfig = {
        "configurable": {"thread_id": thread.checkpoint, "public_thread_id": thread.id},
        "callbacks": [_StopWhenAsked(stopping)],
    }
    # One checkpoint when the run ends is enough, since the user's message is stored already.
    stream: Any = agent.stream(
        {"messages": []},
        config,
        context=owner,
        stream_mode=["messages", "updates", "values", "custom"],
        durability="exit",
    )
    text, waiting = _Text(emit), {}
    messages: list[AnyMessage] = []
    try:
        with suppress(_Stopped):
            for mode, data in stream:
                if mode == "custom" and data == NEW_ATTEMPT:
                    text.drop_unfinished()
                elif mode == "values":
                    messages = data.get("messages", messages)
                elif mode == "messages":
                    _report(data[0], text, memories, emit)
                elif mode == "updates" and "model" in data:
                    text.finish_paragraph()
                elif mode == "updates":
                    for pause in data.get("__interrupt__", ()):
                        waiting[pause.value["call"]] = pause.value["memory"]
    except ModelCallLimitExceededError as error:
        raise ModelError(
            f"The chat model used its {MODEL_CALLS_PER_TURN} calls for this turn without "
            "answering. Retry, or rephrase the message."
        ) from error
    return messages, waiting


def _report(message: AnyMessage, text: "_Text", memories: MemoryRecords, emit: Emit) -> None:
    if isinstance(message, AIMessage):
        text.add(str(message.text))
    elif isinstance(message, ToolMessage) and "saved" in (message.artifact or {}):
        for memory in memories.get_many([message.artifact["saved"]]):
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
