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


class Reading(NamedTuple):
    similar: float
    """From about 0, for an unrelated sentence, to 1."""
    personal: float
    """About 0 for a general remark, and 1 for one about the user."""


class Meaning:
    """It embeds each text once."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder, self._vectors = embedder, dict[str, Vectors]()

    def of(self, fact: str, texts: Sequence[str]) -> dict[str, Reading]:
        """It is empty if there is no embedder, or that fails."""
        with suppress(*NO_EMBEDDER):
            if texts and (embedder := self._embedder):
                new = [text for text in dict.fromkeys([fact, *texts]) if text not in self._vectors]
                self._vectors |= zip(new, unit_vectors(embedder, new) if new else (), strict=True)
                (unrelated, direction, general), ours = _scales(embedder), self._vectors[fact]
                return {
                    text: Reading(
                        (float(self._vectors[text] @ ours) - unrelated) / (1 - unrelated),
                        min(max(float(self._vectors[text] @ direction) - general, -0.5), 1.2),
                    )
                    for text in texts
                }
        return {}


@cached({}, key=lambda embedder: embedder.name)
def _scales(embedder: Embedder) -> tuple[float, Vectors, float]:
    """Embedders differ in how alike they find unrelated texts, and in which way "personal" lies."""
    vectors = unit_vectors(embedder, [text for pair in _PERSONAL_AND_GENERAL for text in pair])
    personal, general = vectors[0::2], vectors[1::2]
    unrelated = np.median(general @ general.T)
    towards = personal.mean(0) - general.mean(0)
    direction = towards / (towards @ towards + 1e-12)
    return min(float(unrelated), 0.95), direction, float(general.mean(0) @ direction)
