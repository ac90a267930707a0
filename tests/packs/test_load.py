"""opmill.load: its ops, its cache, and its pickles."""

import copy
import inspect
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import opmill
from command_line import CUBE, NO_COMPILER, SQUARE, output_of, python
from opmill import _load
from spec_helpers import op_text

LOSS = """\
gap:
  doc: Écart à la cible.
  loss: true
  inputs: {labels: numeric, predictions: float}
  attrs: {epsilon: 1e-7}
  forward: softplus(predictions - labels) + epsilon
  names: {onnx: MyGap}
"""
TEXT = SQUARE + LOSS
USE = "import opmill; print(opmill.load('ops.yaml').square_it(3.0))"


@pytest.fixture
def pack(load_text):
    return load_text(TEXT)


@pytest.fixture
def folder(pack, pack_cache, tmp_path):
    """The spec, and a cache of its own that holds it."""
    (tmp_path / "ops.yaml").write_text(TEXT, "utf-8")
    shutil.copytree(Path(pack_cache, pack.__name__), tmp_path / "cache" / pack.__name__)
    return tmp_path


def test_a_loaded_op_looks_like_any_other(pack):
    assert pack.gap.__name__ == "gap"
    assert pack.gap.__doc__.startswith("Écart à la cible.")
    assert inspect.signature(pack.gap).parameters["epsilon"].default == 1e-7
    assert pack.gap.names == {"onnx": "MyGap"}
    assert opmill.lookup("MyGap") is pack.gap


def test_a_loaded_op_has_derivatives(pack):
    zeros = np.zeros(2, np.float32)
    value, gradient = opmill.value_and_grad(pack.gap)(zeros, zeros, epsilon=0)
    assert (value, *gradient) == pytest.approx((np.log(2), 0.25, 0.25))
    assert opmill.grad_and_hess(pack.gap)(zeros, zeros)[1] == pytest.approx([0.25, 0.25])


def test_an_edited_spec_gives_new_ops_and_the_old_ones_stay(pack, load_text):
    edited = load_text(CUBE)
    assert (pack.square_it(3.0), edited.square_it(3.0)) == (9, 27)
    assert opmill.lookup("square_it") is edited.square_it
    assert load_text(TEXT) is pack
    assert opmill.lookup("square_it") is pack.square_it


def test_how_a_spec_is_saved_and_named_does_not_matter(pack, tmp_path):
    path = tmp_path / "mes opérations" / "ops.yaml"
    path.parent.mkdir()
    path.write_text(TEXT, "utf-8-sig", newline="\r\n")
    for given in (path, str(path), path.parent, [path], iter([path, path.parent])):
        assert opmill.load(given) is pack


def test_several_files_make_one_pack(tmp_path, monkeypatch):
    monkeypatch.setenv("OPMILL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "encoding=onehot.yaml").write_text(SQUARE)
    (tmp_path / "compiled.yml").write_text(op_text("_next(square_it(x))", name="plus"))
    (tmp_path / "Compiled.yaml").write_text(op_text("x + 1", name="_next"))
    pack = opmill.load(*tmp_path.glob("*.y*ml"))
    shutil.rmtree(tmp_path / "cache")
    assert (pack.square_it(3.0), pack.plus(3.0)) == (9, 10)


def test_a_cached_load_needs_no_generator_and_no_compiler(folder):
    code = f"{USE}; import sys; print(*sys.modules)"
    result, *modules = output_of(python(code, folder, OPMILL_CACHE="cache", **NO_COMPILER)).split()
    assert result == "9.0"
    assert not {"opmill_codegen", "yaml", "jinja2", "Cython", "filelock", "scipy"} & set(modules)


def test_the_key_covers_flags_instruction_set_and_toolchain(tmp_path, monkeypatch):
    texts = ((tmp_path / "ops.yaml", TEXT),)
    keys = {_load._key(texts)}
    monkeypatch.setenv("CFLAGS", "-DANOTHER")
    keys.add(_load._key(texts))
    monkeypatch.setattr(_load, "INSTRUCTION_SETS", ["another"])
    keys.add(_load._key(texts))
    monkeypatch.setattr(_load, "_toolchain", lambda: "another")
    assert len(keys | {_load._key(texts)}) == 4


def test_a_damaged_entry_is_rebuilt(folder):
    binary = next(folder.glob("cache/*/_compiled/*_64/*.so"))
    binary.write_bytes(binary.read_bytes()[:5000])
    assert output_of(python(USE, folder, OPMILL_CACHE="cache")) == "9.0\n"


def test_a_build_ignores_the_callers_modules_and_cython_options(tmp_path):
    (tmp_path / "ops.yaml").write_text(SQUARE)
    (tmp_path / "xml.py").write_text("raise SystemExit('a file of my own')")
    strict = (
        "from Cython.Compiler import Options; Options.warning_errors = True; "
        "Options.get_directive_defaults()['warn.undeclared'] = True"
    )
    assert output_of(python(f"{strict}; {USE}", tmp_path, OPMILL_CACHE="cache")) == "9.0\n"


def test_a_missing_compiler_says_what_to_install(folder):
    assert "Install GCC" in python(USE, folder, OPMILL_CACHE="empty", **NO_COMPILER).stderr


def test_a_wrong_gradient_is_refused(load_text):
    with pytest.raises(opmill.SpecError, match=r"wrong\.yaml:1:1: square_it: the gradient of `x`"):
        load_text(SQUARE + "  grad: {x: 2 * x}\n", "wrong.yaml")


@pytest.mark.parametrize("specs", [(), ([],), ("absent.yaml",)])
def test_there_must_be_a_spec(specs):
    with pytest.raises(opmill.SpecError, match=r"no op is defined|No such file"):
        opmill.load(*specs)


def test_copies_are_the_op_itself(pack):
    assert copy.deepcopy({"loss": pack.gap})["loss"] is pack.gap
    assert copy.copy(pack.gap) is pack.gap
    assert pickle.loads(pickle.dumps((pack, pack.gap))) == (pack, pack.gap)


def test_pickles_need_neither_the_spec_file_nor_the_cache(pack, tmp_path):
    (tmp_path / "ops.pickle").write_bytes(pickle.dumps((pack.square_it, pack)))
    shutil.rmtree(pack.__opmill_texts__[0][0].parent, ignore_errors=True)
    code = """
import opmill, pathlib, pickle
op, pack = pickle.loads(pathlib.Path("ops.pickle").read_bytes())
print(op is pack.square_it, opmill.grad(op)(3.0))
"""
    assert output_of(python(code, tmp_path, OPMILL_CACHE="empty")) == "True 6.0\n"


def test_a_child_forked_while_another_thread_builds_can_load(tmp_path):
    (tmp_path / "ops.yaml").write_text(SQUARE)
    code = """if True:
        import os, signal, threading, opmill
        from opmill_codegen import compiler

        has_begun, has_forked = threading.Event(), threading.Event()
        translate = compiler._translate

        def dawdle(*arguments):
            has_begun.set()
            has_forked.wait()
            return translate(*arguments)

        compiler._translate = dawdle
        threading.Thread(target=opmill.load, args=["ops.yaml"]).start()
        has_begun.wait()
        child = os.fork()
        has_forked.set()
        if child == 0:
            signal.alarm(100)
            os._exit(int(opmill.load("ops.yaml").square_it(3.0)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert output_of(python(code, tmp_path, OPMILL_CACHE=tmp_path / "cache")) == "9\n"
