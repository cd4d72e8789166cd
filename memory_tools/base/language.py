"""Which language a message is in, going by how common its words are in each."""

import math

import wordfreq

from memory_tools.base.words import all_words

_HEAD_START = {"en": 6, "fr": 4, "ru": 4, "es": 0, "de": 0, "it": 0, "pt": 0}
"""Every language borrows English words, so one name could tip a short English message."""
_RAREST = 1e-7


def language_of(text: str) -> str | None:
    """The likeliest of a few, or None if none of them has any of its words."""
    words = [word for word in all_words(text.lower()) if not word.isdigit()]

    def likelihood(language: str) -> float:
        frequency = wordfreq.get_frequency_dict(language, "small")
        return sum(math.log(frequency.get(word, _RAREST) / _RAREST) for word in words)

    scores = {code: fit + start for code, start in _HEAD_START.items() if (fit := likelihood(code))}
    return max(scores, key=scores.__getitem__, default=None)
