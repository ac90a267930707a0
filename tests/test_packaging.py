"""The sdist holds all that a build needs, and its wheel what users need. Nothing is compiled."""

import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

import opmill

ROOT = Path(__file__).resolve().parent.parent
PRODUCTS = shutil.ignore_patterns(".*", "build", "*.egg-info", "_compiled", "*.so", "__pycache__")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    copy = tmp_path_factory.mktemp("packaging") / "opmill"
    shutil.copytree(ROOT, copy, ignore=PRODUCTS)
    environment = os.environ | {"OPMILL_BUILD_LATER": "1"}
    command = [sys.executable, "-m", "build", "--no-isolation"]
    subprocess.run(command, cwd=copy, env=environment, check=True, capture_output=True)
    return copy


def files_of(project, package):
    folder = project / package
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_sdist_can_build_the_runtime(project):
    with tarfile.open(next(project.glob("dist/*.tar.gz"))) as sdist:
        shipped = {name.partition("/")[2] for name in sdist.getnames()}
    assert {f"src/opmill/{name}" for name in files_of(project, "src/opmill")} <= shipped


@pytest.mark.parametrize(
    "package", ["src/opmill", "codegen/opmill_codegen", "generated/opmill_ops"]
)
def test_the_wheel_holds_each_package_whole_and_nothing_else(project, package):
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    assert all(name.startswith("opmill") for name in shipped)
    wanted = {name for name in files_of(project, package) if "__pycache__" not in name}
    wanted -= {name for name in wanted if name.startswith("_native/")}
    assert {f"{Path(package).name}/{name}" for name in wanted} <= shipped


def test_the_version_is_the_projects():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert opmill.__version__ == settings["project"]["version"]
