"""Judges whether a sentence gives a fact away. No one sign is enough, so they are added up.

"Peel the apple" shares a word with "Works at Apple". But it has no capital, is far from it in
meaning, and says nothing of the user.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from memory_tools.base.words import is_stop_word, stem
from memory_tools.forgetting.language import Inflection, Sentence, initial, terms

_COMMONEST, _RAREST = 6.5, 2.5  # on the Zipf scale
_RARE = 0.35

_WEIGHTS = {
    "share of the fact": 3,
    "rarest word": 3.5,
    "several words": 1,
    "a word with no other use": 2.5,
    "its name, with the capital": 2.5,
    "its name, without": -2.5,
    "only a number": -0.5,
    "next to I, my, you or your": 1.5,
    "said to the user": 1,
    "the assistant, in general": -3,
}
_FOR_MEANING, _ENOUGH, _DOUBT = 6.5, 6.7, 3.5
IN_REPLY = 4.5
"""The evidence to add for a reply to the message that stated the fact."""
UNKNOWN_SIMILARITY = 0.4
"""What to assume with no embedder."""


def gives_away(evidence: float, similarity: float) -> bool:
    return evidence + _FOR_MEANING * max(similarity, 0) >= _ENOUGH


def is_doubtful(evidence: float, similarity: float) -> bool:
    return gives_away(evidence + _DOUBT, similarity)


class Matcher:
    def __init__(self, fact: str) -> None:
        self.fact = fact
        written = terms(fact)
        self._inflection = Inflection(written)
        self._matches: dict[str, frozenset[str]] = {}
        # "Will" and "May" are names, if written so in the middle of a sentence.
        self.names = {
            w for w in written[1:] if w[0].isupper() and len(w) > 1 and not fact.istitle()
        }
        self._roots = {
            word: self._inflection.roots(word)
            for word in written
            if word in self.names or not is_stop_word(word)
        }
        self.initials = set(map(initial, self._roots))
        self.tell_from([])

    def tell_from(self, other_facts: Iterable[Sequence[str]]) -> None:
        """Weigh its words against the user's other memories, given as their terms."""
        self._rivals = [(hits, words) for words in other_facts if (hits := self.hits(words))]
        self._rivals_words: dict[frozenset[str], set[str]] = {}
        # A word that many memories have, such as the user's own name, says little about this one.
        shared = Counter(word for hits, _ in self._rivals for word in hits)
        self._weights = {w: self._rarity(w) / math.sqrt(1 + shared[w] / 2) for w in self._roots}

    @property
    def words(self) -> Collection[str]:
        """Those that count."""
        return self._roots.keys()

    @property
    def rare_words(self) -> set[str]:
        return {word for word, weight in self._weights.items() if weight >= _RARE}

    def touches(self, words: Sequence[str]) -> bool:
        return not self._roots or bool(self.hits(words))

    def evidence(self, sentence: Sentence) -> float | None:
        """All the signs but meaning, which is slow to get. None if they share no word."""
        if not self._roots:  # a fact made of emoji or of little words
            return math.inf if _plain(self.fact) in _plain(sentence.text) else None
        hits = self.hits(sentence.terms)
        if not hits or self._about_another(hits, sentence.terms):
            return None
        return sum(_WEIGHTS[sign] * value for sign, value in self._signs(hits, sentence).items())

    def share(self, words: Sequence[str]) -> float:
        """How much of the fact these words have, from 0 to 1. Rare words count for more."""
        return sum(map(self._weights.__getitem__, self.hits(words))) / (
            sum(self._weights.values()) or 1
        )

    def hits(self, words: Sequence[str]) -> frozenset[str]:
        """Those of the fact's words that appear among these, in any form."""
        for word in words:
            if word not in self._matches:
                self._matches[word] = self._forms_of(word)
        return frozenset().union(*map(self._matches.__getitem__, words))

    def _signs(self, hits: frozenset[str], sentence: Sentence) -> dict[str, float]:
        words = sentence.terms
        places = [at for at, word in enumerate(words) if self._matches[word]]
        named = [at for at in places if self._matches[words[at]] & self.names]
        tidy = words[0][0].isupper()  # so a missing capital means something
        capital = any(words[at][0].isupper() for at in named)
        return {
            "share of the fact": self.share(words),
            "rarest word": max(map(self._weights.__getitem__, hits)),
            "several words": len(hits) > 1,
            "a word with no other use": any(self._weights[w] == 1 and w.isalpha() for w in hits),
            "its name, with the capital": capital,
            "its name, without": tidy and bool(named) and not capital,
            "only a number": all(word.isdigit() for word in hits),
            "next to I, my, you or your": any(
                {at - 1, at - 2} & sentence.pronouns for at in places
            ),
            "said to the user": sentence.by_assistant and bool(sentence.pronouns),
            "the assistant, in general": sentence.by_assistant and not sentence.pronouns,
        }

    def _rarity(self, word: str) -> float:
        """From nearly 0 for the commonest words to 1."""
        zipf = _COMMONEST - len(word) if word.isdigit() else self._inflection.commonness(word)
        rarity = (_COMMONEST - zipf) / (_COMMONEST - _RAREST)
        return min(max(rarity, _RARE if word in self.names else 0.05), 1)

    def _about_another(self, hits: frozenset[str], words: Sequence[str]) -> bool:
        """ "I'm allergic to shellfish" belongs to that memory, not to "Allergic to nuts"."""
        if hits == self._roots.keys():
            return False
        if hits not in self._rivals_words:
            rarity = cache(self._rarity)
            rests = (
                [w for w in theirs if not (is_stop_word(w) or self._matches[w])]
                for shared, theirs in self._rivals
                if hits <= shared
            )
            self._rivals_words[hits] = {stem(max(r, key=rarity)) for r in rests if r}
        return not self._rivals_words[hits].isdisjoint(map(stem, words))

    def _forms_of(self, other: str) -> frozenset[str]:
        if initial(other) not in self.initials:
            return frozenset()
        if is_stop_word(other):
            return frozenset({other} & self._roots.keys())
        roots = self._inflection.roots(other)
        return frozenset(
            word
            for word, own in self._roots.items()
            if not is_stop_word(word) and (own & roots or self._inflection.derived(word, other))
        )


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".")
