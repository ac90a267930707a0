import copy
import inspect
import itertools
import pickle
import tracemalloc
import weakref

import dask.array as da
import numpy as np
import pytest
import torch
import torch.utils.checkpoint

from integrations.samples import SPECS, differentiable, draw
from opmill import ops
from opmill.torch import wrap

huber = wrap(ops.huber_loss)


def leaf(*values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("name", [name for name in SPECS if differentiable(name)])
def test_gradcheck(name, op):
    inputs, options = draw(name, (2, 3))
    # A value that a check pins down, such as a label of 0 or 1, cannot be nudged.
    pinned = {s for check in SPECS[name].checks if "==" in check.text for s in check.subjects}
    tensors = [
        torch.tensor(array, requires_grad=each in set(differentiable(name)) - pinned)
        for each, array in inputs.items()
    ]
    assert np.array_equal(wrap(op)(*tensors, **options).detach(), op(**inputs, **options))
    assert torch.autograd.gradcheck(lambda *given: wrap(op)(*given, **options), tensors)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_it_trains_like_pytorchs_own_loss(dtype):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(4, 6, generator=generator).to(dtype).requires_grad_()
    labels = torch.tensor([0, 3, 1, 1, 2, 3])
    ours = 3 * wrap(ops.sparse_softmax_cross_entropy)(logits.T, labels, reduction="mean")
    theirs = 3 * torch.nn.functional.cross_entropy(logits.T.double(), labels).to(dtype)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


def test_tensors_mix_with_arrays_and_numbers_by_keyword():
    predictions = leaf(0.5, 3)
    huber(predictions=predictions, labels=np.zeros(2), weights=2, reduction="sum").backward()
    assert predictions.grad.tolist() == [1, 2]


def test_a_tensor_given_twice_and_a_broadcast_one():
    x, factor = leaf(1, 2), leaf(3)
    multiply = wrap(ops.multiply)
    multiply(multiply(x, x), factor).sum().backward()
    assert (x.grad.tolist(), factor.grad.tolist()) == ([6, 12], [5])


def test_nothing_is_copied():
    x = torch.ones(1000, 1000, requires_grad=True)
    exp = wrap(ops.exp)
    exp(x[0]).sum().backward()
    tracemalloc.start()
    result = exp(x.T)
    # This slips past autograd's watch on changes, and reaches only a kernel that shares memory.
    x.detach().numpy()[...] = 0
    (gradient,) = torch.autograd.grad(result.sum(), x)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (gradient == 1).all()
    assert 2 * x.nbytes <= held <= peak < 2.5 * x.nbytes


@pytest.mark.parametrize("factors", [(1, 1), (0.5, 0.5, 3, 0, 3), (1e-30, 1)])
def test_a_loss_with_any_history_of_factors(factors):
    for factor in factors:
        predictions = leaf(0.5, 3, -2)
        (factor * huber(torch.zeros(3), predictions, reduction="sum")).backward()
        assert predictions.grad.tolist() == [0.5 * factor, factor, -factor]


def test_a_kept_graph_gives_a_fresh_gradient_each_time():
    predictions = leaf(0.5, 3, -2, 0)
    loss = huber(torch.zeros(4), predictions, reduction="sum")
    for _ in range(3):
        (gradient,) = torch.autograd.grad(loss, predictions, retain_graph=True)
        assert gradient.tolist() == [0.5, 1, -1, 0]
        gradient.zero_()


def test_a_hook_may_round_the_saved_tensors():
    x = torch.randn(4, 64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.bfloat16, torch.Tensor.float):
        tops = wrap(ops.max)(x, axis=1)
    tops.sum().backward()
    assert x.grad.sum(1).tolist() == [1] * 4


def test_a_change_in_place_is_caught():
    predictions = leaf(1, 2) * 1
    loss = huber(torch.zeros(2), predictions)
    predictions += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_the_result_may_change_in_place():
    x = leaf(0)
    wrap(ops.exp)(x).mul_(5).backward()
    assert x.grad == 5


def test_backward_frees_the_inputs():
    labels = torch.zeros(2)
    loss, alive = huber(labels, leaf(1, 2)), weakref.ref(labels.untyped_storage())
    del labels
    assert alive() is not None
    loss.backward()
    assert alive() is None


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients(mode):
    with mode():
        loss = huber(torch.zeros(2), leaf(1, 1))
    assert (loss.item(), loss.requires_grad) == (0.5, False)


def test_func_grad_and_checkpoints():
    norm, x = wrap(ops.norm2), leaf(3, 4)
    torch.utils.checkpoint.checkpoint(norm, x, use_reentrant=False).backward()
    assert torch.func.grad(norm)(x).tolist() == x.grad.tolist() == pytest.approx([0.6, 0.8])


def test_func_transforms_take_calls_without_a_gradient_too():
    norm, x = wrap(ops.norm2), leaf(3, 4)
    constant = x.detach()
    assert torch.func.grad(lambda x: (x * norm(constant)).sum())(x).tolist() == [5, 5]
    value, pullback = torch.func.vjp(norm, constant)
    with torch.no_grad():
        assert pullback(value)[0].tolist() == pytest.approx([3, 4])


@pytest.mark.filterwarnings("ignore:.*torch.jit.script:DeprecationWarning")
def test_a_tangent_is_not_dropped_silently():
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(NotImplementedError, match="jvp"):
            wrap(ops.exp)(dual)


@pytest.mark.parametrize("norm", [wrap(ops.norm2), ops.norm2])
def test_a_list_of_tensors_does_not_lose_its_gradients_silently(norm):
    with pytest.raises(RuntimeError, match=r"opmill.torch.wrap\(norm2\).*torch.stack"):
        norm([leaf(3), leaf(4)])
    with torch.no_grad():
        assert norm([leaf(3), leaf(4)]) == 5


def test_inside_a_compiled_function():
    x = leaf(0.25, 2)
    torch.compile(lambda x: 4 * huber(torch.zeros(2), 2 * x), backend="eager")(x).backward()
    assert x.grad.tolist() == [2, 4]


def test_a_gradient_that_the_spec_rules_out_is_not_dropped_silently(user_ops):
    loss = wrap(user_ops.two_floats_loss)(torch.tensor([True]), leaf(1), leaf(2))
    with pytest.raises(TypeError, match="price has no gradient"):
        loss.backward()


def test_double_backward_is_refused():
    x = leaf(1, 2)
    (gradient,) = torch.autograd.grad(huber(torch.zeros(2), x), x, create_graph=True)
    with pytest.raises(RuntimeError, match=r"huber_loss: .*\(double backward\)"):
        (gradient.sum() + x.sum()).backward()


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        (torch.ones(2, device="meta"), {}, "predictions is on the device meta"),
        (torch.ones(2, dtype=torch.bfloat16), {}, "predictions has dtype torch.bfloat16"),
        (torch.ones(2, dtype=torch.complex64), {}, "predictions has dtype torch.complex64"),
        (torch.ones(2, dtype=torch.int32), {}, "predictions has dtype int32"),
        (torch.ones(2).to_sparse(), {}, "predictions is a sparse"),
        (da.ones(2), {}, "predictions is a Dask array"),
        (torch.ones(2), {"out": torch.ones(())}, "out= cannot be used"),
        (torch.ones(2), {"delta": leaf(1)}, "delta is a Tensor"),
    ],
)
def test_refusals(predictions, options, message):
    with pytest.raises(TypeError, match=f"huber_loss: {message}"):
        huber(torch.zeros(2), predictions, **options)


