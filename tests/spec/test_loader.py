import jsonschema
import numpy as np
import pytest
import yaml
from scipy import special

from opmill._errors import SpecError
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.spec.schema import json_schema
from spec_helpers import CATALOGUE, load_op, load_text, op_text, value_at


def chain(length, formula):
    links = (op_text(formula.replace("g", f"g{n + 1}"), name=f"g{n}") for n in range(length))
    return "".join(links) + op_text("sin(x)", name=f"g{length}")


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
MISTAKES = {
    "did you mean `forward`?": "f:\n  inputs: {x: float}\n  froward: x\n",
    "did you mean `float`?": op_text("x", inputs="{x: flaot}"),
    "ops.yaml:3:14: `^` is not a power": op_text("x ^ 2"),
    "write a power as `** 2`": op_text("(x - 1)²"),
    "ops.yaml:5:7: unknown name `y`": op_text(">\n    x\n    + y"),
    "did you mean `sqrt`?": op_text("sqtr(x)"),
    "write `expit(a)`": op_text("logistic(x)"),
    "write `maximum(a, b)`": op_text("fmax(x, 0)"),
    "name values under `let`, and": op_text("|\n    a = x * 2\n    a + 1"),
    "`null` for no Hessian": op_text("x", "hess: {x: }"),
    "no function that computes it": op_text("ndtri(x)"),
    "did you mean `maximum`?": op_text("max(x, 0)"),
    "`forward` is repeated from line 3": op_text("x", "forward: x"),
    "`f` is repeated": op_text("x") * 2,
    "needs an `axis`": op_text("sum(x)"),
    "indent with spaces": "f:\n\tforward: x\n",
    "f -> g -> f": op_text("g(x)") + op_text("f(x)", name="g"),
    "only for `grad` and `hess`": op_text("a", "let: {a: out}"),
    "rank 2 have no axis 2": op_text("sum(x)", "axis: 2", inputs="{x: {dtype: float, rank: 2}}"),
    "is reserved": op_text("1", inputs="{out: float}"),
    "no modules or methods": op_text("np.exp(x)"),
    "no derivative of `pentagamma`": op_text("pentagamma(x)"),
    "Markdown fence": "```yaml\n" + op_text("x"),
    "no-break space": op_text("x").replace("inputs: ", "doc:\xa0a\n  inputs: "),
    "upgrade opmill": "$format: 2\n",
    "not UTF-8": "f: é".encode("latin-1"),
    "limit of 1,000,000 bytes": "#" * 1_000_001,
    "limit of 40 levels": "a:\n" + "- " * 100_000,
    "limit of 500,000 values": ALIAS_BOMB,
    "limit of 150": op_text("x" + "+x" * 4000),
    "limit of 20,000 operations": chain(18, "g(g(x))"),
    "nest deeper than the limit of 20": chain(30, "g(x)"),
}


@pytest.mark.parametrize("expected", MISTAKES)
def test_a_mistake_is_explained(expected):
    with pytest.raises(SpecError) as caught:
        load_text(MISTAKES[expected])
    assert expected in str(caught.value)


def test_all_problems_come_together_with_carets():
    with pytest.raises(SpecError) as caught:
        load_text(op_text("x + y", "los: true") + op_text("exp(x, x)", name="g"))
    lines = str(caught.value).splitlines()
    assert len(lines) == 9
    assert lines[1:3] == ["      forward: x + y", "                   ^"]


def test_a_spec_saved_on_windows_means_the_same():
    text = op_text("é * 1e-7 + int", "doc: 'Größe {a} \\ \"'", inputs="{é: float, int: float}")
    clean, saved = (load_text(it)["f"] for it in (text, "\ufeff" + text.replace("\n", "\r\n")))
    assert saved.forward is clean.forward
    assert saved.doc == 'Größe {a} \\ "'


@pytest.mark.parametrize(
    "forward",
    [
        "|\n    x * 2  # größe\n    + x ** 2  # square",
        ">\n    x * 2\n    + x ** 2  # a comment that an editor\n    has wrapped",
        ">\n    x * 2 + x ** 2\n    # for the origin\n    - see the paper",
        r'"x * 2  # line\n+ x ** 2  # square"',
    ],
)
def test_comments_leave_a_formula_as_it_is(forward):
    assert load_op(forward).forward is load_op("x * 2 + x ** 2").forward


@pytest.mark.parametrize(
    "lines",
    [
        [">\n    x * 2  # größe\n    + x ** 2  # square"],
        [">-\n    # both terms\n    x * 2 +  # line\n    # and then\n    x ** 2"],
        ["'x * 2  # it''s a line\n    + x ** 2'"],
        ['&sum "x * 2  # line\n    + x ** 2"'],
        ["x", "check: >\n    x > 0  # low\n    and x < 1"],
    ],
)
def test_a_comment_that_would_hide_code_is_refused(lines):
    with pytest.raises(SpecError, match="would hide the rest of the formula; write it in a"):
        load_op(*lines)


