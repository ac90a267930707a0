"""One module per contender, imported only by that contender's worker.

Each has `calls(case, data)`: its ways to compute the case, of which the fastest is timed. There
are none if it does not enter the case. A call returns the value, or the value and the gradients.
"""

from collections.abc import Callable

Call = Callable[[], object]

TITLES = {
    "opmill": "opmill",
    "numpy": "NumPy",
    "torch": "PyTorch",
    "compile": "torch.compile",
    "jax": "jax.jit",
    "numba": "Numba",
}
