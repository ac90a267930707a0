"""check, show and info, and how any command fails."""

import os
import subprocess

import pytest

from command_line import NO_COMPILER, OPMILL, SQUARE, complaint_of, opmill, output_of
from opmill import __version__, ops
from opmill_codegen import cli, commands
from spec_helpers import op_text


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.yaml").write_text(SQUARE)
    return tmp_path


def test_check_needs_no_compiler(here):
    assert "No problems in 1 op." in output_of(opmill("check", ".", cwd=here, **NO_COMPILER))


def test_check_reports_an_op_that_is_too_large_for_a_kernel(here, capsys):
    inputs = ", ".join(f"x{number}: float" for number in range(57))
    (here / "wide.yaml").write_text(f"wide: {{inputs: {{{inputs}}}, forward: x0}}")
    assert cli.main(["check", "wide.yaml"]) == 1
    assert "needs 57 inputs, and the limit is 56" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("grad: {x: dout * x}", "_h: the gradient"), ("examples: [{x: 2, out: 5}]", "example")],
)
def test_check_finds_a_private_op_s_mistake(here, capsys, line, complaint):
    (here / "helper.yaml").write_text(op_text("x * x", line, name="_h"))
    (here / "caller.yaml").write_text(op_text("_h(x) + 1"))
    assert cli.main(["check", "."]) == 1
    first_line = capsys.readouterr().err.splitlines()[0]
    assert "helper.yaml" in first_line
    assert complaint in first_line


def test_a_private_gradient_need_hold_only_where_it_is_used(here):
    helper = op_text("abs(x)", "grad: {x: dout}", name="_size")
    (here / "ops.yaml").write_text(helper + op_text("_size(exp(x))"))
    assert cli.main(["check", "ops.yaml"]) == 0


def test_a_mistake_on_a_far_branch_fails_check_but_still_builds(here):
    (here / "far.yaml").write_text(op_text("minimum(x, 10)", "grad: {x: dout}"))
    assert "the gradient of `x` is wrong" in complaint_of(opmill("check", "far.yaml", cwd=here))
    built = opmill("build", "far.yaml", "--package", "far", cwd=here)
    assert "Built" in output_of(built)
    assert "the gradient of `x` is wrong" in built.stderr


def test_check_explains_a_wrong_gradient(here):
    (here / "bad.yaml").write_text(SQUARE + "  grad: {x: dout * x}\n")
    message = complaint_of(opmill("check", "bad.yaml", cwd=here))
    for part in ("bad.yaml:1:1", "square_it", "`x`", "numerical value", "derived formula"):
        assert part in message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("check absent.yaml", "absent.yaml: No such file"),
        ("generate", "not in an opmill project"),
        ("show hubr_loss", "did you mean `huber_loss`"),
        ("show huber_loss --spec good.yaml", "no op is named"),
        ("new good.yaml", "cannot name a package"),
        ("new good.yaml/inner", "Not a directory"),
        ("new opmill", "uses that name"),
        ("build good.yaml --package 2fast", "cannot name a package"),
        ("build good.yaml --package ../up", "cannot name a package"),
        ("build good.yaml --package class", "cannot name a package"),
        ("build good.yaml --package opmill_ops", "uses that name"),
        ("build good.yaml --package tests", "uses that name"),
        ("build good.yaml --package math", "uses that name"),
        ("build good.yaml --package mine --out good.yaml", "in the way"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(here, capsys, words, cause):
    assert cli.main(words.split()) == 1
    assert cause in capsys.readouterr().err
    assert os.listdir(here) == ["good.yaml"]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (PermissionError(13, "Permission denied", "out"), 1, "out: Permission denied"),
        (ZeroDivisionError("oops"), 1, "internal error"),
    ],
)
def test_no_failure_escapes(monkeypatch, capsys, error, status, message):
    def fail():
        raise error

    monkeypatch.setattr(commands, "info", fail)
    assert cli.main(["info"]) == status
    assert message in capsys.readouterr().err


def test_a_closed_pipe_is_quiet():
    with subprocess.Popen([*OPMILL, "show"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdout.close()
        assert job.stderr.read() == b""


def test_show_lists_every_op(capsys):
    assert cli.main(["show"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert {line.split()[0] for line in lines if line.startswith("  ")} == set(ops.__all__)


def test_show_takes_another_framework_s_name(capsys):
    assert cli.main(["show", "ReduceL2"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith("norm2(x, *, axis=None")
    assert "reduce_norm2 (ND4J)" in shown


def test_show_prints_what_is_derived_from_a_user_s_spec(here, capsys):
    (here / "good.yaml").write_text(SQUARE.replace("x * x", "sin(x)"))
    assert cli.main(["show", "square_it", "--spec", "good.yaml"]) == 0
    shown = capsys.readouterr().out
    assert "grad x (derived): weigh(dout, cos(x))" in shown
    assert "hess x (derived): -out" in shown


def test_info_follows_the_environment(here):
    done = opmill("info", cwd=here, OPMILL_ISA="baseline", OMP_NUM_THREADS=1, **NO_COMPILER)
    lines = (line.split(":", 1) for line in output_of(done).splitlines())
    facts = {label: fact.strip() for label, fact in lines}
    assert (facts["version"], facts["threads"]) == (__version__, "1")
    assert facts["instruction set"].startswith("baseline")
    assert facts["OpenMP"] in ("yes", "no")
    assert "Install GCC or Clang" in facts["compiler"]
    assert os.path.isfile(facts["schema"])
