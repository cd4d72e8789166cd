"""A text's words, whether two are forms of one word, and how common a word is.

There is no list of words for any language. wordfreq knows how common a word is, Snowball knows its
stem, and the rest goes by spelling. Ranking can afford a rough stemmer, but erasure cannot, so this
works out the fact's language first.
"""

import html
import math
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from urllib.parse import unquote

import regex

from memory_tools.base.words import UNSPACED, script_of, stem_in, without_accents

SAME, DERIVED, ALIKE = 1.0, 0.8, 0.5
"""How close two words are: "cats" and "cat"; "allergy" and "allergic"; "boat" and "houseboat"."""

# For each script, the languages to choose among: wordfreq's code, and the stemmer's name.
_LANGUAGES: dict[str, dict[str, str | None]] = {
    "LATIN": {"en": "english", "fr": "french", "de": "german", "es": "spanish"},
    "CYRILLIC": {"ru": "russian"},
    "GREEK": {"el": "greek"},
    "ARABIC": {"ar": "arabic"},
    "HEBREW": {"he": None},
    "DEVANAGARI": {"hi": "hindi"},
    "UNSPACED": {"zh": None, "ja": None, "ko": None},
}
_TERM = regex.compile(rf"[{UNSPACED}]+|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1)
_IS_UNSPACED = regex.compile(rf"[{UNSPACED}]")
_CODE = regex.compile(r"\\+u([0-9a-fA-F]{4})")
_SPACE_OR_FOLDER = regex.compile(r"\\+([nrt])(\w*)")
_DIGIT = regex.compile(r"\d")
_DATE = regex.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b")
_GROUPED = regex.compile(r"(?<![\d.,])\d{1,3}(?:[\p{Zs},.']\d{3})+(?!\d)")
_THOUSANDS = regex.compile(r"(?<=\d)[kк]\b", regex.IGNORECASE)
_LONGEST_UNSPACED = 6


def decoded(text: str) -> str:
    """As a person would read it, had it not been escaped for JSON, a URL or a web page."""
    if "\\" in text:
        text = _CODE.sub(lambda found: chr(int(found[1], 16)), text)
        text = _SPACE_OR_FOLDER.sub(r" \1\2 \2", text)  # "\\tom" is read both ways
    return unicodedata.normalize("NFKC", html.unescape(unquote(text)))


def terms(text: str) -> list[str]:
    """Its words. A date is one, so is a run of text with no spaces, and "85,000" equals "85k"."""
    if _DIGIT.search(text := decoded(text)):
        text = _DATE.sub(r"\1\2\3", text)
        text = _GROUPED.sub(lambda number: regex.sub(r"\D", "", number[0]), text)
        text = _THOUSANDS.sub("000", text)
    return _TERM.findall(text)


def is_unspaced(term: str) -> bool:
    return bool(_IS_UNSPACED.match(term))


@lru_cache(maxsize=200_000)
def folded(word: str) -> str:
    """People type with and without capitals and accents."""
    return word if is_unspaced(word) else without_accents(word.casefold())


class Language:
    """The one, for each script, in which some terms are written."""

    def __init__(self, written: Sequence[str]) -> None:
        self._codes: dict[str, str] = {}
        for script in set(map(_script, written)) & _LANGUAGES.keys():
            own = [term.lower() for term in written if _script(term) == script]
            own = list("".join(own)) if script == "UNSPACED" else own
            fit = {code: sum(_zipf(word, code) for word in own) for code in _LANGUAGES[script]}
            self._codes[script] = max(fit, key=fit.__getitem__)

    def words(self, written: Sequence[str]) -> list[str]:
        return [word for term in written for word in self._words_in(term)]

    def commonness(self, word: str) -> float:
        """On the Zipf scale: "the" is 7.7, "morning" 5.3, "nurse" 4.4, and rare words 0."""
        script = _script(word)
        return _commonness(word, script, self._codes[script]) if script in self._codes else 0

    def closeness(self, word: str, other: str) -> float:
        """Of a fact's word and a sentence's term: SAME, DERIVED, ALIKE or 0."""
        ours, theirs = folded(word), folded(other)
        if is_unspaced(word) or is_unspaced(other):
            return (SAME if len(word) > 1 else DERIVED) if word in other else 0
        if _DIGIT.search(ours):  # a number or a code has no forms, but "48 thousand" is like 48000
            shorter, longer_one = sorted([ours, theirs], key=len)
            is_inside = len(ours) > 4 and not ours.isdigit() and ours in theirs
            alike = is_inside or (len(shorter) > 1 and f"{shorter}000" == longer_one)
            return SAME if ours == theirs else ALIKE * alike
        stem, its = folded(self._stem(word)), folded(self._stem(other))
        if ours.removesuffix("s") == theirs.removesuffix("s") or stem == its:
            return SAME
        shared, longer = (
            len(list(takewhile(bool, map(str.__eq__, ours, theirs)))),
            max(len(ours), len(theirs)),
        )
        if shared >= max(5, len(stem) - 1) or (shared >= 4 and longer - shared <= 1):
            return DERIVED
        # A script with no capitals may leave out vowels and join prefixes, so its words are short.
        shortest = 3 if word.lower() == word.upper() else 4
        inside = (len(stem) >= shortest and stem in theirs) or (len(its) > 3 and its in ours)
        ending_differs = shared >= 3 and longer - shared <= 2 and min(len(ours), len(theirs)) > 4
        return ALIKE if inside or ending_differs or shared >= 5 else 0

    def _stem(self, word: str) -> str:
        return _stem(word, _script(word), self._codes.get(_script(word)))

    def _words_in(self, term: str) -> Iterator[str]:
        """Text with no spaces is split at the longest words known, or else into pairs."""
        if not is_unspaced(term):
            yield term
            return
        while term:
            sizes = range(min(len(term), _LONGEST_UNSPACED), 0, -1)
            size = next((size for size in sizes if self.commonness(term[:size])), 2)
            yield term[:size]
            term = term[size:]


@lru_cache(maxsize=100_000)
def _stem(word: str, script: str, code: str | None) -> str:
    stemmer = _LANGUAGES[script][code] if code else None
    return stem_in(stemmer, word.casefold()) if stemmer else word.casefold()


@lru_cache(maxsize=100_000)
def _commonness(word: str, script: str, code: str) -> float:
    return max(_zipf(word.lower(), code), _zipf(_stem(word, script, code), code))


@lru_cache(maxsize=100_000)
def _script(term: str) -> str:
    return "UNSPACED" if is_unspaced(term) else script_of(term)


def _zipf(word: str, code: str) -> float:
    from wordfreq import get_frequency_dict  # slow to import, and needed only to forget

    frequency = get_frequency_dict(code, "small").get(word)
    return math.log10(frequency) + 9 if frequency else 0
