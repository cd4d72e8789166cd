"""Which memories the model is given in a turn, without having to ask for them.

They are chosen once and then worded the same way for each call of the turn. Providers cache a
prompt by its beginning, and some refuse to go on with a turn whose beginning has changed.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.limits import tokens
from memory_tools.base.words import words
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, line, notes_on, quoted
from memory_tools.memories.neighbours import Neighbours

_MOST_LISTED = 200  # more lines than this never fit
_MOST_GIVEN, _STANDING_SHARE = 60, 2 / 3
_FOR_A_WORD = 3
"""So many memories are looked for with each word of the message, so "thanks" brings few."""
_NEAR, _VERY_NEAR = 0.35, 0.55
_VITAL_SHARE = 0.75

View = Callable[[Iterable[Memory]], list[Memory]]
Entry = tuple[str, int, str]
"""A memory's id, the number of its wording, and the notes beside it."""


class Briefing(TypedDict):
    """It is kept in the agent's state. It has no fact's text, which would outlive forgetting."""

    message_id: str | None
    """The id of the message that it was chosen for."""
    today: str
    standing: list[Entry]
    """The same whatever is asked, so they go in the system prompt."""
    relevant: list[Entry]
    """Chosen for this message, so they go with it, after the history."""
    total: int
    passages: NotRequired[list[tuple[str, str, int, int]]]
    """Of other chats, each as the fields of a `Cited`."""


