"""Words and their stems, with no need to know the language of a text."""

import threading
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import regex
import Stemmer

# These scripts put no spaces between words, so their "words" are pairs of characters.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(rf"[{UNSPACED}]+")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")

# The script tells the language well enough, except Latin, where we apply two stemmers in turn.
_LANGUAGES = {
    "LATIN": ("english", "french"),
    "CYRILLIC": ("russian",),
    "GREEK": ("greek",),
    "ARABIC": ("arabic",),
    "DEVANAGARI": ("hindi",),
}
_LISTS = tomllib.loads(Path(__file__).with_name("stop_words.toml").read_text("utf-8"))
_NOT_ONLY_GRAMMAR = {"son", "ton", "été"}  # also a child, a weight and the summer
_STOP_WORDS = frozenset(" ".join(_LISTS.values()).split()) - _NOT_ONLY_GRAMMAR

_stemmer = cache(lambda language: Stemmer.Stemmer(language, 0))
_stemmer_lock = threading.Lock()  # a stemmer keeps state while it works


def all_words(text: str) -> list[str]:
    if not text.isascii():
        text = _UNSPACED_RUN.sub(_in_pairs, unicodedata.normalize("NFKC", text))
    return _WORD.findall(text)


def _in_pairs(run: regex.Match[str]) -> str:
    return "".join(f" {run[0][at : at + 2]} " for at in range(len(run[0]) - 1 or 1))


def is_stop_word(word: str) -> bool:
    return word.lower() in _STOP_WORDS


def words(text: str) -> list[str]:
    """The words of a text as written, less those that only serve grammar."""
    return [word for word in all_words(text) if not is_stop_word(word)]


def script_of(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """What the inflected forms of a word share: "Казани" and "Казань" both give "казан"."""
    word, script = word.casefold(), script_of(word)
    for language in _LANGUAGES.get(script, ()):
        word = stem_in(language, word)
    return without_accents(word) if script == "LATIN" else word


def stem_in(language: str, word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer(language).stemWord(word))


def without_accents(word: str) -> str:
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))


def stems(text: str) -> set[str]:
    return {stem(word) for word in words(text)}


def root(word: str) -> str:
    """Looser than a stem: "allergy" and "allergic" have the same."""
    return word if word.isdigit() else stem(word)[:4]


def roots(text: str) -> set[str]:
    return set(map(root, words(text)))
