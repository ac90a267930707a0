"""new and generate, and the wheel of a new project."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import jsonschema
import pytest
import yaml

from command_line import SQUARE, complaint_of, opmill, output_of, run, snapshot
from opmill_codegen import cli

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "a folder" / "my-pack"
    assert cli.main(["new", str(root)]) == 0
    monkeypatch.chdir(root)
    return root


def test_new_leaves_an_existing_folder_alone(project, capsys):
    before = snapshot(project)
    assert cli.main(["new", str(project)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert snapshot(project) == before


def test_the_sample_names_a_schema_that_it_satisfies(project):
    text = (project / "specs" / "ops.yaml").read_text()
    schema = project / "specs" / re.match(r"# yaml-language-server: \$schema=(.+)", text)[1]
    jsonschema.validate(yaml.safe_load(text), json.loads(schema.read_text()))


def test_check_reports_staleness_and_changes_nothing(project, capsys):
    assert cli.main(["generate", "--check"]) == 0
    (project / "specs" / "more.yaml").write_text(SQUARE)
    before = snapshot(project)
    assert cli.main(["generate", "--check"]) == 1
    assert "_more_kernels.pyx" in capsys.readouterr().err
    assert snapshot(project) == before


def test_generate_works_from_a_subfolder_and_mends_damage(project, monkeypatch):
    before = snapshot(project)
    shutil.rmtree(project / "generated" / "tests")
    for name in ("files.txt", "my_pack/_ops.py"):
        (project / "generated" / name).write_bytes(b"\xff\x00 damaged")
    monkeypatch.chdir(project / "specs")
    assert cli.main(["generate"]) == 0
    assert snapshot(project) == before


def test_generate_deletes_its_own_old_files_and_no_others(project):
    tests = project / "generated" / "tests"
    shutil.copy(tests / "test_my_pack_ops.py", tests / "test_copied.py")
    (project / "generated" / "my_pack" / "notes.txt").write_text("mine")
    before = snapshot(project)
    (project / "specs" / "more.yaml").write_text(SQUARE)
    assert cli.main(["generate"]) == 0
    (project / "specs" / "more.yaml").unlink()
    with (project / "generated" / "files.txt").open("a") as listing:
        listing.write("../README.md\n")
    assert cli.main(["generate"]) == 0
    assert snapshot(project) == before


def test_a_bad_spec_leaves_generated_as_it_was(project):
    before = snapshot(project / "generated")
    (project / "specs" / "ops.yaml").write_text(SQUARE.replace("forward", "froward"))
    assert cli.main(["generate"]) == 1
    assert snapshot(project / "generated") == before


def test_a_checkout_of_specs_alone_generates_the_committed_catalogue(tmp_path):
    nothing_built = shutil.ignore_patterns("*.so", "_compiled", "__pycache__")
    for folder in ("specs", "src", "codegen"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=nothing_built)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    broken = tmp_path / "generated" / "opmill_ops"
    broken.mkdir(parents=True)
    (broken / "__init__.py").write_text("this is not Python")
    output_of(opmill("generate", cwd=tmp_path, PYTHONPATH="src:codegen:generated"))
    fresh, committed = snapshot(tmp_path / "generated"), snapshot(ROOT / "generated")
    assert [name for name in fresh if fresh[name] != committed.get(name)] == []
    assert (tmp_path / "docs" / "ops.md").read_text() == (ROOT / "docs" / "ops.md").read_text()


def build_wheel(project):
    """With this environment's setuptools and Cython, and with opmill hidden."""
    hidden = project.parent / "hidden"
    hidden.mkdir()
    for name in ("opmill", "opmill_codegen", "numpy"):
        (hidden / f"{name}.py").write_text("raise ImportError('not in a build environment')")
    command = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-index", "."]
    return run(command, project, PYTHONPATH=hidden)


def test_the_wheel_builds_without_opmill_and_passes_its_tests(project):
    output_of(build_wheel(project))
    (wheel,) = project.glob("*.whl")
    site = project.parent / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert not wheel.name.endswith("any.whl")
    assert {path.name for path in site.iterdir()} == {"my_pack", "my_pack-0.1.0.dist-info"}
    assert "8 passed" in output_of(run([sys.executable, "-m", "pytest"], project, PYTHONPATH=site))


def test_a_stale_project_does_not_build(project):
    sample = project / "specs" / "ops.yaml"
    sample.write_text(sample.read_text().replace("log1p", "log"))
    assert "run opmill generate" in complaint_of(build_wheel(project))
