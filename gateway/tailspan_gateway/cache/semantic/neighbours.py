"""The nearest vectors to a query: a first pass over sign bits, then exact cosines of the best of those."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from tailspan_gateway.routing.encoder import Vector

Item = TypeVar("Item")

_SHORTLIST = 96
_SAMPLE_STEP = 8
_SCALE = 32767  # unit vectors are kept as 16-bit integers, which numpy widens faster than 16-bit floats


class Neighbours(Generic[Item]):
    def __init__(self, dimensions: int) -> None:
        self._items: list[Item] = []
        self._rows: dict[Item, int] = {}
        self._vectors = np.empty((1, dimensions), np.int16)
        # One row for each 64 bits, so that a scan reads memory in order.
        self._signs = np.empty((-(-dimensions // 64), 1), np.uint64)

    def __len__(self) -> int:
        return len(self._items)

    def add(self, item: Item, vector: Vector) -> None:
        row = len(self._items)
        if row == len(self._vectors):
            self._resize(2 * row)
        self._vectors[row] = np.rint(vector * _SCALE)
        self._signs[:, row] = _signs(vector)
        self._rows[item] = row
        self._items.append(item)

    def remove(self, item: Item) -> None:
        row, last = self._rows.pop(item), self._items.pop()
        count = len(self._items)
        if row < count:
            self._items[row], self._rows[last] = last, row
            self._vectors[row] = self._vectors[count]
            self._signs[:, row] = self._signs[:, count]
        if 0 < 4 * count < len(self._vectors):
            self._resize(2 * count)

    def nearest(self, vector: Vector, count: int) -> list[tuple[Item, float]]:
        """With their cosines, nearest first."""
        rows = self._shortlist(vector)
        cosines = self._vectors[rows].astype(np.float32) @ vector / _SCALE
        best = np.argsort(-cosines)[:count]
        found = zip(rows[best].tolist(), cosines[best].tolist(), strict=True)
        return [(self._items[row], min(cosine, 1.0)) for row, cosine in found]

    def _shortlist(self, vector: Vector) -> NDArray[np.intp]:
        count = len(self._items)
        if count <= _SHORTLIST:
            return np.arange(count)
        distances = np.zeros(count, np.uint16)
        for stored, asked in zip(self._signs, _signs(vector), strict=True):
            distances += np.bitwise_count(stored[:count] ^ asked)
        rows = np.arange(count)
        if count > _SHORTLIST * _SAMPLE_STEP:
            # A sample's nth distance is no less than the whole's, so nothing on the shortlist is lost.
            rows = np.flatnonzero(
                distances <= np.partition(distances[::_SAMPLE_STEP], _SHORTLIST)[_SHORTLIST]
            )
        return rows[np.argpartition(distances[rows], _SHORTLIST)[:_SHORTLIST]]

    def _resize(self, capacity: int) -> None:
        count = len(self._items)
        vectors = np.empty((capacity, self._vectors.shape[1]), np.int16)
        signs = np.empty((len(self._signs), capacity), np.uint64)
        vectors[:count], signs[:, :count] = self._vectors[:count], self._signs[:, :count]
        self._vectors, self._signs = vectors, signs


def _signs(vector: Vector) -> NDArray[np.uint64]:
    packed = np.packbits(vector > 0).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), np.uint64)
