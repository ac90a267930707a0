"""opmill build: what it publishes, and what it leaves alone."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from command_line import (
    CUBE,
    NO_COMPILER,
    OPMILL,
    SQUARE,
    complaint_of,
    opmill,
    output_of,
    python,
    run,
    snapshot,
)
from opmill._abi import ABI
from opmill_codegen import compiler
from opmill_codegen.packs import building, publishing

BUILD = ("build", "ops.yaml", "--package", "mine", "--out", "out put")


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "ops.yaml").write_text(SQUARE)
    output_of(opmill(*BUILD, cwd=folder))
    return folder / "out put"


@pytest.fixture
def out(first_build, tmp_path, monkeypatch):
    """A built pack that squares, beside a spec that has since been changed to cube."""
    monkeypatch.setenv("OPMILL_BUILD_ISA", "baseline")
    (tmp_path / "ops.yaml").write_text(CUBE)
    return shutil.copytree(first_build, tmp_path / "out put")


def result(out, package="mine"):
    return float(output_of(python(f"import {package}; print({package}.square_it(3.0))", out)))


def start_build(out):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*OPMILL, *BUILD],
        cwd=out.parent,
        start_new_session=True,
        # A shell's background jobs, such as this test run may be, inherit a deaf ear to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    )


def test_the_package_imports_and_its_tests_pass_from_elsewhere(out):
    assert result(out) == 9
    assert "4 passed" in output_of(run([sys.executable, "-m", "pytest", out / "tests"], out.parent))


def test_a_rebuild_replaces_only_what_opmill_wrote(out):
    shutil.copy(out / "tests" / "test_mine_ops.py", out / "tests" / "test_mine_copy.py")
    (out / "mine" / "notes.txt").write_text("mine")
    (out.parent / "ops.yaml").rename(out.parent / "new.yaml")
    output_of(opmill("build", "new.yaml", *BUILD[2:], cwd=out.parent))
    assert result(out) == 27
    assert (out / "mine" / "notes.txt").read_text() == "mine"
    assert not (out / "mine" / "_ops.py").exists()
    assert sorted(os.listdir(out / "tests")) == ["test_mine_copy.py", "test_mine_new.py"]


def test_packs_share_a_folder(out):
    before = snapshot(out)
    output_of(opmill("build", "ops.yaml", "--package", "other", "--out", out, cwd=out.parent))
    assert before.items() <= snapshot(out).items()
    assert (result(out), result(out, "other")) == (9, 27)


@pytest.mark.parametrize("path", ["mine/__init__.py", "mine", "tests/test_mine_ops.py", "tests"])
def test_someone_else_s_files_are_never_overwritten(tmp_path, path):
    (tmp_path / "ops.yaml").write_text(SQUARE)
    theirs = tmp_path / "out put" / path
    theirs.parent.mkdir(parents=True)
    theirs.write_text("precious")
    assert "did not write it" in complaint_of(opmill(*BUILD, cwd=tmp_path))
    assert snapshot(tmp_path / "out put") == {path: b"precious"}


def test_two_builders_both_succeed(out):
    jobs = [start_build(out), start_build(out)]
    assert [(job.communicate()[1], job.returncode) for job in jobs] == [("", 0)] * 2
    assert result(out) == 27


def test_an_interrupted_build_leaves_the_last_one_whole(out):
    before = snapshot(out)
    for interruption in (signal.SIGKILL, signal.SIGINT):
        with start_build(out) as job:
            assert any("[cython]" in line for line in job.stdout)
            os.killpg(job.pid, interruption)
            message = job.communicate()[1]
        assert snapshot(out) == before
    assert (job.returncode, message) == (130, "opmill: interrupted\n")
    assert list(out.glob(".opmill/*/build-*")) == []


@pytest.mark.parametrize(
    ("variables", "cause"),
    [(NO_COMPILER, "apt install build-essential"), ({"CFLAGS": "--bad-flag"}, "bad-flag")],
)
def test_a_failed_build_leaves_the_last_one_whole(out, variables, cause):
    before = snapshot(out)
    assert cause in complaint_of(opmill(*BUILD, cwd=out.parent, **variables))
    assert snapshot(out) == before


def test_a_miscompiled_gradient_is_not_published(out, monkeypatch):
    sound_files = building.package_files

    def faulty_files(files):
        texts = sound_files(files)
        value, title, gradient = texts["_ops_kernels.pyx"].partition("the gradient of x")
        gradient = gradient.replace("write(step, 0, ", "write(step, 0, number(1.001) * ")
        return texts | {"_ops_kernels.pyx": value + title + gradient}

    monkeypatch.setattr(building, "package_files", faulty_files)
    before = snapshot(out)
    with pytest.raises(compiler.BuildError, match=r"square_it: .* the gradient of x"):
        building.build_package([out.parent / "ops.yaml"], out / "mine", print)
    assert snapshot(out) == before


def test_a_pack_for_another_runtime_says_rebuild(out):
    wrappers = out / "mine" / "_ops.py"
    wrappers.write_text(wrappers.read_text().replace(f"abi={ABI}", f"abi={ABI + 1000}"))
    assert "another version of opmill: rebuild" in python("import mine", out).stderr


def test_a_pack_for_another_python_says_rebuild(out):
    for binary in list(out.rglob("*.so")):
        binary.rename(binary.with_name("_ops_kernels.cpython-20.so"))
    assert "rebuild" in python("import mine", out).stderr


@pytest.mark.parametrize("can_exchange", [True, False])
def test_swapping_replaces_a_folder(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(publishing, "_exchange", lambda first, second: False)
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).touch()
    publishing.swap_in(tmp_path / "new", tmp_path / "old")
    assert os.listdir(tmp_path / "old") == ["new"]


def test_the_store_drops_its_oldest_files_but_none_in_use(tmp_path):
    for age, name in enumerate(["oldest.c", "old.so"]):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (age, age))
    (tmp_path / "fresh.so").write_bytes(bytes(10))
    compiler.prune(tmp_path, limit=25)
    assert sorted(os.listdir(tmp_path)) == ["fresh.so", "old.so"]
    compiler.prune(tmp_path, limit=0)
    assert os.listdir(tmp_path) == ["fresh.so"]


def test_a_source_edited_during_a_build_is_not_stored_under_its_old_key(tmp_path):
    source = tmp_path / "source"
    source.write_text("old")

    def edit_then_copy(output):
        source.write_text("new")
        shutil.copy(source, output)

    stored = compiler._stored(lambda: tmp_path / source.read_text(), edit_then_copy)
    assert stored == tmp_path / "new"
    assert not (tmp_path / "old").exists()


def test_a_fault_in_cython_source_is_in_the_error_and_nothing_is_stored(tmp_path):
    module = compiler.Module("mine", tmp_path / "mine.pyx", (), ())
    module.source.write_text("cdef nonsense x\n")
    with pytest.raises(compiler.BuildError, match=r"(?s)mine\.pyx failed.*'nonsense' is not a"):
        compiler.build([module], tmp_path / "store")
    assert not list((tmp_path / "store").iterdir())


@pytest.mark.parametrize(("wanted", "is_tuned"), [("", True), ("all", False), ("avx512", False)])
def test_only_a_build_for_this_machine_is_tuned_to_it(tmp_path, monkeypatch, wanted, is_tuned):
    monkeypatch.setenv("OPMILL_BUILD_ISA", wanted)
    monkeypatch.setattr(compiler, "_is_native", lambda macros: True)
    binaries = compiler.vector_binaries(tmp_path, "mine", sets=["avx512"])
    assert any("-DOPMILL_QUICK_DIVIDER" in binary.flags for binary in binaries) == is_tuned
