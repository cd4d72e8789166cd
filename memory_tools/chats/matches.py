"""A search for chats as a person wants it: each chat once, and an honest word on how it matches."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from memory_tools.base.words import UNSPACED, is_stop_word, stems
from memory_tools.chats.message import Message
from memory_tools.chats.threads import Threads
from memory_tools.search.cache import Snapshot
from memory_tools.search.fusion import Keywords
from memory_tools.search.passages import passages
from memory_tools.search.ranking import Hit

_FEW, _MOST_WORDS = 3, 12
_WORTH_A_GUESS = 0.3
_BEFORE, _EXCERPT = 25, 200


@dataclass(frozen=True)
class Match:
    message: Message
    """The chat's best."""
    exact: bool
    """It has every word of the query, in some form or as a word's start. If not, it is a guess."""
    excerpt: str
    """Of the passage that matched, from just before the first such word."""
    words: tuple[str, ...] = ()
    """Those words, as the message spells them."""


def matching_chats(threads: Threads, query: str, limit: int) -> list[Match]:
    snapshot, seen = threads.index.cache.snapshot(), set[str]()
    if not snapshot.rows:
        return []
    typed = [_Typed(word) for word in _words_of(query)]
    keys = set.intersection(*(word.keys_in(snapshot) for word in typed)) if typed else set()
    worded = {(row.entry.thread, row.entry.id) for row in map(snapshot.rows.__getitem__, keys)}

    def best(count: int, allowed: Callable[[Message], bool]) -> list[Hit[Message]]:
        def keep(message: Message) -> bool:
            if is_new := message.thread not in seen and allowed(message):
                seen.add(message.thread)
            return is_new

        return threads.hits(query, count, keep)

    exact = best(limit, lambda message: (message.thread, message.id) in worded) if keys else []
    near = best(_FEW, bool) if len(exact) < _FEW else []
    hits = [*exact, *(hit for hit in near if hit.likeness >= _WORTH_A_GUESS)][:limit]
    return [
        Match(hit.entry, hit.key in keys, _excerpt(hit, typed), _spelt(hit, typed)) for hit in hits
    ]


class _Typed:
    """A word of the query."""

    def __init__(self, word: str) -> None:
        self._word = word
        self._start = regex.compile(rf"(?i)(?<![^\W_{UNSPACED}]){regex.escape(word)}")
        self._stems = stems(word) if word.isalnum() else set()  # "C++" is no form of "C"

    def keys_in(self, snapshot: Snapshot[Message]) -> set[str]:
        columns = snapshot.columns
        inflected = Keywords(columns, self._word).shares == 1 if self._stems else []
        rows = ((key, row) for key, row in snapshot.rows.items() if self._word in row.text.lower())
        found = {key for key, row in rows if self._start.search(row.text)}
        return found | {columns.keys[at] for at in columns.owners[inflected]}

    def match_in(self, text: str) -> regex.Match[str] | None:
        forms = (m for m in regex.finditer(r"\w+", text) if self._stems & stems(m[0]))
        return self._start.search(text) or next(forms, None)


def _spelt(hit: Hit[Message], typed: list[_Typed]) -> tuple[str, ...]:
    found = (word.match_in(hit.entry.text) for word in typed)
    return tuple(match[0] for match in found if match)


def _words_of(query: str) -> list[str]:
    pieces = filter(None, (piece.strip(",;:!?\"'«»“”()").rstrip(".") for piece in query.split()))
    every = list(dict.fromkeys(piece.lower() for piece in pieces))
    return ([word for word in every if not is_stop_word(word)] or every)[:_MOST_WORDS]


def _excerpt(hit: Hit[Message], typed: list[_Typed]) -> str:
    parts = passages(hit.entry.text)
    places = [[it.start() for word in typed if (it := word.match_in(part))] for part in parts]
    number = max(range(len(parts)), key=lambda n: (len(places[n]), n == hit.passage))
    text, at = "".join(parts[number:]), min(places[number], default=0)
    start = 0 if at <= _BEFORE else text.find(" ", at - _BEFORE, at) + 1 or at - _BEFORE
    plain = regex.sub(r"[*`|]|(?<!\w)#+", "", text[start : start + 2 * _EXCERPT])
    return ("… " * bool(number or start) + " ".join(plain.split()))[:_EXCERPT]
