"""A search for chats as a person wants it: each chat once, and an honest word on how it matches."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from memory_tools.base.words import stems
from memory_tools.chats.message import Message
from memory_tools.chats.threads import Threads
from memory_tools.search.fusion import Keywords
from memory_tools.search.index import QUERY_CHARACTERS

_FEW = 3
_WORDS_BEFORE, _EXCERPT = 3, 200


@dataclass(frozen=True)
class Match:
    message: Message
    """The chat's best."""
    exact: bool
    """It has a word of the query. If not, it is only the nearest in meaning."""
    excerpt: str
    """From just before that word."""


def matching_chats(threads: Threads, query: str, limit: int) -> list[Match]:
    snapshot, query, seen = threads.index.cache.snapshot(), query[:QUERY_CHARACTERS], set[str]()
    if not snapshot.rows:
        return []
    places = Keywords(snapshot.columns, query).scores.nonzero()[0]
    worded = {snapshot.rows[snapshot.columns.keys[at]].entry.id for at in places}

    def best(count: int, allowed: Callable[[Message], bool]) -> list[Message]:
        def keep(message: Message) -> bool:
            if is_new := message.thread not in seen and allowed(message):
                seen.add(message.thread)
            return is_new

        return threads.search(query, count, keep=keep)

    exact = best(limit, lambda message: message.id in worded) if worded else []
    near = best(_FEW, bool) if len(exact) < _FEW and threads.index.embedder else []
    return [Match(m, m.id in worded, _excerpt(m.text, query)) for m in exact + near][:limit]


def _excerpt(text: str, query: str) -> str:
    words, wanted = re.sub(r"[*`#|]", "", text).split(), stems(query)
    at = next((at for at, word in enumerate(words) if stems(word) & wanted), 0)
    start = max(0, at - _WORDS_BEFORE)
    return ("… " * bool(start) + " ".join(words[start : start + _EXCERPT]))[:_EXCERPT]
