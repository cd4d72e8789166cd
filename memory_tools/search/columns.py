"""What ranking needs to know of many texts, as arrays that are quick to scan and to add to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from itertools import compress
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memory_tools.base.words import stem, words

Numbers = NDArray[np.int64]


class Position(NamedTuple):
    """Where a text stands among the others."""

    day: date
    group: str
    """Its chat, or for a fact the day on which it was learned."""
    number: int = -1
    """For a message, its number in the chat."""


@dataclass(frozen=True)
class Columns:
    keys: list[str]
    table: Numbers
    """For each text: its day, a hash of its group, its number, its length, and if it asks."""
    terms: NDArray[np.uint32]
    """Those of all the texts, one after another."""

    @classmethod
    def of(cls, keys: list[str], texts: Sequence[str], positions: Sequence[Position]) -> "Columns":
        packed_piece = cache(_packed)  # most pieces of a text have been seen in another
        packed = [b"".join(map(packed_piece, text.split())) for text in texts]
        lines = [
            (day.toordinal(), hash(group), number, len(terms) // 4, "?" in text or "？" in text)
            for (day, group, number), terms, text in zip(positions, packed, texts, strict=True)
        ]
        table = np.array(lines, np.int64).reshape(-1, 5)
        return cls(keys, table, np.frombuffer(b"".join(packed), "<u4"))

    def __add__(self, other: "Columns") -> "Columns":
        table, terms = np.vstack([self.table, other.table]), np.hstack([self.terms, other.terms])
        return Columns(self.keys + other.keys, table, terms)

    def without(self, keys: Collection[str]) -> "Columns":
        kept = np.ones(len(self.keys), bool)
        kept[[self.places[key] for key in keys if key in self.places]] = False
        if kept.all():
            return self
        terms = self.terms[np.repeat(kept, self.lengths)]
        return Columns(list(compress(self.keys, kept.tolist())), self.table[kept], terms)

    @cached_property
    def places(self) -> dict[str, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @property
    def days(self) -> Numbers:
        return self.table[:, 0]

    @cached_property
    def groups(self) -> Numbers:
        """Numbered from 0."""
        return np.unique(self.table[:, 1], return_inverse=True)[1]

    @property
    def lengths(self) -> Numbers:
        """In terms."""
        return self.table[:, 3]

    @property
    def asks(self) -> Numbers:
        return self.table[:, 4]

    @cached_property
    def previous(self) -> Numbers:
        """For each text, the place of the message before it in its chat, or -1."""
        numbers, previous = self.table[:, 2], np.full(len(self.keys), -1)
        messages = np.flatnonzero(numbers >= 0)
        order = messages[np.argsort((self.groups << 32 | numbers)[messages])]
        same_chat = self.groups[order[:-1]] == self.groups[order[1:]]
        previous[order[1:][same_chat]] = order[:-1][same_chat]
        return previous

    @cached_property
    def following(self) -> Numbers:
        following, later = np.full(len(self.keys), -1), np.flatnonzero(self.previous >= 0)
        following[self.previous[later]] = later
        return following

    def having(self, word_stem: str) -> tuple[Numbers, Numbers]:
        """The places of the texts that have it, and how often each does."""
        found = np.flatnonzero(self.terms == _term(word_stem))
        return np.unique(np.searchsorted(self._ends, found, "right"), return_counts=True)

    @cached_property
    def _ends(self) -> Numbers:
        return np.cumsum(self.lengths)


def _term(word_stem: str) -> int:
    """A hash, so that there is no vocabulary to keep up, or to hold on to forgotten words."""
    return crc32(word_stem.encode())


def _packed(text: str) -> bytes:
    return b"".join([_term(stem(word)).to_bytes(4, "little") for word in words(text)])
