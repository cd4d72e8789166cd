"""Storage that lasts as long as the process: for tests and experiments."""

import threading
from collections.abc import Iterable

from langgraph.store.base import IndexConfig, Op, Result
from langgraph.store.memory import InMemoryStore

from memory_tools.store import Store


class _SharedInMemoryStore(InMemoryStore):
    """The stock store fails when one thread searches while another writes."""

    _lock = threading.Lock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        with self._lock:
            return super().batch(ops)


def store(index: IndexConfig | None) -> Store:
    return Store(_SharedInMemoryStore(index=index))
