"""The threads of a host's agent for which we have no chat. Its checkpoints still hold them."""

from typing import NamedTuple

from langgraph.store.base import PutOp

from memory_tools.context import Context
from memory_tools.store.store import FORMAT, Store


class Mark(NamedTuple):
    deleted: bool = False
    """If not, the thread is simply not recorded."""
    resumed_at: str | None = None
    """The id of the first message since it was deleted."""


class HostThreads:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self.namespace = store, store.namespace(owner, "host_threads")

    def all(self) -> list[str]:
        return [item.key for item in self._store.items(self.namespace)]

    def get(self, thread: str) -> Mark | None:
        item = self._store.get(self.namespace, thread)
        return Mark(item.value["deleted"], item.value.get("resumed_at")) if item else None

    def note(self, thread: str) -> None:
        """So that erasing the user finds it."""
        if self.get(thread) is None:
            self.mark([thread], Mark())

    def mark(self, threads: list[str], mark: Mark | None) -> None:
        value = None if mark is None else {"v": FORMAT, **mark._asdict()}
        self._store.put_many(PutOp(self.namespace, id, value, index=False) for id in threads)
