"""Constants that the backward pass will read, kept safe from the code that runs before it."""

from __future__ import annotations

import numpy as np

from opmill._signature import Array

LARGE = 2**20
"""In bytes. Larger arrays are borrowed and watched, as copies of them would double the memory."""

_COLUMNS = 4099
_MOST_COMPARED_AS_BYTES = 2**15


class Snapshots:
    def __init__(self) -> None:
        self._copies: dict[int, Array] = {}
        self._watched: dict[int, tuple[Array, bytes]] = {}

    def keep(self, array: Array) -> Array:
        """An array that holds these values at least until `verify`, or else that raises."""
        if array.nbytes <= LARGE:
            if 0 in array.strides and (distinct := _distinct(array)).size < array.size:
                return np.broadcast_to(distinct.copy("K"), array.shape)  # sums keep their order
            return shared_copy(array, self._copies)
        if not _is_frozen(array):
            checksum = _checksum(array)
            if self._watched.setdefault(id(array), (array, checksum))[1] != checksum:
                raise _changed(array)
        return array

    def verify(self) -> None:
        for array, checksum in self._watched.values():
            if _checksum(array) != checksum:
                raise _changed(array)


def shared_copy(array: Array, copies: dict[int, Array]) -> Array:
    """A constant that a loop uses again and again is copied once."""
    earlier = copies.get(id(array))
    if earlier is None or not _is_identical(earlier, array):
        earlier = copies[id(array)] = array.copy("K")
    return earlier


def _is_identical(a: Array, b: Array) -> bool:
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if a.nbytes <= _MOST_COMPARED_AS_BYTES or a.dtype.kind not in "biuf" or a.itemsize > 8:
        return a.tobytes() == b.tobytes()
    bits = f"u{a.itemsize}"
    return bool((a.view(bits) == b.view(bits)).all())


def _is_frozen(array: object) -> bool:
    while isinstance(array, np.ndarray):
        if array.flags.writeable:
            return False
        array = array.base
    return True


def _distinct(array: Array) -> Array:
    """Without the repeats of a broadcast."""
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


def _checksum(array: Array) -> bytes:
    """Column sums of the memory as a table of integers. It is several times as fast as a CRC.

    A prime width shows moved elements, and an odd height shows a change of every sign.
    """
    memory = _distinct(array).ravel("K").view(np.uint8)
    rows = len(memory) // (8 * _COLUMNS)
    rows -= rows > 0 and rows % 2 == 0
    table, rest = np.split(memory, [rows * 8 * _COLUMNS])
    sums: Array = table.view(np.uint64).reshape(rows, _COLUMNS).sum(axis=0)
    return sums.tobytes() + rest.tobytes()


def _changed(array: Array) -> ValueError:
    return ValueError(
        f"an array of shape {array.shape} was changed after a traced operation used it, and the "
        "gradient needs its old values; give the operation a copy"
    )
