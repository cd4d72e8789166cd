"""All of a person's memories and chats, in every project, since forgetting covers them all."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from memory_tools.chats.chat import Chat
from memory_tools.chats.record import ThreadRecord
from memory_tools.context import Context, project_of, within
from memory_tools.forgetting.places import Places
from memory_tools.memories.memory import Memory
from memory_tools.memories.preferences import Choices
from memory_tools.store.projects import Projects
from memory_tools.store.store import Store


class Everywhere:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._owner = store, owner

    def spaces(self, only: str | None = None) -> list[Places]:
        """Each project's and, last, the general one. `only` is a project's id, or "" for that."""
        general, *projects = Projects(self._store, self._owner).ids()
        ids = [*projects, general]
        return [Places(self._store, within(self._owner, id)) for id in ids if only in (None, id)]

    def memories(self, ids: Iterable[str]) -> list[Memory]:
        """Those that exist, in the order asked for."""
        ids = list(dict.fromkeys(ids))
        found = {m.id: m for space in self.spaces() for m in space.memories.get_many(ids)}
        return [found[id] for id in ids if id in found]

    def with_twins(self, memories: Sequence[Memory]) -> list[Memory]:
        """And those in other projects that say the same."""
        spaces = self.spaces()
        others = (
            (s, m) for m in memories for s in spaces if project_of(s.owner) != (m.project or "")
        )
        twins = (space.memories.find(memory.fact) for space, memory in others)
        return list(dict.fromkeys([*memories, *filter(None, twins)]))

    def records(self) -> list[ThreadRecord]:
        return [record for space in self.spaces() for record in space.threads.records()]

    def chats(self) -> list[tuple[Chat, ThreadRecord]]:
        spaces = self.spaces()
        return [(space.threads.chat(r.id), r) for space in spaces for r in space.threads.records()]

    def chat(self, id: str) -> Chat:
        chats = [space.threads.chat(id) for space in reversed(self._nearest_last())]
        return next((chat for chat in chats if chat.find()), chats[0])

    def instructions(self) -> Choices:
        texts = (space.memories.preferences.own().instructions for space in self.spaces())
        return Choices(instructions="\n".join(filter(None, texts)))

    def to_search(self) -> dict[str, Any]:
        """By each place's name, as one project's `Places.read` gives it."""
        read = [space.read(to_search=True) for space in self.spaces()]
        lists = read[0].keys() - {"choices"}
        joined = {name: [part for one in read for part in one[name]] for name in lists}
        return joined | {"choices": self.instructions()}

    def _nearest_last(self) -> list[Places]:
        """A chat that is imported in two places has the same id in both."""
        return sorted(self.spaces(), key=lambda s: project_of(s.owner) == project_of(self._owner))


class Gates:
    """The gate of whichever project a chat is in."""

    def __init__(self, spaces: Iterable[Places]) -> None:
        self._gates = [space.threads.gate() for space in spaces]

    def text(self, thread: str, at: datetime | None, text: str) -> str | None:
        allowed = [gate.text(thread, at, text) for gate in self._gates if gate.record(thread)]
        return allowed[0] if len(set(allowed)) == 1 else None
