"""BM25 over stems: it finds the names and numbers that vectors blur."""

from collections.abc import Sequence
from functools import cache

import bm25s
import numpy as np
from numpy.typing import NDArray

from memory_tools.ranking.words import stem, stems, words

Scores = NDArray[np.float64]


class KeywordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        stem_once = cache(stem)
        # bm25s cannot index a text with no words, so such a text gets one that no query has.
        terms = [[stem_once(word) for word in words(text)] or [" "] for text in texts]
        self._size = len(texts)
        self._bm25 = bm25s.BM25()
        self._bm25.index(terms, show_progress=False)

    def scores(self, query: str) -> Scores:
        terms = list(stems(query))
        if not terms:
            return np.zeros(self._size)
        return np.asarray(self._bm25.get_scores(terms), dtype=np.float64)
