"""Any LangGraph checkpointer, read and compacted without an agent, so without loading a model."""

from collections.abc import Callable, Collection
from typing import Any, cast

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph import add_messages

from memory_tools.store import scrubbing
from memory_tools.store.store import storage_errors

_COPIES = ("__", "structured_response")
"""The channels that repeat a message: a paused tool call's arguments, and the last answer."""


class Checkpoints:
    def __init__(self, saver: BaseCheckpointSaver[Any], label: str = "the checkpointer") -> None:
        self.saver = saver
        self.label = label

    def read(self, thread: str) -> list[AnyMessage]:
        """The messages of the thread's latest state."""
        with storage_errors(self.label):
            latest = self.saver.get_tuple(_config(thread))
            return _messages_of(latest) if latest else []

    def compact(self, thread: str, change: Callable[[list[AnyMessage]], list[AnyMessage]]) -> bool:
        """Keep only the latest state, with its messages changed. False if there is none.

        Left alone, a checkpointer keeps every past state: it grows with the square of the turns,
        and holds text that was erased from the latest.
        """
        with storage_errors(self.label):
            latest = self.saver.get_tuple(_config(thread))
            if latest is None:
                return False
            state = latest.checkpoint.copy()
            values = {k: v for k, v in state["channel_values"].items() if not k.startswith(_COPIES)}
            state["channel_values"] = values | {"messages": change(_messages_of(latest))}
            self.saver.delete_thread(thread)
            self.saver.put(_config(thread), state, latest.metadata, state["channel_versions"])
        return True

    def delete(self, thread: str) -> None:
        with storage_errors(self.label):
            self.saver.delete_thread(thread)

    def scrub(self, erased: Collection[str] | None = None, wait: float = 3) -> None:
        """Clear deleted text out of the files."""
        with storage_errors(self.label):
            scrubbing.scrub(self.saver, erased, wait)


def _messages_of(saved: CheckpointTuple) -> list[AnyMessage]:
    messages = saved.checkpoint["channel_values"].get("messages", [])
    # If one of several tool calls paused or failed, the others' results wait here.
    for _task, channel, value in saved.pending_writes or []:
        if channel == "messages":
            messages = add_messages(messages, value)
    return cast(list[AnyMessage], messages)


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
