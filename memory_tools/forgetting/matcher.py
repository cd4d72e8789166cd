"""Judges whether a sentence gives a fact away. No one sign is enough, so they are added up.

"Peel the apple" shares a word with "Works at Apple". But it has no capital, is far from it in
meaning, and says nothing of the user. `benchmarks/forgetting.py fit` finds the weights.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise

from memory_tools.base.words import script_of
from memory_tools.forgetting.language import ALIKE, DERIVED, SAME, Language, decoded, folded, terms
from memory_tools.forgetting.meaning import Reading

Signs = dict[str, float]

_COMMONEST, _RAREST = 6.5, 2.5  # on the Zipf scale
_GRAMMAR = 6.0
"""A word that is commoner than this only serves grammar."""
_RARE, _TELLING = 0.35, 0.75
_LONGEST_QUERY = 60

WITH_MEANING: Signs = {
    "any": -7.0,
    "share of the fact": 3.3,
    "rarest word": 1.7,
    "several words": 1.4,
    "a word with no other use": 1.0,
    "its name, with the capital": 1.9,
    "its name, without": -2.5,
    "by the assistant": -3.7,
    "a question": -1.9,
    "similar": 6.5,
    "personal": 3.2,
    "personal reply": 5.3,
    "speaks of the user": 1.5,
    "calls it the user's": 1.8,
}
WORDS_ONLY: Signs = {
    "any": -3.0,
    "share of the fact": 4.5,
    "rarest word": 1.6,
    "several words": 1.6,
    "a word with no other use": 0.7,
    "its name, with the capital": 1.6,
    "its name, without": -4.3,
    "by the assistant": -1.5,
    "a question": -1.5,
}
"""For a sentence that no embedder has read."""
CUT, OFFERED = 0.0, -3.0


def score(signs: Signs) -> float:
    """The log odds that the sentence gives the fact away."""
    weights = WITH_MEANING if "similar" in signs else WORDS_ONLY
    if "word for word" in signs:
        return math.inf
    return sum(weight * signs.get(name, 0) for name, weight in weights.items())


def signs_of(reading: Reading, by_assistant: bool, before: Iterable[str] = ()) -> Signs:
    """`before` are the sentence's words that stand just before one of the fact's."""
    the_users = reading.yours if by_assistant else reading.mine
    return {
        "any": 1,
        "similar": reading.similar,
        "personal": reading.personal,
        "by the assistant": by_assistant,
        "personal reply": reading.personal * by_assistant,
        "speaks of the user": bool(the_users),
        "calls it the user's": not the_users.isdisjoint(before),
    }


class Matcher:
    def __init__(self, fact: str) -> None:
        self.fact = fact
        self._language = Language(terms(fact))
        written = self._language.words(terms(fact))
        # "Will" and "May" are names, if written so in the middle of a sentence.
        self.names = {w for w in written[1:] if w[0].isupper() and w[1:] and not fact.istitle()}
        self.words = {w for w in written if w in self.names or not self._is_grammar(w)}
        """Those that count."""
        self._starts = {folded(word)[:3] for word in self.words}
        self._joined = " ".join(map(folded, self.words))
        self._close: dict[str, dict[str, float]] = {}
        self.tell_from([])

    def tell_from(self, other_facts: Iterable[Sequence[str]]) -> None:
        """Weigh its words against the user's other memories, given as their terms."""
        self._rivals = [(set(hits), words) for words in other_facts if (hits := self.hits(words))]
        self._rivals_words: dict[frozenset[str], set[str]] = {}
        # A word that many memories have, such as the user's own name, says little about this one.
        shared = Counter(word for hits, _ in self._rivals for word in hits)
        self._weights = {w: self._rarity(w) / math.sqrt(1 + shared[w] / 2) for w in self.words}

    @property
    def rare_words(self) -> set[str]:
        return {word for word, weight in self._weights.items() if weight >= _RARE}

    @property
    def rarest(self) -> float:
        return max(self._weights.values(), default=0)

    def has_rare(self, words: Iterable[str]) -> bool:
        return any(self._weights[word] >= _RARE for word in self.hits(words, DERIVED))

    def has_telling(self, words: Sequence[str]) -> bool:
        """Whether they have a word that is seldom said of anything else, or its main name.

        That is "London" in "Lives in London", and not "Monday" in "Has therapy on Monday".
        """
        hits = self.hits(words, DERIVED)
        rarest = min(sorted(self.words), key=self._language.commonness, default="")
        unique = [folded(w) for w in self.hits(words) if self._weights[w] == 1 and len(w) > 4]
        return (
            any(self._weights[word] >= _TELLING for word in hits)
            or (rarest in hits and rarest in self.names)
            or any(word in folded(other) for word in unique for other in words)  # as in a URL
        )

    def makes_up(self, words: Sequence[str]) -> bool:
        """Whether its words are most of these."""
        if len(words) > _LONGEST_QUERY:
            return False
        theirs = {word for word in self._language.words(words) if not self._is_grammar(word)}
        return 2 * len(self.hits(words, DERIVED)) > len(theirs)

    def is_in(self, text: str) -> bool:
        """For a fact that is made of emoji or of little words, and so has no `words`."""
        return not self.words and _plain(self.fact) in _plain(decoded(text))

    def hits(self, words: Iterable[str], at_least: float = ALIKE) -> dict[str, float]:
        """Those of the fact's words that appear among these, each with how closely."""
        found: dict[str, float] = {}
        for other in words:
            for word, closeness in self._close_to(other).items():
                if closeness >= max(at_least, found.get(word, 0)):
                    found[word] = closeness
        return found

    def before_hits(self, words: Sequence[str]) -> list[str]:
        """Such as "my" in "My python is ill"."""
        pairs = pairwise(self._language.words(words))
        return [before.lower() for before, word in pairs if self.hits([word], DERIVED)]

    def share(self, words: Sequence[str]) -> float:
        """How much of the fact these words have, from 0 to 1. Rare words count for more."""
        found = sum(self._weights[word] * close for word, close in self.hits(words).items())
        return found / (sum(self._weights.values()) or 1)

    def signs(self, text: str, words: Sequence[str], by_assistant: bool) -> Signs | None:
        """All but those of meaning, which are slow to get. None if nothing ties it to the fact."""
        if not self.words:  # a fact made of emoji or of little words
            return {"word for word": 1} if self.is_in(text) else None
        if not (hits := self.hits(words)):
            return None
        weighed = {word: self._weights[word] * close for word, close in hits.items()}
        same = {word for word, close in hits.items() if close == SAME}
        named = [word for word in words if self.names.intersection(self._close_to(word))]
        capital = any(word[0].isupper() for word in named)
        whole = hits.keys() == self.words
        return {
            "any": 1,
            "share of the fact": self.share(words),
            "rarest word": max(weighed.values()),
            "only common words": sum(map(self._weights.__getitem__, hits)) < _RARE and not whole,
            "several words": min(len(hits), 3) - 1,
            "about another memory": self._about_another(hits, words),
            "only a year": all(map(_is_year, hits)) and not whole,
            "a word with no other use": any(self._weights[w] == 1 and w.isalpha() for w in same),
            "its name, with the capital": capital,
            "its name, without": words[0][0].isupper() and bool(named) and not capital,
            "by the assistant": by_assistant,
            "a question": "?" in text or "？" in text,
        }

    def _close_to(self, other: str) -> dict[str, float]:
        if other not in self._close:
            plain = folded(other)
            may_be = plain[:3] in self._joined or any(start in plain for start in self._starts)
            words = self.words if may_be else ()
            if may_be and self._is_grammar(other):  # "will" is no form of the name Will
                self._close[other] = {other: SAME} if other in self.words else {}
            else:
                pairs = ((word, self._language.closeness(word, other)) for word in words)
                self._close[other] = {word: close for word, close in pairs if close}
        return self._close[other]

    def _is_grammar(self, word: str) -> bool:
        is_one_letter = len(word) == 1 and word.isalpha() and script_of(word) != "CJK"
        return is_one_letter or self._language.commonness(word) >= _GRAMMAR

    def _rarity(self, word: str) -> float:
        """From nearly 0 for the commonest words to 1."""
        digits = 2 if _is_year(word) else len(word)
        zipf = _COMMONEST - digits if word.isdigit() else self._language.commonness(word)
        rarity = (_COMMONEST - zipf) / (_COMMONEST - _RAREST)
        return min(max(rarity, _RARE if word in self.names else 0.05), 1)

    def _about_another(self, hits: Collection[str], words: Sequence[str]) -> bool:
        """ "I'm allergic to shellfish" belongs to that memory, not to "Allergic to nuts"."""
        if (found := frozenset(hits)) == self.words:
            return False
        if found not in self._rivals_words:
            rarity = cache(self._rarity)
            rivals = (
                self._language.words(theirs) for shared, theirs in self._rivals if found <= shared
            )
            rests = (
                [w for w in some if not (self._is_grammar(w) or self._close_to(w))]
                for some in rivals
            )
            self._rivals_words[found] = {max(rest, key=rarity) for rest in rests if rest}
        theirs = self._rivals_words[found]
        return any(
            self._language.closeness(word, other) > ALIKE for word in theirs for other in words
        )


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdecimal() and word[:2] in ("19", "20")


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
