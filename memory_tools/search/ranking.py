"""From a query and the store's nearest records to the best records, each with its passage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic

import numpy as np

from memory_tools.base.errors import InputError
from memory_tools.search.cache import Snapshot, T
from memory_tools.search.columns import Columns
from memory_tools.search.dates import Period
from memory_tools.search.fusion import Keywords, Scores, Signals, Weights
from memory_tools.search.rerank import MOST_RERANKED, reranked
from memory_tools.search.sketches import as_bits, cosines, sketch
from memory_tools.store.embedder import TokenVectors


@dataclass(frozen=True)
class Query:
    text: str
    periods: list[Period]
    nearest: dict[str, float]
    """The cosines of the records that the store finds nearest, by key."""
    vector: Sequence[float] | None = None
    """With it, the later passages of long texts count by their meaning too."""


@dataclass(frozen=True)
class Hit(Generic[T]):
    key: str
    entry: T
    passage: int
    """The number of the one that matched."""
    likeness: float
    """Its cosine, and half the share of the query's words that it has."""


def rank(
    snapshot: Snapshot[T],
    query: Query,
    weights: Weights,
    limit: int,
    keep: Callable[[T], bool],
    reranker: TokenVectors | None = None,
) -> list[Hit[T]]:
    """The best `limit` by meaning, keywords and dates together. No score is too low."""
    if not isinstance(limit, int) or limit < 1:
        raise InputError(f"The limit is {limit!r}. Pass a whole number, 1 or more.")
    if not snapshot.rows:
        return []
    columns = snapshot.columns
    signals = Signals(columns, _cosines(columns, query), Keywords(columns, query.text), weights)
    scores = signals.fused(query.periods)
    order = np.argsort(-scores, kind="stable")
    kept = (at for at in order if keep(snapshot.rows[columns.keys[at]].entry))
    best = np.fromiter(islice(kept, max(limit, MOST_RERANKED) if reranker else limit), int)
    if reranker:
        best = reranked(best, scores, snapshot, query.text, signals, reranker)[:limit]
    hits = []
    for at in best:
        key, number = columns.keys[at], signals.best_passage(at)
        hits.append(Hit(key, snapshot.rows[key].entry, number, signals.likeness(at, number)))
    return hits


def _cosines(columns: Columns, query: Query) -> Scores:
    """For each passage. A record's own vector stands for its first."""
    found = np.full(len(columns.lengths), np.nan)
    if query.vector:
        sketched = np.flatnonzero(columns.sketches[:, 0])
        found[sketched] = cosines(columns.sketches[sketched], as_bits([sketch(query.vector)]))
    for key in query.nearest.keys() & columns.places.keys():
        found[columns.starts[columns.places[key]]] = query.nearest[key]
    return found
