"""One score from several signals: meaning, keywords, dates, and what stands nearby."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory_tools.search.columns import Columns, Numbers, terms_of
from memory_tools.search.dates import Period

Scores = NDArray[np.float64]

_K1, _B = 1.5, 0.75  # the usual values: how soon repeats stop counting, and how much length does

_EVERY_WORD = 2.0
"""A bonus for a passage with all of the query's words. A lone name has next to no meaning."""
_TOLD_WITHIN_DAYS = 7  # people speak of a thing some days after it happened
_BY_CHANCE = 0.12
"""Taken from the cosine of a text's later passages. Of many, one is near to anything."""
_SHORT = 20  # terms
_LOWEST = -2
"""However far a text is in meaning, its words may still find it."""


@dataclass(frozen=True)
class Weights:
    keywords: float
    """The rest of 1 goes to meaning."""
    group: float
    """A text gets this share of the best score in its group: good hits come in clusters."""
    date: float
    previous: float = 0
    """A share of the score of the message before it: an answer rarely repeats its question."""
    following: float = 0
    long_reply: float = 0
    """Taken from a reply of several passages, or those crowd out what the person said."""

    # The rest are for short messages, which say little on their own. They fade with length.
    two_away: float = 0
    """A share of the scores of what the same speaker said before and after."""
    opening: float = 0
    """A bonus for a chat's first message, which says what it is about."""
    answer: float = 0
    """A bonus for a message that follows a question."""


FACTS = Weights(keywords=0.3, group=0.15, date=1)
CHATS = Weights(
    keywords=0.4,
    group=0.3,
    date=2,
    previous=0.3,
    following=0.2,
    long_reply=0.4,
    two_away=0.3,
    opening=1,
    answer=1,
)


class Keywords:
    """How well each passage matches a query's stems, by BM25. It finds what vectors blur."""

    def __init__(self, columns: Columns, query: str) -> None:
        size, wanted = len(columns.lengths), set(terms_of(query))
        self.scores: Scores = np.zeros(size)
        self.shares: Scores = np.zeros(size)
        """How much of the query each has, from 0 to 1."""
        self.rarity: dict[str, float] = {}
        """For each stem of the query: its inverse document frequency."""
        damping = _K1 * (1 - _B + _B * columns.lengths / (columns.lengths.mean() or 1))
        for term in sorted(wanted):
            places, counts = columns.having(term)
            self.rarity[term] = math.log(1 + (size - len(places) + 0.5) / (len(places) + 0.5))
            self.scores[places] += self.rarity[term] * counts / (counts + damping[places])
            self.shares[places] += 1
        self.shares /= len(wanted) or 1


@dataclass(frozen=True)
class Signals:
    """What speaks for each passage."""

    columns: Columns
    cosines: Scores
    """NaN where it is not known."""
    keywords: Keywords
    weights: Weights

    def fused(self, periods: list[Period]) -> Scores:
        """A score for each text."""
        columns, weights = self.columns, self.weights
        own = (1 - weights.keywords) * _standardised(self._meaning())
        own += weights.keywords * _standardised(self._best(self.keywords.scores))

        best_in_group = np.full(columns.groups.max() + 1, -np.inf)
        np.maximum.at(best_in_group, columns.groups, own)
        scores = own + weights.group * best_in_group[columns.groups]
        scores += _EVERY_WORD * (self._best(self.keywords.shares) == 1)
        scores -= weights.long_reply * columns.is_reply * (columns.sizes > 1)

        previous, following = columns.previous, columns.following
        before, after = _at(previous, own), _at(following, own)
        scores += weights.previous * before + weights.following * after
        context = weights.two_away * (_at(previous, before) + _at(following, after))
        context += weights.opening * (previous < 0) + weights.answer * _at(previous, columns.asks)
        lengths = np.add.reduceat(columns.lengths, columns.starts)
        scores += context * _SHORT / np.maximum(lengths, _SHORT)

        # The more texts there are, the further the best stands out, so this bonus grows with it.
        bonus = weights.date * max(2.0, own.max() / 2)
        return np.asarray(scores + bonus * _dated(columns.days, periods))

    def best_passage(self, place: int) -> int:
        """Its number within that text."""
        parts, share = self.columns.passages_of(place), self.weights.keywords
        meaning = np.nan_to_num(self.cosines[parts]) / (np.nanmax([*self.cosines[parts], 0.3]))
        words = self.keywords.scores[parts] / (self.keywords.scores[parts].max() or 1)
        has_all = self.keywords.shares[parts] == 1
        return int(np.argmax((1 - share) * meaning + share * words + has_all))

    def likeness(self, place: int, number: int) -> float:
        """Of that passage to the query. Unlike a score, it does not depend on the other texts."""
        at = self.columns.starts[place] + number
        return float(np.nan_to_num(self.cosines[at]) + self.keywords.shares[at] / 2)

    def _meaning(self) -> Scores:
        """The store scores only its nearest. The others count as the least of those."""
        first = self.cosines[self.columns.starts]
        floor = min(first[~np.isnan(first)], default=0)
        later = self._best(np.nan_to_num(self.cosines - _BY_CHANCE, nan=floor))
        return np.asarray(np.maximum(np.nan_to_num(first, nan=floor), later))

    def _best(self, of_passages: Scores) -> Scores:
        return np.maximum.reduceat(of_passages, self.columns.starts)


def _dated(days: Numbers, periods: list[Period]) -> Scores:
    dated = np.zeros(len(days))
    for first, last in periods:
        since, late = days >= first.toordinal(), days - last.toordinal()
        within = np.select([late <= 0, late <= _TOLD_WITHIN_DAYS], [1, 0.7])
        dated = np.maximum(dated, since * within)
    return dated


def _at(places: Numbers, values: Scores | Numbers) -> Scores:
    return np.where(places < 0, 0.0, values[places])


def _standardised(scores: Scores) -> Scores:
    """How far each stands from the mean, so that signals on different scales can be added."""
    return np.asarray(np.maximum((scores - scores.mean()) / (scores.std() + 1e-9), _LOWEST))
