"""Build a copy of the project another way, under build/, and run the kernels' tests on it."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PARTS = ("src", "codegen", "generated", "specs", "tests", "tools", "docs")
FILES = ("setup.py", "pyproject.toml", "README.md", "LICENSE")
KERNEL_TESTS = ("generated/tests", "tests/runtime", "tests/catalogue")

BUILD_SETTINGS = {
    "asan": {"CC": "gcc", "CFLAGS": "-fsanitize=address -g1"},
    "clang": {"CC": "clang"},
    "serial": {"OPMILL_OPENMP": "0"},
    # Arm's four ways of 16 bytes, on x86.
    "narrow": {"CFLAGS": "-DOM_BYTES=16", "OPMILL_BUILD_ISA": "avx2"},
    # AVX-512's lanes, without its instructions. GCC would take such vectors apart lane by lane.
    "wide": {
        "CC": "clang",
        "CFLAGS": "-DOM_BYTES=64 -mavx2 -mfma -Wno-psabi",
        "OPMILL_BUILD_ISA": "baseline",
    },
}


def sanitiser_settings() -> dict[str, str]:
    """Python lacks the sanitiser, so load it first, and the C++ runtime that it wraps."""
    libraries = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    return {
        "LD_PRELOAD": " ".join(libraries),
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
    }


def copy_project(copy: Path) -> None:
    products = shutil.ignore_patterns("*.so", "_compiled", "__pycache__")
    for part in PARTS:
        shutil.rmtree(copy / part, ignore_errors=True)
        shutil.copytree(ROOT / part, copy / part, ignore=products)
    for name in FILES:
        shutil.copy(ROOT / name, copy / name)
    # Compiled objects are keyed on their flags, so every kind of build can share one store.
    store, link = ROOT / "build" / "objects", copy / "build" / "objects"
    store.mkdir(exist_ok=True)
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(store)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=BUILD_SETTINGS)
    kind = parser.parse_args().kind
    copy = ROOT / "build" / kind
    copy_project(copy)
    path = os.pathsep.join(str(copy / part) for part in ("src", "codegen", "generated"))
    environment = os.environ | BUILD_SETTINGS[kind] | {"PYTHONPATH": path}
    build = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    subprocess.run(build, cwd=copy, env=environment, check=True)
    if kind == "asan":
        environment |= sanitiser_settings()
    test = [sys.executable, "-m", "pytest", "--quiet", "--numprocesses", "auto", *KERNEL_TESTS]
    return subprocess.run(test, cwd=copy, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main())
