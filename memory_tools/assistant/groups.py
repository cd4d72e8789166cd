"""Who is in which group. The operator's settings say, or without sign-in the users themselves."""

import hashlib
from typing import NamedTuple

from memory_tools.context import Context, group_names
from memory_tools.memories.editing import EditableMemories
from memory_tools.store.store import FORMAT, Store


class GroupMemory(NamedTuple):
    """A group has facts, and never chats."""

    name: str
    memories: EditableMemories


class LocalGroups:
    """Those that one user has joined. With sign-in they count for nothing."""

    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._namespace = store, store.namespace(owner, "groups")

    def all(self) -> list[str]:
        return sorted(item.value["name"] for item in self._store.items(self._namespace))

    def join(self, name: str) -> None:
        group_names([*self.all(), name])
        self._store.put(self._namespace, _key(name), {"v": FORMAT, "name": name}, index=False)

    def leave(self, name: str) -> None:
        self._store.delete(self._namespace, _key(name))


def _key(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
