"""Each library's own function for an op. Where it has none, the library is not judged."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.spatial.distance
import scipy.special
import torch
from torch.nn import functional

from .cases import Answer, Case

Functions = Mapping[str, Callable[..., Any]]


def _shared(arrays: Any, special: Any) -> Functions:
    """What NumPy with SciPy, and JAX, spell alike."""
    reductions = ("sum", "mean", "prod", "var", "std", "tanh")
    return {
        **{name: getattr(arrays, name) for name in reductions},
        **{name: getattr(special, name) for name in ("logsumexp", "log_ndtr", "xlogy")},
        "sigmoid": special.expit,
        "norm_max": partial(arrays.linalg.vector_norm, ord=np.inf),
        "norm_p": lambda x, p: arrays.linalg.vector_norm(x, ord=p),
    }


_NUMPY: Functions = {
    **_shared(np, scipy.special),
    "norm2": scipy.linalg.norm,
    "softplus": scipy.special.softplus,
    "softmax": scipy.special.softmax,
    "log_softmax": scipy.special.log_softmax,
    "cosine_similarity": lambda x, y: 1 - scipy.spatial.distance.cosine(x, y),
}

_JAX: Functions = {
    **_shared(jnp, jax.scipy.special),
    **{name: getattr(jax.nn, name) for name in ("relu", "softplus", "softmax", "log_softmax")},
    "norm2": jnp.linalg.vector_norm,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "layer_norm": partial(jax.nn.standardize, algorithm="stable"),
}

_TORCH: Functions = {
    **{name: getattr(torch, name) for name in ("prod", "relu", "sigmoid", "tanh", "xlogy")},
    "sum": lambda x, axis=None: x.sum(axis),
    "mean": lambda x, axis=None: x.mean(axis),
    "var": partial(torch.var, correction=0),
    "std": partial(torch.std, correction=0),
    "norm2": torch.linalg.vector_norm,
    "norm_max": partial(torch.linalg.vector_norm, ord=np.inf),
    "norm_p": lambda x, p: torch.linalg.vector_norm(x, p),
    "logsumexp": partial(torch.logsumexp, dim=-1),
    "softmax": partial(torch.softmax, dim=-1),
    "log_softmax": partial(torch.log_softmax, dim=-1),
    "softplus": functional.softplus,
    "gelu": functional.gelu,
    "log_ndtr": torch.special.log_ndtr,
    "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:]),
    "normalize": partial(functional.normalize, dim=-1),
    "cosine_similarity": partial(functional.cosine_similarity, dim=-1),
    "sparse_softmax_cross_entropy": functional.cross_entropy,
    "softmax_cross_entropy": lambda labels, logits: functional.cross_entropy(logits, labels),
    "sigmoid_cross_entropy": lambda labels, logits, **options: (
        functional.binary_cross_entropy_with_logits(logits, labels, **options)
    ),
    "log_poisson_full": lambda labels, log_rates: functional.poisson_nll_loss(
        log_rates, labels, full=True
    ),
}


def ask_numpy(case: Case) -> Answer | None:
    """NumPy has no gradients, so only its value is judged."""
    if case.op not in _NUMPY or case.out is None:
        return None
    with np.errstate(all="ignore"):
        return Answer(_NUMPY[case.op](*case.arrays().values(), **case.keywords()), {})


def ask_torch(case: Case) -> Answer | None:
    if case.op not in _TORCH:
        return None
    tensors = {
        name: torch.tensor(array, requires_grad=name in case.grads)
        for name, array in case.arrays().items()
    }
    value = _TORCH[case.op](*tensors.values(), **case.keywords())
    if case.grads:
        value.backward(torch.tensor(case.upstream(value.shape)))
    gradients = {name: np.asarray(tensors[name].grad) for name in case.grads}
    return Answer(value.detach().numpy(), gradients)


def ask_jax(case: Case) -> Answer | None:
    if case.op not in _JAX:
        return None
    with jax.enable_x64():
        function = partial(_JAX[case.op], **case.keywords())
        value, pullback = jax.vjp(function, *map(jnp.asarray, case.arrays().values()))
        gradients = dict(zip(case.inputs, pullback(case.upstream(value.shape)), strict=True))
    return Answer(value, {name: gradients[name] for name in case.grads})


RIVALS = {
    f"NumPy {np.__version__}, SciPy {scipy.__version__}": ask_numpy,
    f"PyTorch {torch.__version__.partition('+')[0]}": ask_torch,
    f"JAX {jax.__version__}": ask_jax,
}
