"""The record of which files in a built package are opmill's, and what they held."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

MANIFEST = "opmill-manifest.json"


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def files_in(package: Path) -> dict[str, Path]:
    paths = (path for path in sorted(package.rglob("*")) if path.is_file() or path.is_symlink())
    return {path.relative_to(package).as_posix(): path for path in paths}


def seal(package: Path) -> None:
    digests = {name: _digest(path) for name, path in files_in(package).items()}
    (package / MANIFEST).write_text(json.dumps(digests, indent=1) + "\n")


def sealed_files(package: Path) -> dict[str, str]:
    """Each file's digest. Empty if there is no readable manifest."""
    try:
        return dict(json.loads((package / MANIFEST).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def is_intact(package: Path) -> bool:
    digests = sealed_files(package)
    try:
        return bool(digests) and all(_digest(package / name) == digests[name] for name in digests)
    except OSError:
        return False
