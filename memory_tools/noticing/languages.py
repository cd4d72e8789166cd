"""The language of a message, if we can be sure of it; and what code says in each language."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

import regex
import wordfreq

from memory_tools.base.words import all_words, script_of, without_accents

Phrase = Literal["forgotten", "kept", "not_found", "not_saved", "not_forgotten"]

_LANGUAGES = tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8"))
_BY_SCRIPT = {"ja": r"[\p{Hiragana}\p{Katakana}]", "ko": r"\p{Hangul}", "zh": r"\p{Han}"}
_OTHERS = "ca da fi hu id nb ro sh sk sl sv vi bg mk"
"""We have no phrases in these. They are here so as not to be taken for a neighbour."""
_RAREST, _LATIN_KEPT = 2.5, 520  # on the Zipf scale, and in hundredths of it from the top
_SURE, _ENGLISH_START = 1.0, 2.5
"""Every language borrows English words, so one name could tip a short English message."""


def language_of(text: str, sure: bool = True) -> str | None:
    """The code of the one that fits it best. To be `sure`, it must fit clearly better."""
    words = [word for word in all_words(text.lower()) if word.isalpha()]
    for code, letters in _BY_SCRIPT.items():
        if len(regex.findall(letters, text)) > len(words) / 4:
            return code
    codes = sorted({*_LANGUAGES, *_OTHERS.split()} - _BY_SCRIPT.keys())
    fits = {code: sum(_common_words(code).get(word, 0) for word in words) for code in codes}
    fits["en"] += _ENGLISH_START * (bool(fits["en"]) or (text.isascii() and not sure))
    second, best = sorted(codes, key=fits.__getitem__)[-2:]
    return best if fits[best] - fits[second] > _SURE * sure else None


def name_of(code: str | None) -> str | None:
    return str(_LANGUAGES[code]["name"]) if code in _LANGUAGES else None


def phrase(which: Phrase, *texts: str) -> str:
    """In the language of the first of these texts that shows one, or else in English."""
    code = next((code for code in map(language_of, texts) if code in _LANGUAGES), "en")
    return str(_LANGUAGES[code][which])


@cache
def _common_words(code: str) -> dict[str, float]:
    """Each with how far it is above the rarest. People often leave out the accents."""
    by_centibel = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])
    found: dict[str, float] = {}
    is_latin = script_of(next(word for words in by_centibel for word in words)) == "LATIN"
    # Neighbours share their common words. But there are too many in Latin letters to keep all of.
    for place, words in enumerate(by_centibel[: _LATIN_KEPT if is_latin else None]):
        for word in words:
            found.setdefault(word, above := 9 - place / 100 - _RAREST)
            if is_latin:
                found.setdefault(without_accents(word), above)
    return found
