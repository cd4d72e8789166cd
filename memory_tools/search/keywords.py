"""BM25 over stems: it finds the names and numbers that vectors blur."""

import logging
from collections.abc import Sequence

import bm25s
import numpy as np
from numpy.typing import NDArray

from memory_tools.base.words import stems

Scores = NDArray[np.float64]

logging.getLogger("bm25s").setLevel(logging.NOTSET)  # it sets DEBUG, whatever the program asked for


class KeywordIndex:
    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        """Each text is given as its stems."""
        self._size = len(texts)
        self._bm25 = bm25s.BM25()
        # bm25s cannot index a text with no words, so such a text gets one that no query has.
        self._bm25.index([list(terms) or [" "] for terms in texts], show_progress=False)

    def scores(self, query: str) -> Scores:
        terms = list(stems(query))
        if not terms:
            return np.zeros(self._size)
        return np.asarray(self._bm25.get_scores(terms), dtype=np.float64)

    def has_every_word(self, query: str) -> NDArray[np.bool_]:
        terms = stems(query)
        found = np.full(self._size, bool(terms))
        for term in terms:
            if found.any():
                found &= self._bm25.get_scores([term]) > 0
        return found
