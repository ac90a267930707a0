"""Small integers, whose sums are exact: no tolerance can then hide a lost or repeated term."""

import ctypes
import mmap

import numpy as np
from scipy import special

import opmill
from opmill import ops


def integers(shape, dtype):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def check(x, axis):
    note = f"shape {x.shape}, axis {axis}"
    assert np.array_equal(ops.sum(x, axis=axis), x.sum(axis)), note
    assert np.array_equal(ops.min(x, axis=axis), x.min(axis)), note
    top, pullback = opmill.vjp(ops.norm_max, x, axis=axis, keepdims=True)
    assert np.array_equal(top, np.abs(x).max(axis, keepdims=True)), note
    wins = np.abs(x) == top
    shares = pullback(wins.sum(axis, keepdims=True).astype(x.dtype))
    assert np.allclose(shares, wins * np.sign(x), rtol=2 * np.finfo(x.dtype).eps, atol=0), note
    chances = special.softmax(x.astype(np.longdouble), axis)
    assert np.allclose(ops.softmax(x, axis=axis), chances, 32 * np.finfo(x.dtype).eps, 0), note


def fenced(x):
    """A copy of whole pages, between two that cannot be read."""
    page = mmap.PAGESIZE
    assert x.nbytes % page == 0
    memory = np.frombuffer(mmap.mmap(-1, x.nbytes + 2 * page), np.uint8)
    for fence in (memory[:page], memory[-page:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), page, 0) == 0
    copy = memory[page:-page].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy
