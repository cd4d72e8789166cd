"""One score from several signals: meaning, keywords, dates, and what stands nearby."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from memory_tools.search.dates import Period
from memory_tools.search.keywords import Scores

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
    length: float = 0
    """Longer messages say more; "Thanks!" is near to everything."""


FACTS = Weights(keywords=0.3, group=0.15)
CHATS = Weights(keywords=0.4, group=0.3, previous=0.4, following=0.2, length=0.3)


class Position(NamedTuple):
    """Where a text stands among the others."""

    day: date
    group: str
    """Its chat, or for a fact the day on which it was learned."""
    number: int | None = None
    """For a message, its number in the chat."""


class Layout:
    """The positions and lengths of all the texts, as arrays."""

    def __init__(self, positions: Sequence[Position], lengths: Sequence[int]) -> None:
        numbers: dict[str, int] = {}
        self.days = np.array([position.day.toordinal() for position in positions])
        self.groups = np.array([numbers.setdefault(p.group, len(numbers)) for p in positions])
        self.lengths = _standardised(np.log1p(lengths))
        order = sorted(
            (p.group, p.number, n) for n, p in enumerate(positions) if p.number is not None
        )
        pairs = [(one[2], other[2]) for one, other in pairwise(order) if one[0] == other[0]]
        self.earlier, self.later = np.array(pairs, dtype=int).reshape(-1, 2).T


def fuse(
    similarities: Scores, keywords: Scores, periods: list[Period], layout: Layout, weights: Weights
) -> Scores:
    """`similarities` is NaN for the texts that were not among the store's nearest."""
    scored = similarities[~np.isnan(similarities)]
    meaning = np.nan_to_num(similarities, nan=scored.min() if scored.size else 0)
    own = (1 - weights.keywords) * _standardised(meaning) + weights.keywords * _standardised(
        keywords
    )

    best_in_group = np.full(layout.groups.max() + 1, -np.inf)
    np.maximum.at(best_in_group, layout.groups, own)
    scores = own + weights.group * best_in_group[layout.groups] + weights.length * layout.lengths
    scores[layout.later] += weights.previous * own[layout.earlier]
    scores[layout.earlier] += weights.following * own[layout.later]

    # The more texts there are, the further the best stands out, so this bonus grows with it.
    bonus = max(2.0, own.max() / 2)
    dated = np.zeros(len(own))
    for first, last in periods:
        since, late = layout.days >= first.toordinal(), layout.days - last.toordinal()
        dated = np.maximum(
            dated, since * np.select([late <= 0, late <= _TOLD_WITHIN_DAYS], [1, 0.7])
        )
    return np.asarray(scores + bonus * dated)


def _standardised(scores: Scores) -> Scores:
    """How far each stands from the mean, so that signals on different scales can be added."""
    return np.asarray((scores - scores.mean()) / (scores.std() + 1e-9))
