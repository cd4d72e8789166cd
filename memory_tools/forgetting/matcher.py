"""Decides, by words alone, whether a sentence mentions a fact.

In "Lives in Kazan", "lives" only frames the fact and "Kazan" is the fact. A word is distinctive
if it is a name, a number or rare in its language; a fact with none has its rarest word.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files

from memory_tools.base.words import all_words, is_stop_word, stem, stems
from memory_tools.forgetting.inflection import Inflection

_FRAME = stems(files(__package__).joinpath("frame_words.txt").read_text("utf-8"))
_EVERYWHERE = 3
"""A word in this many other memories, such as the user's own name, says nothing about this one."""


class Matcher:
    def __init__(self, fact: str, other_facts: Iterable[Sequence[str]] = ()) -> None:
        """`other_facts` are the words of each memory that stays."""
        written = all_words(fact)
        self._inflection = Inflection(written)
        self._matches: dict[str, frozenset[str]] = {}
        # "Will" and "May" are names, if written so in the middle of a sentence.
        names = {w for w in written[1:] if w[0].isupper() and len(w) > 1 and not fact.istitle()}
        self._roots = {
            word: self._inflection.roots(word)
            for word in written
            if word in names or not is_stop_word(word)
        }
        self._content = {w for w in self._roots if w in names or stem(w) not in _FRAME}
        self._content = self._content or set(self._roots)
        self._whole = " ".join(fact.casefold().split()).rstrip(".")

        sharing = ((self._hits(words) & self._content, words) for words in other_facts)
        self._others = [(shared, self._rest(words)) for shared, words in sharing if shared]
        used = Counter(word for shared, _ in self._others for word in shared)
        own = {word for word in self._content if used[word] < _EVERYWHERE} or self._content
        commonness = {word: self._inflection.commonness(word) for word in own}
        self._distinctive = {
            word
            for word in own
            if word in names
            or (commonness[word] < _rare_below(word) and not (word.isdigit() and len(word) < 2))
        } or set(sorted(own, key=lambda word: (commonness[word], word))[:1])

    def mentions(self, text: str, words: Sequence[str]) -> bool:
        """`words` are `all_words(text)`, which the caller works out once for all its matchers."""
        if not self._roots:  # a fact made of emoji or of little words
            return self._whole in " ".join(text.casefold().split())
        hits = self._hits(words)
        if not (hits & self._distinctive or len(hits & self._content) >= 2):
            return False
        return hits == self._roots.keys() or not self._about_another(hits & self._content, words)

    def overlap(self, words: Sequence[str]) -> int:
        """How many of the fact's words these have, distinctive or not."""
        return len(self._hits(words))

    def shares_distinctive(self, words: Sequence[str]) -> bool:
        return bool(self._hits(words) & self._distinctive)

    def _about_another(self, hits: frozenset[str], words: Sequence[str]) -> bool:
        """ "I'm allergic to shellfish" belongs to that memory, not to "Allergic to nuts"."""
        said = self._rest(words)
        return any(hits <= shared and (not rest or rest & said) for shared, rest in self._others)

    def _rest(self, words: Sequence[str]) -> set[str]:
        """The stems of the words that are not this fact's."""
        return {stem(w) for w in words if not is_stop_word(w) and not self._hits([w])} - _FRAME

    def _hits(self, words: Sequence[str]) -> frozenset[str]:
        """Those of the fact's words that appear among these, in any form."""
        for word in words:
            if word not in self._matches:
                self._matches[word] = self._forms_of(word)
        return frozenset().union(*map(self._matches.__getitem__, words))

    def _forms_of(self, other: str) -> frozenset[str]:
        if is_stop_word(other):
            return frozenset({other} & self._roots.keys())
        roots = self._inflection.roots(other)
        return frozenset(
            word
            for word, own in self._roots.items()
            if not is_stop_word(word) and (own & roots or self._inflection.derived(word, other))
        )


def _rare_below(word: str) -> float:
    """A script with no capitals does not show its names, so there more words count as rare."""
    return 6.0 if word.isalpha() and word.lower() == word.upper() else 5.0
