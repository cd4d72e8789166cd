"""A sentence as the matcher reads it: its words and numbers, and where it speaks of the user."""

from dataclasses import dataclass

import regex

from memory_tools.base.words import all_words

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
