"""A user's threads in a host's agent. Its checkpoints hold them, even if we have no chat."""

from collections.abc import Iterable
from typing import NamedTuple

from memory_tools.context import Context, project_of, within
from memory_tools.store.store import FORMAT, Store


class Mark(NamedTuple):
    deleted: bool = False
    """Whether its chat was, so that the host's copy is to go too."""
    resumed_at: str | None = None
    """The id of the first message since it was deleted."""
    seen_at: str | None = None
    """The id of one of its checkpoints, since another graph may have a thread of the same id."""
    project: str = ""

    @property
    def is_gone(self) -> bool:
        return self.deleted and not self.resumed_at


class HostThreads:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self.namespace = store, store.namespace(within(owner), "host_threads")
        self._project = project_of(owner)

    def all(self) -> list[str]:
        """Those of this project or, outside any, the general ones."""
        items = self._store.items(self.namespace)
        return [item.key for item in items if item.value["project"] == self._project]

    def deleted(self) -> list[str]:
        return [item.key for item in self._store.items(self.namespace) if item.value["deleted"]]

    def get(self, thread: str) -> Mark | None:
        item = self._store.get(self.namespace, thread)
        return Mark(*(item.value[field] for field in Mark._fields)) if item else None

    def note(self, thread: str, seen_at: str | None = None) -> None:
        """So that erasing the user finds it."""
        if self.get(thread) is None:
            self.put(thread, Mark(seen_at=seen_at, project=self._project))

    def mark_deleted(self, threads: Iterable[str]) -> None:
        for thread in threads:
            self.put(
                thread,
                (self.get(thread) or Mark(project=self._project))._replace(
                    deleted=True, resumed_at=None
                ),
            )

    def put(self, thread: str, mark: Mark) -> None:
        self._store.put(self.namespace, thread, {"v": FORMAT, **mark._asdict()}, index=False)

    def drop(self, thread: str) -> None:
        self._store.delete(self.namespace, thread)
