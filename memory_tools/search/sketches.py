"""A vector in 128 bytes. No store gives its vectors back, so we keep these for facts and passages.

Each bit says on which side of a random plane the vector lies. The more bits two sketches share, the
smaller the angle between their vectors (Charikar, 2002).
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

_BITS = 1_024

Bits = NDArray[np.uint64]
"""A row for each sketch."""


def sketch(vector: Sequence[float] | NDArray[np.float64]) -> str:
    return b64encode(np.packbits(np.dot(vector, _planes(len(vector))) > 0).tobytes()).decode()


def as_bits(sketches: Sequence[str]) -> Bits:
    """An empty one becomes a row of zeros."""
    packed = b"".join(b64decode(one).ljust(_BITS // 8, b"\0") for one in sketches)
    return np.frombuffer(packed, np.uint64).reshape(len(sketches), _BITS // 64)


def cosines(many: Bits, one: Bits) -> NDArray[np.float64]:
    """To within about 0.04. An empty sketch is like no other."""
    differing = np.bitwise_count(many ^ one).sum(axis=1)
    return np.asarray(np.cos(np.pi * differing / _BITS) * (many[:, 0] > 0) * one.any())


@cache
def _planes(dimensions: int) -> NDArray[np.float64]:
    return np.random.RandomState(0).standard_normal((dimensions, _BITS))  # NumPy never changes it
