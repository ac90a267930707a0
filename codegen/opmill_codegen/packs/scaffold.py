"""`opmill new`: a project with a sample op."""

from __future__ import annotations

from pathlib import Path

from opmill_codegen.errors import UsageError
from opmill_codegen.project import SCHEMA, Project, write_files
from opmill_codegen.rendering.package import check_package_name
from opmill_codegen.rendering.templating import render

_TEMPLATES = {
    ".gitignore": "gitignore",
    "MANIFEST.in": "MANIFEST.in",
    "README.md": "README.md",
    "pyproject.toml": "pyproject.toml",
    "setup.py": "setup.py",
    "specs/ops.yaml": "ops.yaml",
}


def start_project(folder: Path) -> Project:
    root = folder.resolve()
    package = root.name.replace("-", "_")
    check_package_name(package)
    if root.exists() and not (root.is_dir() and all(p.name == ".git" for p in root.iterdir())):
        raise UsageError(f"{folder} already exists; name a new or an empty folder.")
    values = {"package": package, "distribution": root.name.strip("_-"), "schema": SCHEMA}
    texts = {name: render(f"new/{template}", **values) for name, template in _TEMPLATES.items()}
    write_files({root / name: text for name, text in texts.items()})
    project = Project(root, package)
    project.generate()
    return project
