"""Turning a spec's names into identifiers that are safe, distinct and still recognisable."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable

CYTHON_WORDS = frozenset(
    """DEF ELIF ELSE IF NULL api bint by cdef char cimport complex const cpdef cppclass ctypedef
    cython double enum exec extern float fused gil include inline int long new noexcept nogil object
    operator packed print ptrdiff_t public readonly short signed size_t sizeof ssize_t struct typeid
    union unsigned void volatile Py_UCS4 Py_UNICODE Py_hash_t Py_ssize_t Py_tss_t""".split()  # noqa: SIM905
) | frozenset(keyword.kwlist)


def ascii_identifier(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", unaccented).strip("_")
    return name if name[:1].isalpha() else f"value{name}"


class Namer:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = frozenset(reserved)
        self._used: set[str] = set()
        self._last_number: dict[str, int] = {}

    def claim(self, wish: str) -> str:
        stem = ascii_identifier(wish)
        name = f"{stem}_" if stem in self._reserved else stem
        while name in self._used:
            self._last_number[stem] = self._last_number.get(stem, 1) + 1
            name = f"{stem}_{self._last_number[stem]}"
        self._used.add(name)
        return name
