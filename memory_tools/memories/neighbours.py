"""Which memories are about the same thing. Whether they agree, no score can tell."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from memory_tools.base.words import stems
from memory_tools.memories.memory import Memory
from memory_tools.search.cache import Snapshot
from memory_tools.search.sketches import Sketches

_ENOUGH_TO_COMPARE = 20
_FOR_WORDS = 0.25
"""Meaning alone puts "Walks Rex" nearer to "Goes jogging" than to "Rex died"."""

_sketches = WeakKeyDictionary[Snapshot[Memory], Sketches]()


class Neighbours:
    """Among the memories that hold. It asks neither the store nor the embedder."""

    def __init__(self, snapshot: Snapshot[Memory]) -> None:
        self._columns = snapshot.columns
        self._all = [snapshot.rows[key].entry for key in self._columns.keys]
        if snapshot not in _sketches:
            _sketches[snapshot] = Sketches([memory.sketch for memory in self._all])
        self._sketches = _sketches[snapshot]
        self._holds = np.array([not memory.expired for memory in self._all])
        self._times = np.array([memory.updated_at.timestamp() for memory in self._all])

    def nearest(self, memory: Memory, count: int, at_least: float) -> list[Memory]:
        return self._best(self._scores(memory), count, at_least)

    def nearest_newer(self, memory: Memory, at_least: float) -> Memory | None:
        scores = self._scores(memory) * (self._times > memory.updated_at.timestamp())
        return next(iter(self._best(scores, 1, at_least)), None)

    def nearest_older(self, memory: Memory, at_least: float) -> Memory | None:
        scores = self._scores(memory) * (self._times < memory.updated_at.timestamp())
        return next(iter(self._best(scores, 1, at_least)), None)

    def _scores(self, memory: Memory) -> NDArray[np.float64]:
        """The cosine, and more for the rarest word that they share."""
        place, total = self._columns.places[memory.id], len(self._all)
        rarity = np.zeros(total)
        for word in stems(memory.fact):
            having, _ = self._columns.having(word)
            rarity[having] = np.maximum(rarity[having], 2 / max(len(having), 2))
        cosines = self._sketches.cosines(place)
        # Some embedders find all texts alike.
        unrelated = min(np.quantile(cosines[:500], 0.2), 0.95) if total >= _ENOUGH_TO_COMPARE else 0
        scores = ((cosines - unrelated) / (1 - unrelated) + _FOR_WORDS * rarity) * self._holds
        scores[place] = 0
        return np.asarray(scores)

    def _best(self, scores: NDArray[np.float64], count: int, at_least: float) -> list[Memory]:
        near = np.flatnonzero(scores >= at_least)
        return [self._all[at] for at in near[np.argsort(-scores[near], kind="stable")[:count]]]
