"""The shapes and axes to test, chosen to straddle the runtime's thresholds."""

from __future__ import annotations

from typing import NamedTuple

from opmill_codegen.checking.sampling import row_lengths
from opmill_codegen.model import OpSpec


class Layout(NamedTuple):
    shape: tuple[int, ...]
    axis: int | tuple[int, ...] | None = -1
    """Counted from the end, so that leading axes can come and go."""


_VECTOR_LENGTHS = (1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65)
_TILE_LENGTHS = (1023, 1024, 1025, 4095, 4096, 4097)

_TINY_MAPS = [Layout((5,)), Layout((2, 3)), Layout((2, 1, 3)), Layout(())]
_TINY_ROWS = [
    Layout((2, 3)),
    Layout((4, 2), -2),
    Layout((2, 3, 2), -2),
    Layout((2, 2, 2), (-3, -1)),
    Layout((2, 3), None),
    Layout((5,)),
    Layout((3, 1)),
]

_MAPS = [
    *(Layout((length,)) for length in (*_VECTOR_LENGTHS, *_TILE_LENGTHS)),
    *(Layout(shape) for shape in [(), (3, 5), (17, 65), (5, 3, 33), (2, 1025)]),
]
_ROWS = [
    *(Layout((3, length)) for length in (*_VECTOR_LENGTHS, *_TILE_LENGTHS[:3])),
    *(Layout((length,)) for length in _TILE_LENGTHS[3:]),
    # Lanes run across short rows, and across columns.
    *(Layout(shape) for shape in [(37, 2), (33, 6), (17, 10), (65, 63), (65, 64), (1025, 3)]),
    *(Layout((5, width), -2) for width in (3, 4, 9, 16, 31, 33, 65)),
    *(Layout(shape, -2) for shape in [(8, 40), (9, 1025), (65, 33), (3, 17, 35), (7, 33, 3)]),
    *(Layout(shape, -2) for shape in [(9, 3, 27), (8, 2, 100)]),  # stacks of small blocks
    Layout((5, 3, 17), (-3, -1)),
    Layout((17, 8, 9), (-3, -1)),
    Layout((3, 2, 520), (-3, -1)),
    Layout((4, 5, 7), (-2, -1)),
    Layout((9, 33), None),
]

# Enough work for several tasks, and so for threads: many rows, columns, and one split row.
_LARGE_MAPS = [Layout((131_075,))]
_LARGE_ROWS = [Layout((131, 517)), Layout((67, 1031), -2), Layout((131_075,))]


def tiny_layouts(op: OpSpec) -> list[Layout]:
    """Small enough to move every element in turn."""
    return _TINY_MAPS if op.axis is None else _TINY_ROWS


def unusual_layouts(op: OpSpec) -> list[Layout]:
    """For an op whose checks allow only certain row lengths."""
    return [Layout((2, length)) for length in row_lengths(op)]


def threshold_layouts(op: OpSpec) -> list[Layout]:
    return _MAPS if op.axis is None else _ROWS


def large_layouts(op: OpSpec) -> list[Layout]:
    return _LARGE_MAPS if op.axis is None else _LARGE_ROWS
