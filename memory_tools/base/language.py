"""Which language a message is in, going by how common its words are in each."""

import math

import wordfreq

from memory_tools.base.words import all_words

_LANGUAGES = ("en", "fr", "ru", "es", "de", "it", "pt")
_RAREST = 1e-7


def language_of(text: str) -> str | None:
    """The likeliest of a few, or None if none of them has any of its words."""
    words = [word for word in all_words(text.lower()) if not word.isdigit()]

    def likelihood(language: str) -> float:
        frequency = wordfreq.get_frequency_dict(language, "small")
        return sum(math.log(frequency.get(word, _RAREST) / _RAREST) for word in words)

    best = max(_LANGUAGES, key=likelihood)
    return best if likelihood(best) else None
