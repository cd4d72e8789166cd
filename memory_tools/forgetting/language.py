"""A sentence as the matcher reads it: its words and numbers, their forms, and how common they are.

Ranking can afford a rough stemmer. Erasure cannot, so this works out the fact's language first.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import regex

from memory_tools.base.words import all_words, script_of, stem_in, without_accents

_DIGIT = regex.compile(r"\d")
_DATE = regex.compile(r"\b(\d{4})-(\d\d)-(\d\d)\b")
_GROUPED = regex.compile(r"(?<![\d.,])\d{1,3}(?:[\p{Zs},.']\d{3})+(?!\d)")
_THOUSANDS = regex.compile(r"(?<=\d)(?:[kк]|\s(?:thousand|mille|ты[сщ]\w*))\b", regex.IGNORECASE)
_HAN = regex.compile(r"\p{Han}")
_RUN_ON_JE = regex.compile(r"\bj(?=ai\b|[hbcdfglmnprstv]\w{2})")  # "jhabite"

# The pronouns by which the user and the assistant mean the user.
_I = regex.compile(
    r"i|im|ive|me|my|we|our|je?|moi|mon|ma|mes|notre|nos"
    r"|я|мне|меня|мы|нас|мо(?:[йяеёию]|его|ей|ему|их|ем)|наш\w{0,3}|我"
)
_YOU = regex.compile(
    r"you|yours?|vous|tu|toi|votre|vos|ton|ta|tes"
    r"|вы|вас|вам|ты|тебе|тебя|ваш\w{0,3}|тво(?:[йяеёию]|его|ей|ему|их|ем)|[你您]"
)

# For each script, the languages to choose among: wordfreq's code, and the stemmer's name.
_LANGUAGES: dict[str, dict[str, str | None]] = {
    "LATIN": {"en": "english", "fr": "french", "de": "german", "es": "spanish"},
    "CYRILLIC": {"ru": "russian"},
    "GREEK": {"el": "greek"},
    "ARABIC": {"ar": "arabic"},
    "DEVANAGARI": {"hi": "hindi"},
    "CJK": {"zh": None},
    "HIRAGANA": {"ja": None},
    "HANGUL": {"ko": None},
}
_RUSSIAN_ENDING = re.compile(r"(?<=...)(?:[аяы]ми|[оеая]м|[ая]х|[ое]в|[аеиоуыюяйь]{1,2})$")
_FLEETING_VOWEL = re.compile(r"(?<=..)[ое](?=[кц]$)")  # "кошек" and "кошка"


@dataclass(frozen=True)
class Sentence:
    text: str
    terms: list[str]
    by_assistant: bool
    pronouns: set[int]
    """Which of the terms mean the user."""

    @classmethod
    def of(cls, text: str, role: str) -> "Sentence":
        words, pronoun = terms(text), _YOU if role == "assistant" else _I
        places = {at for at, word in enumerate(words) if pronoun.fullmatch(word.lower())}
        return cls(text, words, role == "assistant", places)


def terms(text: str) -> list[str]:
    """Its words. A date is one word, so is each Chinese character, and "85,000" equals "85k"."""
    if _DIGIT.search(text):
        text = _GROUPED.sub(
            lambda number: regex.sub(r"\D", "", number[0]), _DATE.sub(r"\1\2\3", text)
        )
        text = _THOUSANDS.sub("000", text)
    text = _RUN_ON_JE.sub("j ", text)
    return all_words(text if text.isascii() else _HAN.sub(r" \g<0> ", text))


class Inflection:
    """The rules of the language, one for each script, in which some words are written."""

    def __init__(self, words: Sequence[str]) -> None:
        self._codes = {}
        for script in {script_of(word) for word in words} & _LANGUAGES.keys():
            own = [word.lower() for word in words if script_of(word) == script]
            fit = {code: sum(_zipf(word, code) for word in own) for code in _LANGUAGES[script]}
            self._codes[script] = max(fit, key=fit.__getitem__)

    def commonness(self, word: str) -> float:
        """On the Zipf scale: "the" is 7.7, "morning" 5.3, "nurse" 4.4, and rare words 0."""
        code = self._codes.get(script_of(word))
        return max(_zipf(form, code) for form in (word.lower(), *self.roots(word))) if code else 0

    def roots(self, word: str) -> set[str]:
        word, script = word.casefold().replace("ё", "е"), script_of(word)
        stemmer = _LANGUAGES[script][self._codes[script]] if script in self._codes else None
        found = {stem_in(stemmer, word) if stemmer else word}
        if stemmer == "russian":  # its stemmer cuts "Иван" to "ива" but "Ивана" to "иван"
            found.add(_FLEETING_VOWEL.sub("", _RUSSIAN_ENDING.sub("", word)))
        elif script == "LATIN":  # people type with and without accents, and in either language
            found = {*map(without_accents, found), _plain(word).removesuffix("s") or word}
        return found

    def derived(self, word: str, other: str) -> bool:
        """Beyond inflection: "allergy" from "allergic", or "казанский" from "Казань"."""
        if word.isdigit() or _plain(word)[:4] != _plain(other)[:4]:
            return False
        # The shorter the root, the likelier that an unrelated word begins with it.
        shortest = 4 if script_of(word) == "CYRILLIC" else 5 if word.istitle() else 6
        roots = [_plain(root) for root in self.roots(word) if len(root) >= shortest]
        roots += [root[:-1] for root in roots if len(root) >= 7]  # "epileptic" and "epilepsy"
        word, other = _plain(word), _plain(other)
        shared = len(list(takewhile(bool, map(str.__eq__, word, other))))
        close = shared >= 6 and max(len(word), len(other)) - shared <= 3
        return close or other.startswith(tuple(roots))


def initial(word: str) -> str:
    """What all forms of a word have in common: its first letter, unless prefixes can come first."""
    return _initial(word[0])


@cache
def _initial(letter: str) -> str:
    return "" if script_of(letter) == "ARABIC" else _plain(letter)[:1]


def _plain(word: str) -> str:
    return without_accents(word.casefold())


def _zipf(word: str, code: str) -> float:
    from wordfreq import get_frequency_dict  # slow to import, and needed only to forget

    frequency = get_frequency_dict(code, "small").get(word)
    return math.log10(frequency) + 9 if frequency else 0