def test_only_ops_are_wrapped():
    with pytest.raises(TypeError, match="takes an op"):
        wrap(np.exp)


@pytest.mark.parametrize("name", ["norm2", "flat_mean"])
def test_a_wrapped_op_pickles_and_keeps_its_signature(name, op):
    for wrapped in (copy.deepcopy(wrap(op)), pickle.loads(pickle.dumps(wrap(op)))):
        assert wrapped(leaf(3, 4)).item() == op([3, 4])
        assert (wrapped.__name__, inspect.signature(wrapped)) == (name, inspect.signature(op))


@pytest.mark.parametrize("wanted", [(True, True, True), (True, False, True), (False, True, False)])
def test_several_gradients_of_a_row_op(wanted):
    generator = torch.Generator().manual_seed(0)
    x, scale, bias, upstream = (
        torch.randn(shape, generator=generator, dtype=torch.float64)
        for shape in ((40, 300), 300, 300, (40, 300))
    )
    leaves = [each.requires_grad_() for each in itertools.compress((x, scale, bias), wanted)]
    ours, theirs = wrap(ops.layer_norm)(x, scale, bias), torch.layer_norm(x, (300,), scale, bias)
    torch.testing.assert_close(
        torch.autograd.grad(ours, leaves, upstream), torch.autograd.grad(theirs, leaves, upstream)
    )
