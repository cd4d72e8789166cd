"""Picks, from years of text, the little that may hold a word of a fact. It never misses one.

Judging a word's form is slow. So each different word is judged once, and the texts are then
searched for the few that passed.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from memory_tools.forgetting.inflection import initial
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.sentences import terms


class Sieve:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = [unicodedata.normalize("NFKC", text) for text in texts]
        pieces: set[str] = set()
        for text in texts:
            pieces.update(text.split())
        plain = {piece for piece in pieces if piece.isascii() and piece.isalpha()}
        simple = {piece for piece in plain if piece[0] != "j"}  # "jhabite" is two words
        self._words = defaultdict(list)
        for word in simple.union(terms("\n".join(pieces - simple))):
            self._words[initial(word)].append(word)

    def touching(self, matcher: Matcher) -> Sequence[int]:
        """The places of those texts, in order."""
        if not matcher.words:
            return range(len(self._texts))
        alike = (word for start in matcher.initials for word in self._words[start])
        forms = {word for word in (*alike, *matcher.words) if matcher.hits([word])}
        found: set[int] = set()
        for form in forms:
            if any(map(str.isdigit, form)):  # 85000 may be written "85,000" or "85k"
                search = re.compile(r"\D?".join(map(re.escape, form.rstrip("0") or "0"))).search
                found.update(at for at, text in enumerate(self._texts) if search(text))
            elif not any(other in form and other != form for other in forms):
                found.update([at for at, text in enumerate(self._texts) if form in text])
        return sorted(found)
