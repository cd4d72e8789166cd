"""Which memories the model is given in a turn, without having to ask for them.

They are chosen once and then worded the same way for each call of the turn. Providers cache a
prompt by its beginning, and some refuse to go on with a turn whose beginning has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from langchain_core.messages import AnyMessage

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, notes_on, wordings
from memory_tools.memories.topics import vital

_MOST_LISTED = 200  # more lines than this never fit
_MOST_RANKED = 100
_VITAL_SHARE = 0.75
_SHORTEST_LINE = prompts.tokens(prompts.line("", "2000-01-01", "")) - 1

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


def choose(
    memories: Memories, message: AnyMessage, earlier: Sequence[str], budget: int
) -> tuple[Briefing, list[Memory]]:
    """All the memories if they fit the budget of tokens; if not, the pinned, vital and best.

    `earlier` are the ids of those that the reply before `message` was given, best first.
    """
    snapshot = memories.index.cache.snapshot()
    everything = [memory for memory in snapshot.entries if not memory.expired]
    standing, relevant = _fitting(everything if len(everything) <= _MOST_LISTED else [], budget), []
    if len(standing) < len(everything):
        snapshot = memories.index.searchable(snapshot)  # the embedder gives each its topic
        everything = [memory for memory in snapshot.entries if not memory.expired]
        pinned = [memory for memory in everything if memory.pinned]
        standing = _fitting(
            pinned + _fitting(vital(everything), int(budget * _VITAL_SHARE)), budget
        )
        given = {memory.id for memory in standing}
        before = (snapshot.rows[id].entry for id in earlier if id in snapshot.rows)
        carried = [memory for memory in before if not (memory.expired or memory.id in given)]
        query = message.text.strip()
        best = memories.best_of(snapshot, query, _MOST_RANKED) if query else []
        chosen = _fitting(standing + (_mixed(best, carried) or everything), budget)
        relevant = chosen[len(standing) :]
    today = prompts.TODAY.format(today=clock.today())
    briefing = Briefing(
        asked=message.id,
        today=today,
        # Oldest first, so that a new memory leaves the start of the prompt as it was.
        standing=_entries(sorted(standing, key=lambda memory: (memory.updated_at, memory.id))),
        relevant=_entries(relevant),
        total=len(everything),
    )
    return briefing, standing + relevant


def worded(memories: Memories, briefing: Briefing, chosen: list[Memory] | None = None) -> Worded:
    """The chosen memories as they read when they were chosen, less any forgotten since."""
    entries = [*briefing["standing"], *briefing["relevant"]]
    stored = {m.id: wordings(m) for m in chosen or memories.get_many(id for id, _, _ in entries)}
    facts = {id: stored[id][: number + 1][-1].fact for id, number, _ in entries if id in stored}

    def lines(entries: list[Entry]) -> list[str]:
        return [prompts.line(id, notes, facts[id]) for id, _, notes in entries if id in facts]

    choices, system = memories.preferences.get(), [briefing["today"]]
    if not choices.saving:
        system.append(prompts.PAUSED)
    if choices.instructions:
        system.append(prompts.INSTRUCTIONS.format(prompts.quoted(choices.instructions)))
    system += ["", prompts.MEMORIES if briefing["total"] else prompts.NO_MEMORIES]
    for_message = ""
    if len(entries) < briefing["total"]:
        for_message = prompts.RELEVANT.format(
            lines="\n".join(lines(briefing["relevant"])), shown=len(facts), total=briefing["total"]
        )
    return Worded("\n".join([*system, *lines(briefing["standing"])]), for_message, facts)


def _mixed(latest: list[Memory], carried: list[Memory]) -> list[Memory]:
    """Two for this message, then one from the turn before, which "another one" is about."""
    ranked = [(at / 2, m) for at, m in enumerate(latest)] + list(enumerate(carried))
    return [memory for _, memory in sorted(ranked, key=lambda pair: pair[0])]


def _entries(memories: list[Memory]) -> list[Entry]:
    return [(memory.id, len(memory.history), notes_on(memory)) for memory in memories]


def _fitting(memories: list[Memory], budget: int) -> list[Memory]:
    chosen: dict[str, Memory] = {}
    for memory in memories:
        if memory.id in chosen or prompts.tokens(memory.fact) + _SHORTEST_LINE > budget:
            continue
        if (cost := prompts.tokens(memory.for_model())) <= budget:
            chosen[memory.id] = memory
            budget -= cost
    return list(chosen.values())
