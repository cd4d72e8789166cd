"""What a memory is about. The embedder decides, so it works however the memory got in."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from cachetools import cached
from numpy.typing import NDArray

from memory_tools.base.words import stems
from memory_tools.store.embedder import Embedder

_TOPICS = tomllib.loads(files(__package__).joinpath("topics.toml").read_text("utf-8"))
_WORDS = {topic: stems(about["words"]) for topic, about in _TOPICS.items()}
_FOR_A_WORD = 0.3
_FOR_HEALTH = 0.15
"""An allergy that is filed under food does harm, and a taste that is filed under health none."""
_SMOOTHING = 0.5

Vectors = NDArray[np.float64]

TOPICS = tuple(_TOPICS)


class Filing(NamedTuple):
    topic: str
    fit: float
    """How clearly the memory belongs there. It only orders the memories of one topic."""


class Filed(Protocol):
    @property
    def filing(self) -> Filing: ...


F = TypeVar("F", bound=Filed)


def by_meaning(fact: str, vector: Vectors, embedder: Embedder) -> Filing:
    (centre, weights), said = _learned(embedder), stems(fact)
    scores = (vector - centre) @ weights
    scores += [_FOR_A_WORD * bool(said & _WORDS[t]) + _FOR_HEALTH * (t == "health") for t in TOPICS]
    return Filing(TOPICS[scores.argmax()], round(float(scores.max()), 3))


def by_words(fact: str) -> Filing:
    said = stems(fact)
    # Last, because "Sister lives in Oslo" is about the sister.
    order = sorted(TOPICS, key=lambda topic: topic in ("identity", "home"))
    return Filing(next((topic for topic in order if said & _WORDS[topic]), "other"), 0)


def vital(memories: Iterable[F]) -> list[F]:
    """Those that belong in every prompt. Any first few of them cover the vital topics fairly."""
    places = ((_TOPICS[m.filing.topic].get("vital", 0), place, m) for place, m in _placed(memories))
    shares = [(place / most, memory) for most, place, memory in places if place < most]
    return [memory for _, memory in sorted(shares, key=lambda pair: pair[0])]


def in_turns(memories: Iterable[F]) -> list[F]:
    """The clearest of each topic, then the next of each, so that a first page shows every topic."""
    return [memory for _, memory in sorted(_placed(memories), key=lambda pair: pair[0])]


def _placed(memories: Iterable[F]) -> Iterable[tuple[int, F]]:
    """Each memory with its place within its topic, from 0."""
    seen = Counter[str]()
    for memory in sorted(memories, key=lambda memory: -memory.filing.fit):
        yield seen[memory.filing.topic], memory
        seen[memory.filing.topic] += 1


@cached({}, key=lambda embedder: embedder.name)
def _learned(embedder: Embedder) -> tuple[Vectors, Vectors]:
    """The examples' mean, and a ridge regression from a vector to a score for each topic."""
    labels = {note: n for n, topic in enumerate(TOPICS) for note in _TOPICS[topic]["examples"]}
    vectors, wanted = (
        unit_vectors(embedder, list(labels)),
        np.eye(len(TOPICS))[list(labels.values())],
    )
    centred = vectors - vectors.mean(0)
    similarities = centred @ centred.T + _SMOOTHING * np.eye(len(labels))
    return vectors.mean(0), centred.T @ np.linalg.solve(similarities, wanted)


def unit_vectors(embedder: Embedder, texts: list[str]) -> Vectors:
    vectors = np.array(embedder.embed_documents(texts), dtype=np.float64)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
