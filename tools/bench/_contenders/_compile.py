"""torch.compile, specialised to the case's shapes, with value and gradient in one graph."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._cases import Case, Data
from . import Call
from ._torch import forms


def calls(case: Case, data: Data) -> list[Call]:
    torch.compiler.reset()  # or earlier cases would add guards, and reach the limit on recompiles
    function = forms(case)[0]
    first, last = case.wrt[0], case.wrt[-1] + 1
    count = len(data.inputs)

    def forward(*inputs: Tensor) -> Any:
        return function(*inputs)

    def forward_and_backward(*arrays: Tensor) -> Any:
        def of_leaves(*leaves: Tensor) -> Tensor:
            return function(*arrays[:first], *leaves, *arrays[last:count])

        value, pullback = torch.func.vjp(of_leaves, *arrays[first:last])[:2]
        return value, pullback(torch.ones_like(value) if case.is_loss else arrays[count])

    whole = forward_and_backward if case.grad else forward
    compiled = torch.compile(whole, fullgraph=True, dynamic=False)
    return [partial(compiled, *map(torch.tensor, data.arrays))]
