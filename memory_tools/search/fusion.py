"""One score from several signals: meaning, keywords, dates, and what stands nearby."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_tools.base.words import stems
from memory_tools.search.columns import Columns, Numbers
from memory_tools.search.dates import Period

Scores = NDArray[np.float64]

_K1, _B = 1.5, 0.75  # the usual values: how soon repeats stop counting, and how much length does

_EVERY_WORD = 2.0
"""A bonus for a text with all of the query's words. A lone name has next to no meaning."""
_TOLD_WITHIN_DAYS = 7  # people speak of a thing some days after it happened


@dataclass(frozen=True)
class Weights:
    keywords: float
    """The rest of 1 goes to meaning."""
    group: float
    """A text gets this share of the best score in its group: good hits come in clusters."""
    previous: float = 0
    """A share of the score of the message before it: an answer rarely repeats its question."""
    following: float = 0
    two_away: float = 0
    """A share of the scores of what the same speaker said before and after."""
    opening: float = 0
    """A bonus for a chat's first message, which says what it is about."""
    answer: float = 0
    """A bonus for a message that follows a question."""
    date: float = 1
    length: float = 0
    """Longer messages say more; "Thanks!" is near to everything."""


FACTS = Weights(keywords=0.3, group=0.15)
CHATS = Weights(
    keywords=0.4,
    group=0.3,
    previous=0.3,
    following=0.1,
    two_away=0.3,
    opening=2,
    answer=1,
    date=2,
    length=0.3,
)


class Keywords:
    """How well each text matches a query's stems, by BM25. It finds what vectors blur."""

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


def fuse(
    similarities: Scores,
    keywords: Keywords,
    periods: list[Period],
    columns: Columns,
    weights: Weights,
) -> Scores:
    """`similarities` is NaN for the texts that were not among the store's nearest."""
    scored = similarities[~np.isnan(similarities)]
    meaning = np.nan_to_num(similarities, nan=scored.min() if scored.size else 0)
    own = (1 - weights.keywords) * _standardised(meaning)
    own += weights.keywords * _standardised(keywords.scores)

    best_in_group = np.full(columns.groups.max() + 1, -np.inf)
    np.maximum.at(best_in_group, columns.groups, own)
    scores = own + weights.group * best_in_group[columns.groups]
    scores += weights.length * _standardised(np.log1p(columns.lengths))
    previous, following = columns.previous, columns.following
    before, after = _at(previous, own), _at(following, own)
    scores += weights.previous * before + weights.following * after
    scores += weights.two_away * (_at(previous, before) + _at(following, after))
    scores += weights.opening * (previous < 0) + weights.answer * _at(previous, columns.asks)

    # The more texts there are, the further the best stands out, so this bonus grows with it.
    bonus = weights.date * max(2.0, own.max() / 2)
    dated = np.zeros(len(own))
    for first, last in periods:
        since, late = columns.days >= first.toordinal(), columns.days - last.toordinal()
        dated = np.maximum(
            dated, since * np.select([late <= 0, late <= _TOLD_WITHIN_DAYS], [1, 0.7])
        )
    return np.asarray(scores + bonus * dated + _EVERY_WORD * keywords.has_every_word)


def _at(places: Numbers, values: Scores | Numbers) -> Scores:
    return np.where(places < 0, 0.0, values[places])


def _standardised(scores: Scores) -> Scores:
    """How far each stands from the mean, so that signals on different scales can be added."""
    return np.asarray((scores - scores.mean()) / (scores.std() + 1e-9))
