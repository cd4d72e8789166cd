"""A vector in 128 bytes. No store gives its vectors back, so we keep these to compare memories.

Each bit says on which side of a random plane the vector lies. The more bits two sketches share, the
smaller the angle between their vectors (Charikar, 2002).
"""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

_BITS = 1_024


def sketch(vector: NDArray[np.float64]) -> str:
    return b64encode(np.packbits(vector @ _planes(len(vector)) > 0).tobytes()).decode()


class Sketches:
    def __init__(self, sketches: Sequence[str]) -> None:
        """An empty one is like no other."""
        packed = b"".join(b64decode(one).ljust(_BITS // 8, b"\0") for one in sketches)
        self._bits = np.frombuffer(packed, np.uint64).reshape(len(sketches), _BITS // 64)
        self._known = np.array(list(map(bool, sketches)))

    def cosines(self, place: int) -> NDArray[np.float64]:
        """Between one of them and each, to within about 0.04."""
        differing = np.bitwise_count(self._bits ^ self._bits[place]).sum(axis=1)
        return np.asarray(np.cos(np.pi * differing / _BITS) * (self._known & self._known[place]))


@cache
def _planes(dimensions: int) -> NDArray[np.float64]:
    return np.random.RandomState(0).standard_normal((dimensions, _BITS))  # NumPy never changes it
