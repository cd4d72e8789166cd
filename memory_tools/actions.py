"""What a model's save and recall do, whether it calls our tools or comes in over MCP."""

from dataclasses import dataclass

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.chats.messages import Message
from memory_tools.chats.threads import Threads
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, Source, acceptable

_MOST_LISTED = 50


@dataclass(frozen=True)
class Saved:
    memory: Memory
    already_known: bool
    """True if the save changed nothing."""
    neighbours: list[Memory]
    """The closest other memories, one of which it may have made outdated."""


@dataclass(frozen=True)
class Found:
    memories: list[Memory]
    messages: list[Message]
    total: int | None = None
    """For a listing, how many memories there are."""

    @property
    def excerpts(self) -> list[str]:
        """The messages as a model reads them: dated, quoted and cut short."""
        return [prompts.excerpt(clock.local_day(m.at), m.role, m.text) for m in self.messages]


def remember(
    memories: Memories,
    fact: str,
    source: Source,
    *,
    replaces: str | None = None,
    pinned: bool | None = None,
    expires: str | None = None,
) -> Saved:
    """Save a fact with the arguments that a model gave, where an empty one means none."""
    before = memories.find(acceptable(fact))
    memory = memories.save(
        fact, replaces=replaces or None, pinned=pinned, expires=expires or None, source=source
    )
    near = [] if replaces else [m for m in memories.recall(fact) if m.id != memory.id]
    return Saved(memory, before == memory, near)


def look_up(
    memories: Memories, threads: Threads, query: str | None, leaving_out: str | None = None
) -> Found:
    """The best memories and messages for a query. With no query, the newest memories."""
    if query := (query or "").strip():
        return Found(memories.recall(query, 10), threads.search(query, 5, leaving_out=leaving_out))
    everything = memories.all()
    return Found(everything[:_MOST_LISTED], [], len(everything))
