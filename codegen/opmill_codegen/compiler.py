"""Compiling Cython modules, in parallel, and only where their content or flags have changed.

This file needs only Cython and the standard library: a pack's project carries a copy of it.
"""

from __future__ import annotations

import hashlib
import importlib.metadata
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT

Progress = Callable[[str], None]

SUFFIX: str = sysconfig.get_config_var("EXT_SUFFIX")
BINARIES = "_compiled"

INSTRUCTION_SETS = {
    "baseline": (),
    "avx2": ("-mavx2", "-mfma"),
    "avx512": ("-mavx2", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"),
}
_MACROS = {
    "avx2": ("__AVX2__", "__FMA__"),
    "avx512": ("__AVX512F__", "__AVX512DQ__", "__AVX512VL__", "__AVX512BW__"),
}
_ZEN_5 = ("__SSE4A__", "__AVX512VP2INTERSECT__")  # no earlier processor has both

# Contraction is off so that a formula rounds alike in every sweep that repeats it.
_FLAGS = ("-O2", "-g0", "-fPIC", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off")
_GCC_INTERLEAVING = ("-fschedule-insns", "-fsched-pressure")
# Kernels are already vectors, and their modules' set-up runs once. Optimising either takes time.
_GCC_SHORTCUTS = ("-fno-tree-vectorize", "-DCYTHON_SMALL_CODE=__attribute__((optimize(0)))")
_DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "boundscheck": False,
    "wraparound": False,
    "infer_types": True,
}
_TRANSLATED = "[translated]\n"

STORE_BYTES = 256 << 20
"""Past this, the store drops what has been unused for longest."""
_IN_USE_SECONDS = 1800


class BuildError(RuntimeError):
    """The compiler is missing, or refused the code."""


@dataclass(frozen=True)
class Binary:
    path: Path
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Module:
    """One .pyx file, and the binaries to make from it."""

    name: str
    source: Path
    includes: tuple[Path, ...]
    binaries: tuple[Binary, ...]


def compiler_command() -> list[str]:
    command = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")
    if shutil.which(command[0]) is None:
        raise BuildError(
            f"No C compiler: {command[0]!r} was not found. Install GCC or Clang "
            "(Debian and Ubuntu: apt install build-essential; Fedora: dnf install gcc; "
            "macOS: xcode-select --install), or set CC to one."
        )
    return command


def _run(command: Sequence[str], text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace")


@cache
def _ask(*command: str) -> str:
    return _run(command).stdout


def compiler_version() -> str:
    return _ask(*compiler_command(), "--version").partition("\n")[0]


def instruction_sets() -> list[str]:
    """The baseline and this machine's best, or what OPMILL_BUILD_ISA lists, or `all`."""
    if platform.machine() not in ("x86_64", "AMD64"):
        return ["baseline"]
    wanted = os.environ.get("OPMILL_BUILD_ISA", "")
    if wanted == "all":
        return list(INSTRUCTION_SETS)
    if wanted:
        names = wanted.split(",")
        if not set(names) <= set(INSTRUCTION_SETS):
            raise BuildError(
                f"OPMILL_BUILD_ISA is {wanted!r}; use all, or {list(INSTRUCTION_SETS)}"
            )
        return [name for name in INSTRUCTION_SETS if name in ("baseline", *names)]
    native = [name for name, macros in _MACROS.items() if _is_native(macros)]
    return ["baseline", *native[-1:]]


def _is_native(macros: Iterable[str]) -> bool:
    defined = _ask(*compiler_command(), "-march=native", "-dM", "-E", "-x", "c", "-").split()
    return set(macros) <= set(defined)


def _tuning(name: str) -> tuple[str, ...]:
    """A build that may be meant for other machines is not tuned to this one."""
    if name == "baseline":
        return ()
    is_for_zen_5 = (
        name == "avx512" and not os.environ.get("OPMILL_BUILD_ISA") and _is_native(_ZEN_5)
    )
    return (*_if_gcc(_GCC_INTERLEAVING), *(["-DOPMILL_QUICK_DIVIDER"] if is_for_zen_5 else []))


def openmp_flags() -> tuple[str, ...]:
    """Empty if the compiler cannot build and link OpenMP, or OPMILL_OPENMP is 0."""
    if os.environ.get("OPMILL_OPENMP") == "0":
        return ()
    probe = "#include <omp.h>\nint main(void) { return omp_pause_resource_all(omp_pause_soft); }"
    command = [*compiler_command(), *_user_flags(), "-fopenmp", "-x", "c", "-", "-o", os.devnull]
    return ("-fopenmp",) if _run(command, probe).returncode == 0 else ()


def _user_flags() -> list[str]:
    return shlex.split(f"{os.environ.get('CFLAGS', '')} {os.environ.get('LDFLAGS', '')}")


def _if_gcc(flags: tuple[str, ...]) -> tuple[str, ...]:
    return () if "__clang__" in _ask(*compiler_command(), "-dM", "-E", "-x", "c", "-") else flags


def vector_binaries(
    package: Path, stem: str, flags: tuple[str, ...] = (), sets: Sequence[str] = ()
) -> tuple[Binary, ...]:
    """A module's binaries: float32 and float64 for each instruction set, and one long double."""
    variants: dict[str, tuple[str, ...]] = {"extended": ("-DOPMILL_BITS=0", "-O1")}
    for name in sets or instruction_sets():
        for bits in (32, 64):
            own = (f"-DOPMILL_BITS={bits}", *INSTRUCTION_SETS[name], *_tuning(name))
            variants[f"{name}_{bits}"] = (*own, *flags)
    return tuple(
        Binary(package / BINARIES / variant / f"{stem}{SUFFIX}", own)
        for variant, own in variants.items()
    )


def kernel_modules(
    sources: Path, target: Path, include: Path, sets: Sequence[str] = ()
) -> list[Module]:
    """The modules of the generated package at `sources`, to be built into the one at `target`."""
    modules = []
    for path in sorted(sources.glob("*.pyx")):
        binaries = vector_binaries(target, path.stem, _if_gcc(_GCC_SHORTCUTS), sets)
        modules.append(Module(f"{sources.name}.{path.stem}", path, (include,), binaries))
    return modules


def _digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hasher.hexdigest()[:24]


def _contents(folders: Iterable[Path], *suffixes: str) -> list[bytes]:
    paths = (path for folder in folders for path in sorted(folder.iterdir()))
    return [path.read_bytes() for path in paths if path.suffix in suffixes]


def _stored(place: Callable[[], Path], make: Callable[[Path], None]) -> Path:
    """What `make` writes, at the path that `place` works out from the content of its sources."""
    while not _renew(target := place()):
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            output = Path(scratch, f"output{target.suffix}")
            make(output)
            # A source that was edited meanwhile must not be stored under its old content's key.
            if place() == target:
                output.replace(target)
    return target


def _renew(path: Path) -> bool:
    """Mark a stored file as in use, if there is one."""
    try:
        os.utime(path)
    except FileNotFoundError:
        return False
    return True


def _cython_sources(module: Module) -> list[bytes]:
    return [module.source.read_bytes(), *_contents(module.includes, ".pxd", ".pxi")]


def _serve_translations() -> None:
    """Each line of input has the arguments of one. The first failure ends the process."""
    for request in sys.stdin:
        from Cython.Compiler import Main

        if Main.compile(**json.loads(request), compiler_directives=_DIRECTIVES).num_errors:
            return
        print(_TRANSLATED, end="", flush=True)


@contextmanager
def _cython() -> Iterator[Callable[[Module, Path], None]]:
    """One process for a whole build, as Cython takes longer to start than to translate a kernel.

    The caller's own process will not do: its import path and Cython's global options are its own.
    """

    def translate(module: Module, output: Path) -> None:
        request = {
            "source": module.source,
            "full_module_name": module.name,
            "output_file": output,
            "include_path": module.includes,
        }
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        said = ""
        for line in server.stdout or ():
            if line.endswith(_TRANSLATED):
                return
            said += line
        raise BuildError(f"Cython on {module.source.name} failed:\n{said[-4000:]}")

    command = [sys.executable, "-P", __file__]
    with subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True, errors="replace"
    ) as server:
        try:
            yield translate
        finally:
            server.kill()


def _translate(module: Module, store: Path, cython: Callable[[Module, Path], None]) -> Path:
    settings = (module.name, importlib.metadata.version("cython"), repr(_DIRECTIVES))

    def place() -> Path:
        return store / f"{module.source.stem}-{_digest(*settings, *_cython_sources(module))}.c"

    return _stored(place, lambda output: cython(module, output))


def _compile(module: Module, translation: Path, binary: Binary, store: Path) -> Path:
    shared = (
        ("-bundle", "-undefined", "dynamic_lookup") if sys.platform == "darwin" else ("-shared",)
    )
    flags = [*_FLAGS, *binary.flags, *_user_flags(), *shared]
    settings = (translation.name, compiler_version(), SUFFIX, shlex.join(flags))

    def place() -> Path:
        key = _digest(*settings, *_contents(module.includes, ".h"))
        return store / f"{module.source.stem}-{key}.so"

    def make(output: Path) -> None:
        includes = [f"-I{folder}" for folder in (*module.includes, _python_headers())]
        command = [*compiler_command(), *includes, str(translation), *flags, "-lm"]
        done = _run([*command, "-o", str(output)])
        if done.returncode != 0:
            said = (done.stdout + done.stderr)[-4000:]
            raise BuildError(f"The C compiler on {module.source.name} failed:\n{said}")

    return _stored(place, make)


def _python_headers() -> Path:
    folder = Path(sysconfig.get_path("include"))
    if not (folder / "Python.h").exists():
        raise BuildError(
            f"Python.h is not in {folder}. Install Python's headers "
            "(Debian and Ubuntu: apt install python3-dev; Fedora: dnf install python3-devel)."
        )
    return folder


def _install(built: Path, path: Path) -> None:
    if path.exists() and path.read_bytes() == built.read_bytes():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # A process may have the old file mapped, so replace it, and never write into it.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        os.replace(shutil.copy(built, scratch), path)


def build(modules: Sequence[Module], store: Path, progress: Progress = lambda line: None) -> None:
    """Make the modules' binaries, and remove any others beside them. `store` keeps past results."""
    compiler_command()
    store.mkdir(parents=True, exist_ok=True)
    modules = sorted(modules, key=lambda module: -sum(map(len, _cython_sources(module))))
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = []
        with _cython() as cython:
            for module in modules:
                source = _translate(module, store, cython)
                progress(f"[cython] {module.name}")
                for binary in module.binaries:
                    job = pool.submit(_compile, module, source, binary, store)
                    jobs.append((module, binary, job))
        for count, (module, binary, job) in enumerate(jobs, 1):
            job.result()
            progress(f"[{count}/{len(jobs)}] {module.name} ({binary.path.parent.name})")
    finally:
        pool.shutdown(cancel_futures=True)
    for _, binary, job in jobs:
        _install(job.result(), binary.path)
    _remove_others({binary.path for _, binary, _ in jobs})
    prune(store)


def _remove_others(paths: set[Path]) -> None:
    for folder in {path.parent.parent for path in paths if path.parent.parent.name == BINARIES}:
        for stale in set(folder.glob(f"*/*{SUFFIX}")) - paths:
            stale.unlink(missing_ok=True)


def prune(store: Path, limit: int = STORE_BYTES) -> None:
    """Drop the least recently used files past `limit`, but none that a running build may need."""
    entries = []
    for path in (*store.glob("*.c"), *store.glob("*.so")):
        with suppress(FileNotFoundError):
            entries.append((path.stat(), path))
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > limit and time.time() - status.st_mtime > _IN_USE_SECONDS:
            path.unlink(missing_ok=True)


if __name__ == "__main__":
    _serve_translations()
