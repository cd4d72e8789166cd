"""A closer look at the best messages, by late interaction.

One vector blurs a whole message. Here each token of the query finds the token nearest to it in
meaning, within the message or one beside it, and rare words count for more.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_tools.base.words import stems
from memory_tools.search.cache import Snapshot
from memory_tools.search.columns import Numbers
from memory_tools.search.fusion import Scores, Signals
from memory_tools.search.passages import passages
from memory_tools.store.embedder import Tokens, TokenVectors

MOST_RERANKED = 40
_TOKENS_READ = 800  # it is what the time depends on
_WEIGHT, _BESIDE, _COMMON_WORD = 9, 0.9, 0.2
_WORDS_READ = 44


def reranked(
    best: Numbers,
    scores: Scores,
    snapshot: Snapshot[Any],
    query: str,
    signals: Signals,
    model: TokenVectors,
) -> Numbers:
    """`best` are places in the snapshot's columns. As many as there is time for change order."""
    columns, keywords = snapshot.columns, signals.keywords

    def excerpt(at: int) -> str:
        text = snapshot.rows[columns.keys[at]].text
        return _excerpt(passages(text)[signals.best_passage(at)], keywords.rarity)

    texts = map(excerpt, best[:MOST_RERANKED])
    asked, *read = model.token_vectors(chain([query], texts), _TOKENS_READ)
    if len(read) < 2 or not asked.words:
        return best
    first, wanted = best[: len(read)], _directions(asked)
    own = {
        at: (wanted @ _directions(tokens).T).max(axis=1, initial=0)
        for at, tokens in zip(first, read, strict=True)
    }
    weights = _weights(asked.words, keywords.rarity)
    matches = []
    for at in first:
        beside = (
            _BESIDE * own[n] for n in (columns.previous[at], columns.following[at]) if n in own
        )
        matches.append(weights @ np.max([own[at], *beside], axis=0))
    # Scores spread further the more texts there are, so the new signal is scaled to them.
    again = scores[first] + _WEIGHT * scores[first].std() * np.array(matches)
    return np.concatenate([first[np.argsort(-again, kind="stable")], best[len(read) :]])


def _excerpt(text: str, rarity: Mapping[str, float]) -> str:
    """Of a passage, the stretch that has most of the query's words."""
    words = text.split()
    starts = range(0, max(1, len(words) - _WORDS_READ // 2), _WORDS_READ // 2)
    stretches = [" ".join(words[at : at + _WORDS_READ]) for at in starts]
    return max(
        stretches, key=lambda part: sum(rarity[term] for term in rarity.keys() & stems(part))
    )


def _directions(tokens: Tokens) -> NDArray[Any]:
    """Each token's vector is largely that of its whole sentence, so some of that is taken out."""
    own = tokens.vectors - 0.5 * tokens.vectors.sum(axis=0) / max(len(tokens.words), 1)
    return np.asarray(own / np.linalg.norm(own, axis=1, keepdims=True))


def _weights(words: Sequence[str], rarity: Mapping[str, float]) -> Scores:
    """For each token, given as the word that it is part of. A word's tokens share its weight."""
    rare = (max((rarity.get(term, 0) for term in stems(word)), default=0) for word in words)
    weights = (np.fromiter(rare, float) + _COMMON_WORD) / list(map(words.count, words))
    return np.asarray(weights / weights.sum())
