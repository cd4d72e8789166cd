"""Which memories are about the same thing. Whether they agree, no score can tell."""

from functools import cached_property
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from memory_tools.base import clock
from memory_tools.base.words import stems
from memory_tools.memories.memory import Memory
from memory_tools.memories.topics import vital
from memory_tools.search import sketches
from memory_tools.search.cache import Snapshot

_ENOUGH_TO_COMPARE = 20
_FOR_WORDS = 0.25
"""Meaning alone puts "Walks Rex" nearer to "Goes jogging" than to "Rex died"."""

_made = WeakKeyDictionary[Snapshot[Memory], "Neighbours"]()


class Neighbours:
    """Among the memories that hold. It asks neither the store nor the embedder."""

    @staticmethod
    def of(snapshot: Snapshot[Memory]) -> "Neighbours":
        """What it works out stays true until a memory changes, or the day does."""
        if snapshot not in _made or _made[snapshot].day != clock.today():
            _made[snapshot] = Neighbours(snapshot)
        return _made[snapshot]

    def __init__(self, snapshot: Snapshot[Memory]) -> None:
        self.day, self._columns = clock.today(), snapshot.columns
        self._all = [snapshot.rows[key].entry for key in self._columns.keys]
        self._sketches = self._columns.sketches[self._columns.starts]
        self._holds = np.array([not memory.expired for memory in self._all])
        self._times = np.array([memory.updated_at.timestamp() for memory in self._all])
        self._newer: dict[tuple[str, float], Memory | None] = {}

    @cached_property
    def pinned(self) -> list[Memory]:
        return [memory for memory in self.holding if memory.pinned]

    @cached_property
    def vital(self) -> list[Memory]:
        return vital(self.holding)

    @cached_property
    def holding(self) -> list[Memory]:
        return list(compress(self._all, self._holds))

    def nearest(self, memory: Memory, count: int, at_least: float) -> list[Memory]:
        return self._best(self._scores(memory), count, at_least)

    def nearest_newer(self, memory: Memory, at_least: float) -> Memory | None:
        if (asked := (memory.id, at_least)) not in self._newer:
            scores = self._scores(memory) * (self._times > memory.updated_at.timestamp())
            self._newer[asked] = next(iter(self._best(scores, 1, at_least)), None)
        return self._newer[asked]

    def nearest_older(self, memory: Memory, at_least: float) -> Memory | None:
        scores = self._scores(memory) * (self._times < memory.updated_at.timestamp())
        return next(iter(self._best(scores, 1, at_least)), None)

    def _scores(self, memory: Memory) -> NDArray[np.float64]:
        """The cosine, and more for the rarest word that they share."""
        place, total = self._columns.places[memory.id], len(self._all)
        rarity = np.zeros(total)
        for word in stems(memory.fact):
            having = self._columns.owners[self._columns.having(word)[0]]
            rarity[having] = np.maximum(rarity[having], 2 / max(len(having), 2))
        cosines = sketches.cosines(self._sketches, self._sketches[place])
        # Some embedders find all texts alike.
        unrelated = min(np.quantile(cosines[:500], 0.2), 0.95) if total >= _ENOUGH_TO_COMPARE else 0
        scores = ((cosines - unrelated) / (1 - unrelated) + _FOR_WORDS * rarity) * self._holds
        scores[place] = 0
        return np.asarray(scores)

    def _best(self, scores: NDArray[np.float64], count: int, at_least: float) -> list[Memory]:
        near = np.flatnonzero(scores >= at_least)
        return [self._all[at] for at in near[np.argsort(-scores[near], kind="stable")[:count]]]