@dataclass(frozen=True)
class Prompt:
    """The briefing in words."""

    for_system: str
    for_message: str
    """It goes just before the user's message."""
    preamble: list[str]
    """The first lines of `for_system`: the date, and what the user has chosen."""
    standing: dict[str, str]
    relevant: dict[str, str]
    """The facts in each of the two texts, by their ids."""
    notes: dict[str, str]
    """What stands beside each, such as its date."""
    message_id: str | None

    @property
    def ids(self) -> list[str]:
        return [*self.standing, *self.relevant]

    @property
    def hash(self) -> str:
        """A provider's hidden reasoning is sent back only under the prompt that it came from."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]


def choose(
    memories: Memories,
    query: str,
    budget: int,
    *,
    also: Sequence[Memories] = (),
    message_id: str | None = None,
    earlier: Sequence[str] = (),
    view: View = list,
) -> Briefing:
    """From a chat's own memories, and those that it `also` reads.

    `earlier` are the ids of those that the last reply was given, best first. `view` gives the
    memories as the model is to see them.
    """
    also = [other for other in also if other.index.cache.snapshot().rows]
    parts, left = [], (budget, _MOST_GIVEN)
    if also:  # they get half, and all that its own do not need
        needed = _cost(memories.index.cache.snapshot().entries[:_MOST_LISTED])
        share = max(budget // 2, budget - needed) // len(also)
        most = _MOST_GIVEN * share // max(budget, 1)
        parts = [_choose_from(other, query, share, most, earlier, list) for other in also]
        left = (budget - share * len(also), max(1, _MOST_GIVEN - most * len(also)))
    parts.append(own := _choose_from(memories, query, *left, earlier, view))
    return own | {
        "message_id": message_id,
        "standing": [entry for part in parts for entry in part["standing"]],
        "relevant": [entry for part in reversed(parts) for entry in part["relevant"]],
        "total": sum(part["total"] for part in parts),
    }


def _choose_from(
    memories: Memories,
    query: str,
    budget: int,
    most: int,
    earlier: Sequence[str],
    view: View,
) -> Briefing:
    """All the memories if they fit the budget of tokens; if not, the pinned, vital and best."""

    def current(some: Iterable[Memory]) -> list[Memory]:
        return [memory for memory in view(some) if not memory.expired]

    snapshot = memories.index.cache.snapshot()
    is_long = sum(not m.expired for m in snapshot.entries[: 2 * _MOST_LISTED]) > _MOST_LISTED
    standing, relevant = [] if is_long else current(snapshot.entries), []
    total = len(standing)
    if is_long or total > _MOST_LISTED or _cost(standing) > budget:
        snapshot = memories.index.searchable(snapshot)  # the embedder gives each its topic
        known = Neighbours.of(snapshot)
        chosen, total = _Chosen(known, current), len(known.holding)
        chosen.add(current(known.pinned), budget, most, alone=True)
        chosen.add(list(chosen.all), budget, most)
        chosen.add(current(known.vital), int(budget * _VITAL_SHARE), int(most * _STANDING_SHARE))
        standing, wanted = list(chosen.all), min(_FOR_A_WORD * (1 + len(words(query))), most)
        found = memories.best_of(snapshot, query.strip(), wanted) if query.strip() else []
        before = (snapshot.rows[id].entry for id in earlier if id in snapshot.rows)
        carried = [memory for memory in current(before) if memory not in standing]
        chosen.add(_mixed(current(found), carried[: 2 * _FOR_A_WORD]), budget, most)
        relevant = chosen.all[len(standing) :]
    return Briefing(
        message_id=None,
        today=prompts.TODAY.format(today=clock.today()),
        # Oldest first, so that a new memory leaves the start of the prompt as it was.
        standing=_entries(sorted(standing, key=lambda memory: (memory.updated_at, memory.id))),
        relevant=_entries(relevant),
        total=total,
    )


def render(memories: Memories, briefing: Briefing, also: Sequence[Memories] = ()) -> Prompt:
    """The chosen memories as they read when they were chosen, less any forgotten since."""
    entries, total = [*briefing["standing"], *briefing["relevant"]], briefing["total"]
    stored = read_again([memories, *also], [id for id, _, _ in entries])
    notes = {id: beside for id, _, beside in entries}
    standing, relevant = (
        {id: _wording(stored[id], number) for id, number, _ in some if id in stored}
        for some in (briefing["standing"], briefing["relevant"])
    )

    def lines(facts: dict[str, str]) -> list[str]:
        return [line(id, notes[id], fact) for id, fact in facts.items()]

    choices, preamble = memories.preferences.get(), [briefing["today"]]
    if not choices.saving:
        preamble.append(prompts.PAUSED)
    general = memories.preferences.general
    for text in filter(None, [general.get().instructions if general else "", choices.instructions]):
        preamble.append(prompts.INSTRUCTIONS.format(quoted(text)))
    if any(memory.group for memory in stored.values()):
        preamble.append(prompts.SHARED)
    system = [*preamble, "", prompts.MEMORIES if total else prompts.NO_MEMORIES, *lines(standing)]
    for_message = ""
    if len(entries) < total:
        listed = "\n".join(lines(relevant))
        for_message = prompts.RELEVANT.format(lines=listed, shown=len(stored), total=total)
    asked = briefing.get("message_id")
    return Prompt("\n".join(system), for_message, preamble, standing, relevant, notes, asked)


def read_again(sources: Sequence[Memories], ids: Sequence[str]) -> dict[str, Memory]:
    """Those that have just been chosen from these, and are still there."""
    if len(sources) == 1:
        return {memory.id: memory for memory in sources[0].index.get_again(ids)}
    return {memory.id: memory for source in reversed(sources) for memory in source.get_many(ids)}


def _wording(memory: Memory, number: int) -> str:
    return memory.history[number].fact if number < len(memory.history) else memory.fact


def _mixed(latest: list[Memory], carried: list[Memory]) -> list[Memory]:
    """Two for this message, then one from the turn before, which "another one" is about."""
    ranked = [(at / 2, m) for at, m in enumerate(latest)] + list(enumerate(carried))
    return [memory for _, memory in sorted(ranked, key=lambda pair: pair[0])]


def _entries(memories: list[Memory]) -> list[Entry]:
    return [(memory.id, len(memory.history), notes_on(memory)) for memory in memories]


def _cost(memories: Iterable[Memory]) -> int:
    return sum(tokens(memory.for_model()) for memory in memories)


class _Chosen:
    """A newer memory may have made an older one untrue, so the older is never given alone."""

    def __init__(self, neighbours: Neighbours, current: View) -> None:
        self._neighbours, self._current = neighbours, current
        self.all: list[Memory] = []

    def add(self, memories: Iterable[Memory], budget: int, most: int, alone: bool = False) -> None:
        """Those that fit, with all that are chosen already, in that many tokens and lines."""
        room = budget - _cost(self.all)
        for memory in memories:
            if len(self.all) < most and (memory in self.all or _cost([memory]) <= room):
                group = [memory] if alone else self._with_newer(memory)
                new = [one for one in group if one not in self.all]
                if len(self.all) + len(new) <= most and _cost(new) <= room:
                    self.all, room = self.all + new, room - _cost(new)

    def _with_newer(self, memory: Memory) -> list[Memory]:
        chain = [memory]
        while newer := self._neighbours.nearest_newer(
            chain[-1], _VERY_NEAR if chain[1:] else _NEAR
        ):
            chain.append(newer)
        return [memory, *self._current(chain[1:])]
