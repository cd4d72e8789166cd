"""Storage that lasts as long as the process: for tests and experiments."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import IndexConfig, ListNamespacesOp, Op, Result
from langgraph.store.memory import InMemoryStore

from memory_tools.backends import strict_serializer
from memory_tools.settings import Settings
from memory_tools.store.store import Store


class SharedInMemoryStore(InMemoryStore):
    """The stock store is not safe between threads, and lists namespaces that are empty."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        with self._lock:
            if any(isinstance(op, ListNamespacesOp) for op in ops):
                for namespace in [name for name, items in self._data.items() if not items]:
                    del self._data[namespace]
            return super().batch(ops)


@contextmanager
def store(_: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    yield Store(SharedInMemoryStore())  # with an index of its own, it would embed under its lock


@contextmanager
def checkpointer(_: str, settings: Settings) -> Iterator[InMemorySaver]:
    yield InMemorySaver(serde=strict_serializer())
