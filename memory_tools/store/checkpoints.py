"""Any LangGraph checkpointer, read and compacted without an agent, so without loading a model."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, cast

from langchain_core.messages import AnyMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph import add_messages

from memory_tools.store import scrubbing
from memory_tools.store.store import storage_errors

State = dict[str, Any]

_COPIES = ("__", "structured_response")
"""The channels that repeat a message: a paused tool call's arguments, and the last answer."""


class Checkpoints:
    def __init__(self, saver: BaseCheckpointSaver[Any], label: str = "the checkpointer") -> None:
        self.saver = saver
        self.label = label

    def read(self, thread: str) -> list[AnyMessage]:
        """The messages of the thread's latest state."""
        with storage_errors(self.label):
            latest = self.saver.get_tuple(config_of(thread))
            return _messages_of(latest) if latest else []

    def compact(self, thread: str, change: Callable[[State], State]) -> bool:
        """Keep only the latest state, with what `change` returns in it. False if there is none.

        Left alone, a checkpointer keeps every past state: it grows with the square of the turns,
        and holds text that was erased from the latest.
        """
        with storage_errors(self.label):
            latest = self.saver.get_tuple(config_of(thread))
            if latest is None:
                return False
            state = latest.checkpoint.copy()
            values = state["channel_values"] | {"messages": _messages_of(latest)}
            values |= change(values)
            state["channel_values"] = {k: v for k, v in values.items() if not k.startswith(_COPIES)}
            self.saver.delete_thread(thread)
            self.saver.put(config_of(thread), state, latest.metadata, state["channel_versions"])
        return True

    def has(self, thread: str, checkpoint: str | None) -> bool:
        """That checkpoint of the thread or, with None, any."""
        config = config_of(thread)
        config["configurable"] |= {"checkpoint_id": checkpoint} if checkpoint else {}
        with storage_errors(self.label):
            return self.saver.get_tuple(config) is not None

    def has_channels_beyond(self, thread: str, known: Collection[str]) -> bool:
        """Whether it has state that is kept as changes, which only another graph could rebuild."""
        with storage_errors(self.label):
            latest = self.saver.get_tuple(config_of(thread))
        if latest is None:
            return False
        state = latest.checkpoint
        unknown = set(state["channel_versions"]).difference(state["channel_values"], known)
        return any(not name.startswith(("__", "branch:")) for name in unknown)

    def every_message(self, thread: str) -> Iterator[AnyMessage]:
        """In each form that it has had in the thread's history."""
        with storage_errors(self.label):
            for saved in self.saver.list(config_of(thread)):
                written = (
                    value
                    for _, channel, value in saved.pending_writes or []
                    if channel == "messages"
                )
                for value in [saved.checkpoint["channel_values"].get("messages"), *written]:
                    for message in value if isinstance(value, list) else [value]:
                        if isinstance(message, BaseMessage):
                            yield cast(AnyMessage, message)

    def delete(self, thread: str) -> None:
        with storage_errors(self.label):
            self.saver.delete_thread(thread)

    def scrub(self, erased: Collection[str] | None = None, wait: float = 3) -> None:
        """Clear deleted text out of the files."""
        with storage_errors(self.label):
            scrubbing.scrub(self.saver, erased, wait)


def _messages_of(saved: CheckpointTuple) -> list[AnyMessage]:
    messages = saved.checkpoint["channel_values"].get("messages")
    if not isinstance(messages, list):  # only its graph can rebuild a DeltaChannel
        return []
    # If one of several tool calls paused or failed, the others' results wait here.
    for _task, channel, value in saved.pending_writes or []:
        if channel == "messages":
            messages = add_messages(messages, value)
    return cast(list[AnyMessage], messages)


def config_of(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