def test_a_loss_can_do_without_a_hessian_that_is_beyond_the_limits():
    steps = [f"  v{n + 1}: v{n} - mean(tanh(v{n}))" for n in range(7)]
    lines = ("loss: true", "axis: -1", "let:", "  v0: x", *steps)
    with pytest.raises(SpecError, match=r"the limit is 320; .* or `null` for none"):
        layouts_of(load_op("sum(v7 ** 2)", *lines))
    layouts = layouts_of(load_op("sum(v7 ** 2)", *lines, "hess: {x: null}"))
    names = {layout.kernel.name for layout in layouts}
    assert "grad:x" in names
    assert "hess:x" not in names


def test_a_caller_has_a_hessian_though_its_callee_has_none():
    callee = op_text("x ** 3", "hess: {x: null}", name="g")
    ops = load_text(callee + op_text("2 * g(x)"))
    assert not ops["g"].hessians
    assert value_at(ops["f"], ops["f"].hessians["x"].formula, x=1.0) == 12


def test_a_formula_at_the_depth_limit_loads():
    assert load_op("sin(" * 145 + "x" + ")" * 145).forward.kind == "sin"


def test_a_callees_checks_run_unless_they_always_hold():
    callee = op_text("k * x", "attrs: {k: {default: 1, check: k > 0}}", name="g")
    op = load_text(callee + op_text("g(x) + g(x, k=a)", "attrs: {a: 2}"))["f"]
    assert [(check.text, check.subjects) for check in op.checks] == [("k > 0 (in g)", ("a",))]


def test_a_check_can_be_an_op_that_is_a_condition():
    caller = op_text("log(x)", inputs="{x: {dtype: float, check: _valid(x)}}")
    op = load_text(op_text("x > 0", name="_valid") + caller)["f"]
    (check,) = op.checks
    assert value_at(op, check.condition, x=np.array([-1.0, 2])).tolist() == [0, 1]
    with pytest.raises(SpecError, match="a check is a condition"):
        load_text(op_text("x + 1", name="_valid") + caller)


def test_an_input_inherits_the_rank_that_a_callee_wants():
    callee = op_text("x", inputs="{x: {dtype: float, rank: 2}}", name="g")
    assert load_text(callee + op_text("g(x)"))["f"].inputs[0].rank == 2


def test_an_op_that_calls_its_own_name_means_the_primitive():
    assert load_text(op_text("exp(x)", name="exp"))["exp"].forward.kind == "exp"


def test_the_catalogue_is_callable_and_ignores_the_packs_names():
    caller = op_text("softmax_cross_entropy(x, x)", "axis: -1")
    alone = load_text(caller, catalogue=True)["f"]
    beside = load_text(caller + op_text("x", name="log_softmax"), catalogue=True)["f"]
    assert beside.forward is alone.forward


def test_the_schema_accepts_the_catalogue_and_refuses_a_misspelt_key():
    validator = jsonschema.Draft7Validator(json_schema())
    for path in CATALOGUE.glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text(encoding="utf-8")))
    assert not validator.is_valid(yaml.safe_load(op_text("x", "los: true")))


def test_a_private_op_serves_only_its_own_pack():
    ops = load_text(op_text("_double(x) + 1") + op_text("2 * x", name="_double"))
    assert list(ops) == ["f"]
    assert value_at(ops["f"], ops["f"].forward, x=3.0) == 7
    with pytest.raises(SpecError, match="unknown function `_stirling_error`"):
        load_text(op_text("_stirling_error(x)"), catalogue=True)


def test_ops_that_wrap_primitives_can_use_each_other_in_their_gradients():
    sine = op_text("sin(x)", "grad: {x: dout * cos(x)}", name="sin")
    ops = load_text(sine + op_text("cos(x)", "grad: {x: -dout * sin(x)}", name="cos"))
    assert value_at(ops["cos"], ops["cos"].gradients["x"].formula, x=1.0) == -np.sin(1)
    one_way = load_text(sine + op_text("7", name="cos"))["sin"]
    assert value_at(one_way, one_way.gradients["x"].formula, x=1.0) == 7


def test_an_example_can_spell_a_name_as_its_input_does():
    micro, mu = "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"
    op = load_op(micro, f"examples: [{{{micro}: 1, out: 1}}]", inputs=f"{{{micro}: float}}")
    assert op.examples[0].arguments == {mu: 1}


@pytest.mark.parametrize(
    ("formula", "oracle", "points"),
    [
        ("expit(x)", special.expit, [-np.inf, -700, -1, 0, 1, 700, np.inf]),
        ("log_expit(x)", special.log_expit, [-np.inf, -700, -1, 0, 1, 700, np.inf]),
        ("logit(x)", special.logit, [0, 1e-300, 0.2, 0.5, 0.999, 1]),
        ("hypot(x, 3)", lambda x: np.hypot(x, 3), [-4, 0, np.inf]),
    ],
)
def test_functions_mean_what_scipy_does(formula, oracle, points):
    op, x = load_op(formula), np.array(points, float)
    np.testing.assert_allclose(value_at(op, op.forward, x=x), oracle(x), rtol=1e-14)


@pytest.mark.parametrize(("formula", "slope"), [("expit(x)", 0.25), ("log_expit(x)", 0.5)])
def test_the_logistic_functions_have_no_kink(formula, slope):
    op = load_op(formula)
    assert value_at(op, op.gradients["x"].formula, x=0.0) == slope
