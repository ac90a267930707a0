"""`load`: from spec files to ops, through a cache that needs neither generator nor compiler."""

from __future__ import annotations

import functools
import hashlib
import importlib.machinery
import importlib.util
import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import platformdirs

from opmill import __version__
from opmill._abi import ABI
from opmill._engine import Function
from opmill._manifest import is_intact
from opmill._op import Op, op_behind
from opmill._pack import INSTRUCTION_SETS
from opmill._spec_files import StrPath, read_spec, spec_paths

Texts = tuple[tuple[Path, str], ...]
"""Each spec file's path and text. Pickles carry them, so they need no file and no cache."""

_loading = threading.RLock()


def _forget_loading() -> None:
    """The thread that held the lock is not in a forked child."""
    global _loading
    _loading = threading.RLock()


os.register_at_fork(after_in_child=_forget_loading)


class Pack(ModuleType):
    """A module of ops that pickles as its specs."""

    __all__: list[str]
    __opmill_texts__: Texts

    def __reduce__(self) -> tuple[Any, ...]:
        return _pack_of, (self.__opmill_texts__,)

    def __repr__(self) -> str:
        return f"<opmill pack of {', '.join(self.__all__)}>"


class LoadedOp(Function):
    """An op that pickles as its specs, where a package's would as a name in the cache."""

    def __init__(self, pack: Pack, op: Op) -> None:
        super().__init__(op, op.generated)
        self._pack = pack
        op.function = self

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._pack, self.__name__)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def load(*specs: StrPath | Iterable[StrPath]) -> Pack:
    """The ops of these spec files and folders, as a module's attributes.

    The first load of a text checks, compiles and verifies it. Later ones read a cache, which
    OPMILL_CACHE moves.
    """
    groups = [[each] if isinstance(each, str | os.PathLike) else each for each in specs]
    paths = spec_paths(path for group in groups for path in group)
    return _pack_of(tuple((path, read_spec(path)) for path in paths))


def cache_folder() -> Path:
    chosen = os.environ.get("OPMILL_CACHE") or platformdirs.user_cache_path("opmill")
    return Path(chosen).expanduser().absolute()


def _pack_of(texts: Texts) -> Pack:
    name = f"opmill_pack_{_key(texts)}"
    with _loading:
        pack = sys.modules.get(name)
        if not isinstance(pack, Pack):
            pack = _as_pack(import_folder(_entry(name, texts)), texts)
        # `lookup` prefers the pack that stands last.
        sys.modules[name] = sys.modules.pop(name)
    return pack


def _key(texts: Texts) -> str:
    facts = (
        [(path.name, text) for path, text in texts],
        _toolchain(),
        [os.environ.get(variable, "") for variable in ("CFLAGS", "LDFLAGS")],
        INSTRUCTION_SETS[-1],
        importlib.machinery.EXTENSION_SUFFIXES[0],
    )
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


@functools.cache
def _toolchain() -> str:
    """A digest of all that a pack is made from, besides its specs."""
    hasher = hashlib.sha256(f"{__version__} {ABI}".encode())
    sources = {
        "opmill": ("include/*.h", "include/*.pxd"),
        "opmill_codegen": ("**/*.py", "rendering/templates/*.j2"),
        "opmill_ops": ("specs/*.yaml",),
    }
    for package, patterns in sources.items():
        spec = importlib.util.find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            for path in sorted(p for pattern in patterns for p in Path(folder).glob(pattern)):
                hasher.update(path.read_bytes())
    return hasher.hexdigest()


def _entry(name: str, texts: Texts) -> Path:
    entry = cache_folder() / name
    if not is_intact(entry):
        from opmill_codegen.packs.building import build_cache_entry

        build_cache_entry(texts, entry, INSTRUCTION_SETS[-1])
    return entry


def import_folder(package: Path) -> ModuleType:
    """Import the package in this folder, wherever it is, under the folder's name."""
    spec = importlib.util.spec_from_file_location(package.name, package / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[package.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _as_pack(module: Any, texts: Texts) -> Pack:
    for name in module.__all__:
        op = op_behind(getattr(module, name))
        assert op is not None
        # Asking maps the binaries now, so that the op outlives an emptied cache.
        op.kernels.offers("value")
        setattr(module, name, LoadedOp(module, op))
    module.__opmill_texts__, module.__class__ = texts, Pack
    assert isinstance(module, Pack)
    return module
