"""BM25 over stems: it finds the names and numbers that vectors blur."""

import math

import numpy as np
from numpy.typing import NDArray

from memory_tools.base.words import stems
from memory_tools.search.columns import Columns

Scores = NDArray[np.float64]

_K1, _B = 1.5, 0.75  # the usual values: how soon repeats stop counting, and how much length does


class Keywords:
    """How well each text matches the words of one query."""

    def __init__(self, columns: Columns, query: str) -> None:
        size, wanted = len(columns.keys), stems(query)
        self.scores: Scores = np.zeros(size)
        self.rarity: dict[str, float] = {}
        """For each stem of the query: its inverse document frequency."""
        damping = _K1 * (1 - _B + _B * columns.lengths / (columns.lengths.mean() or 1))
        matched = np.zeros(size, int)
        for term in sorted(wanted):
            places, counts = columns.having(term)
            self.rarity[term] = math.log(1 + (size - len(places) + 0.5) / (len(places) + 0.5))
            self.scores[places] += self.rarity[term] * counts / (counts + damping[places])
            matched[places] += 1
        self.has_every_word = matched == (len(wanted) or -1)
