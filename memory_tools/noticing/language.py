"""Which language a message is in, going by how common its words are in each."""

import math

import wordfreq

from memory_tools.base.words import all_words

_HEAD_START = {"en": 6, "fr": 4, "ru": 4}
"""Every language borrows English words, so one name could tip a short English message."""
NAMES = {
    "en": "English",
    "fr": "French",
    "ru": "Russian",
    "es": "Spanish",
    "de": "German",
    "it": "Italian",
    "pt": "Portuguese",
}
_RAREST = 1e-7


def language_of(text: str) -> str | None:
    """The likeliest of a few, or None if none of them has any of its words."""
    words = [word for word in all_words(text.lower()) if not word.isdigit()]

    def likelihood(language: str) -> float:
        frequency = wordfreq.get_frequency_dict(language, "small")
        return sum(math.log(frequency.get(word, _RAREST) / _RAREST) for word in words)

    scores = {code: fit + _HEAD_START.get(code, 0) for code in NAMES if (fit := likelihood(code))}
    return max(scores, key=scores.__getitem__, default=None)
