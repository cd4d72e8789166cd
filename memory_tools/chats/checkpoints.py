"""Reads and writes a checkpoint thread's messages without an agent, so without loading a model."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from memory_tools.storage.store import storage_errors


class Checkpoints:
    def __init__(
        self, saver: BaseCheckpointSaver[str], place: str, scrub: Callable[[], None] = lambda: None
    ) -> None:
        self.scrub = scrub
        self.saver = saver
        self.place = place
        # The smallest graph with the agent's `messages` channel. It is never run.
        graph = StateGraph(MessagesState).add_node("model", lambda state: {})
        self._graph = graph.add_edge(START, "model").compile(checkpointer=saver)

    def read(self, checkpoint: str) -> list[AnyMessage]:
        with storage_errors(self.place):
            latest = self.saver.get_tuple(_config(checkpoint))
        if latest is None:
            return []
        messages = latest.checkpoint["channel_values"].get("messages", [])
        # If one of several tool calls paused or failed, the others' results wait here.
        for _task, channel, value in latest.pending_writes or []:
            if channel == "messages":
                messages = add_messages(messages, value)
        return cast(list[AnyMessage], messages)

    def write(self, checkpoint: str, messages: Sequence[AnyMessage]) -> None:
        update: dict[str, Any] = {"messages": list(messages)}
        with storage_errors(self.place):
            self._graph.update_state(_config(checkpoint), update, as_node="model")

    def delete(self, checkpoint: str) -> None:
        with storage_errors(self.place):
            self.saver.delete_thread(checkpoint)


def _config(checkpoint: str) -> RunnableConfig:
    return {"configurable": {"thread_id": checkpoint}}
