"""What the embedder says of a sentence: how near it is to a fact, and how personal it is.

A sentence that gives a fact away speaks of the user. A multilingual embedder can tell that in any
language, from a few examples in one, so we need no list of pronouns.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from cachetools import cached

from memory_tools.base.errors import ModelError, SettingsError
from memory_tools.forgetting.language import Language, terms
from memory_tools.memories.topics import Vectors, unit_vectors
from memory_tools.store.embedder import Embedder

NO_EMBEDDER = (ModelError, SettingsError)
"""Forgetting must not depend on an embedder being up, or on its being the right one."""

_PERSONAL_AND_GENERAL = [
    ("I have been doing this for years now.", "People have been doing this for centuries."),
    ("My neighbour came to see me yesterday.", "A neighbour is someone who lives nearby."),
    (
        "I need to sort out my appointment next week.",
        "Appointments are usually booked a week ahead.",
    ),
    ("We bought ours last spring and I love it.", "It was first sold in the spring of that year."),
    ("I am worried about my results.", "What is the best way to present results?"),
    ("Mine broke again, so I am late.", "How long does it take to repair one?"),
    ("I told my friend about my plans.", "Give me a recipe for a quick dinner."),
    ("I go there every morning before my shift.", "When does the museum open?"),
    ("Since you go there every week, plan for it.", "The place is open every week of the year."),
    ("You mentioned that your back hurts.", "Back pain is common among adults."),
    ("For your trip, pack your own towel.", "A towel dries faster in the sun."),
    ("Given your situation, you should ask for advice.", "The word comes from Latin."),
    ("Your friend will be glad that you came.", "The novel was published in the last century."),
    ("As you told me, you have one at home.", "This method works best at a low temperature."),
    ("I have kept that day free for you.", "The train takes about two hours."),
    ("With your experience, you can ask for more.", "Add the salt and stir until it thickens."),
]

_MINE, _YOURS, _NOBODYS = ("my", "our", "I"), ("your", "you"), ("the", "a", "his", "it", "this")
_COMMON, _NEARER = 5.3, 0.08


class Reading(NamedTuple):
    similar: float
    """From about 0, for an unrelated sentence, to 1."""
    personal: float
    """About 0 for a general remark, and 1 for one about the user."""
    mine: set[str]
    """Its words that mean "I" or "my"."""
    yours: set[str]


class Meaning:
    """It embeds each text once."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder, self._vectors = embedder, dict[str, Vectors]()

    def of(self, fact: str, texts: Sequence[str]) -> dict[str, Reading]:
        """It is empty if there is no embedder, or that fails."""
        with suppress(*NO_EMBEDDER):
            if texts and self._embedder:
                return self._read(fact, texts, self._embedder)
        return {}

    def _read(self, fact: str, texts: Sequence[str], embedder: Embedder) -> dict[str, Reading]:
        language, vectors = Language(terms(fact)), self._vectors
        words = {text: language.words(terms(text.lower())) for text in texts}
        common = {w for some in words.values() for w in some if language.commonness(w) > _COMMON}
        wanted = [fact, *texts, *sorted(common), *_MINE, *_YOURS, *_NOBODYS]
        if new := [text for text in dict.fromkeys(wanted) if text not in vectors]:
            vectors |= zip(new, unit_vectors(embedder, new), strict=True)
        unrelated, direction, general = _scales(embedder)

        def nearness(word: str, to: Sequence[str]) -> float:
            return max(float(vectors[word] @ vectors[other]) for other in to) / (1 - unrelated)

        mine, yours = (
            {word for word in common if nearness(word, to) - nearness(word, _NOBODYS) > _NEARER}
            for to in (_MINE, _YOURS)
        )
        return {
            text: Reading(
                (float(vectors[text] @ vectors[fact]) - unrelated) / (1 - unrelated),
                min(max(float(vectors[text] @ direction) - general, -0.5), 1.2),
                mine.intersection(words[text]),
                yours.intersection(words[text]),
            )
            for text in texts
        }


@cached({}, key=lambda embedder: embedder.name)
def _scales(embedder: Embedder) -> tuple[float, Vectors, float]:
    """Embedders differ in how alike they find unrelated texts, and in which way "personal" lies."""
    vectors = unit_vectors(embedder, [text for pair in _PERSONAL_AND_GENERAL for text in pair])
    personal, general = vectors[0::2], vectors[1::2]
    unrelated = np.median(general @ general.T)
    towards = personal.mean(0) - general.mean(0)
    direction = towards / (towards @ towards + 1e-12)
    return min(float(unrelated), 0.95), direction, float(general.mean(0) @ direction)
