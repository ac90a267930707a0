"""The processor time that Linux's control groups allow this process."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Version 2 has one tree, and names no controller for it.
_FILES_BY_CONTROLLER = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


def cpu_quota(root: Path = Path("/")) -> int | None:
    """How many processors' time, rounded up. A limit on any enclosing group counts too."""
    limits = (_limit(files) for files in _quota_files(root))
    return min(filter(None, limits), default=None)


def _quota_files(root: Path) -> Iterator[list[Path]]:
    """A container may see only its own group, at the top of the tree, whatever that is called."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for controller in _FILES_BY_CONTROLLER.keys() & controllers.split(","):
            for enclosing in (group, *group.parents):
                folder = root / "sys/fs/cgroup" / controller / enclosing
                yield [folder / name for name in _FILES_BY_CONTROLLER[controller]]


def _limit(files: list[Path]) -> int | None:
    match [word for file in files for word in _text(file).split()]:
        case [quota, period] if quota not in ("max", "-1"):
            return math.ceil(int(quota) / int(period))
    return None


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()) if os.access(file, os.R_OK) else ""
