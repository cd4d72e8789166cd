"""What ranking needs to know of many texts, as arrays that are quick to scan and to add to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from itertools import chain, compress, islice, repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from memory_tools.base.words import stem, words
from memory_tools.search.passages import passages
from memory_tools.search.sketches import Bits, as_bits

Numbers = NDArray[np.int64]

_HAN = regex.compile(r"\p{Han}")


class Position(NamedTuple):
    """Where a text stands among the others."""

    day: date
    group: str
    """Its chat, or for a fact the day on which it was learned."""
    number: int = -1
    """For a message, its number in the chat."""


@dataclass(slots=True)
class Text:
    text: str
    position: Position
    sketches: Sequence[str]
    """One for each of its first passages, or an empty one."""
    is_reply: bool


@dataclass(frozen=True)
class Columns:
    keys: list[str]
    table: Numbers
    """For each text: its day, a hash of its group, its number, if it asks, if it is a reply, and
    how many passages it has."""
    lengths: Numbers
    """For each passage, how many terms it has."""
    sketches: Bits
    """For each passage."""
    terms: NDArray[np.uint32]
    """Those of all the passages, one after another."""

    @classmethod
    def of(cls, texts: Mapping[str, Text]) -> "Columns":
        packed_piece = cache(_packed)  # most pieces of a text have been seen in another
        lines, packed, sketches = [], list[bytes](), list[str]()
        for one in texts.values():
            (day, group, number), parts = one.position, passages(one.text)
            asks = "?" in one.text or "？" in one.text
            lines.append((day.toordinal(), hash(group), number, asks, one.is_reply, len(parts)))
            packed += (b"".join(map(packed_piece, part.split())) for part in parts)
            sketches += islice(chain(one.sketches, repeat("")), len(parts))
        return cls(
            list(texts),
            np.array(lines, np.int64).reshape(-1, 6),
            np.array([len(terms) // 4 for terms in packed], np.int64),
            as_bits(sketches),
            np.frombuffer(b"".join(packed), "<u4"),
        )

    def __add__(self, other: "Columns") -> "Columns":
        return Columns(
            self.keys + other.keys,
            np.vstack([self.table, other.table]),
            np.hstack([self.lengths, other.lengths]),
            np.vstack([self.sketches, other.sketches]),
            np.hstack([self.terms, other.terms]),
        )

    def without(self, keys: Collection[str]) -> "Columns":
        kept = np.ones(len(self.keys), bool)
        kept[[self.places[key] for key in keys if key in self.places]] = False
        if kept.all():
            return self
        parts = kept[self.owners]
        return Columns(
            list(compress(self.keys, kept.tolist())),
            self.table[kept],
            self.lengths[parts],
            self.sketches[parts],
            self.terms[np.repeat(parts, self.lengths)],
        )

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
    def asks(self) -> Numbers:
        return self.table[:, 3]

    @property
    def is_reply(self) -> Numbers:
        return self.table[:, 4]

    @property
    def sizes(self) -> Numbers:
        """In passages."""
        return self.table[:, 5]

    @cached_property
    def starts(self) -> Numbers:
        """For each text, the place of its first passage."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owners(self) -> Numbers:
        """For each passage, the place of its text."""
        return np.repeat(np.arange(len(self.keys)), self.sizes)

    def passages_of(self, place: int) -> slice:
        return slice(self.starts[place], self.starts[place] + self.sizes[place])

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
        """The places of the passages that have it, and how often each does."""
        found = np.flatnonzero(self.terms == _term(word_stem))
        return np.unique(np.searchsorted(self._ends, found, "right"), return_counts=True)

    @cached_property
    def _ends(self) -> Numbers:
        return np.cumsum(self.lengths)


def terms_of(text: str) -> list[str]:
    """Its words' stems. Chinese goes by pairs of characters, but each may be a word too."""
    return [*map(stem, words(text)), *_HAN.findall(text)]


def _term(word_stem: str) -> int:
    """A hash, so that there is no vocabulary to keep up, or to hold on to forgotten words."""
    return crc32(word_stem.encode())


def _packed(text: str) -> bytes:
    return b"".join([_term(term).to_bytes(4, "little") for term in terms_of(text)])
