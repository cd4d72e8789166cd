"""Which memories the model is given in a turn, without having to ask for them.

They are chosen once and then worded the same way for each call of the turn. Providers cache a
prompt by its beginning, and some refuse to go on with a turn whose beginning has changed.
"""

from dataclasses import dataclass
from typing import TypedDict

from langchain_core.messages import AnyMessage

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, notes_on, wordings

_MOST_LISTED = 200  # more lines than this never fit
_MOST_RANKED = 100

Entry = tuple[str, int, str]
"""A memory's id, the number of its wording, and the notes beside it."""


class Briefing(TypedDict):
    """It is kept in the agent's state. It has no fact's text, which would outlive forgetting."""

    asked: str | None
    """The id of the message that it was chosen for."""
    today: str
    standing: list[Entry]
    """The same whatever is asked, so they go in the system prompt."""
    relevant: list[Entry]
    """Chosen for this message, so they go with it, after the history."""
    total: int


@dataclass(frozen=True)
class Worded:
    for_system: str
    for_message: str
    facts: dict[str, str]
    """Each fact that was given, by its id."""


def choose(memories: Memories, asked: AnyMessage, budget: int) -> Briefing:
    """All the memories if they fit the budget of tokens; if not, the pinned and the best."""
    everything = [
        memory for memory in memories.index.cache.snapshot().entries if not memory.expired
    ]
    standing, relevant = _fitting(everything[:_MOST_LISTED], budget), []
    if len(standing) < len(everything):
        best = memories.recall(asked.text, _MOST_RANKED) if asked.text.strip() else everything
        chosen = _fitting([memory for memory in everything if memory.pinned] + best, budget)
        standing = [memory for memory in chosen if memory.pinned]
        relevant = [memory for memory in chosen if not memory.pinned]
    today = prompts.TODAY.format(today=clock.today())
    return Briefing(
        asked=asked.id,
        today=today,
        standing=_entries(standing),
        relevant=_entries(relevant),
        total=len(everything),
    )


def worded(memories: Memories, briefing: Briefing) -> Worded:
    """The chosen memories as they read when they were chosen, less any forgotten since."""
    entries = [*briefing["standing"], *briefing["relevant"]]
    stored = {m.id: wordings(m) for m in memories.get_many(id for id, _, _ in entries)}
    facts = {id: stored[id][: number + 1][-1].fact for id, number, _ in entries if id in stored}

    def lines(entries: list[Entry]) -> list[str]:
        return [prompts.line(id, notes, facts[id]) for id, _, notes in entries if id in facts]

    system = [briefing["today"], "", prompts.MEMORIES if briefing["total"] else prompts.NO_MEMORIES]
    for_message = ""
    if len(entries) < briefing["total"]:
        for_message = prompts.RELEVANT.format(
            lines="\n".join(lines(briefing["relevant"])), shown=len(facts), total=briefing["total"]
        )
    return Worded("\n".join([*system, *lines(briefing["standing"])]), for_message, facts)


def _entries(memories: list[Memory]) -> list[Entry]:
    """Oldest first, so that a new memory leaves the start of the prompt as it was."""
    in_order = sorted(memories, key=lambda memory: (memory.updated_at, memory.id))
    return [(memory.id, len(memory.history), notes_on(memory)) for memory in in_order]


def _fitting(memories: list[Memory], budget: int) -> list[Memory]:
    chosen: dict[str, Memory] = {}
    for memory in memories:
        cost = prompts.tokens(memory.for_model())
        if memory.id not in chosen and cost <= budget:
            chosen[memory.id] = memory
            budget -= cost
    return list(chosen.values())
