"""All of an op's kernels, with the last rewrites that make them quicker."""

from __future__ import annotations

from opmill_codegen.algebra.graph import element_nodes, walk
from opmill_codegen.algebra.like_terms import images_with_gathered_terms
from opmill_codegen.lowering.branches import images_with_shared_branches
from opmill_codegen.lowering.factors import images_with_gathered_factors
from opmill_codegen.lowering.guards import images_with_lean_guards
from opmill_codegen.lowering.kernel import Kernel, rewritten
from opmill_codegen.lowering.log_chances import images_with_parted_log_chances
from opmill_codegen.lowering.loss_kernels import LossKernels
from opmill_codegen.lowering.picks import images_with_picks
from opmill_codegen.lowering.plain_kernels import plain_kernels
from opmill_codegen.lowering.powers import images_with_shared_powers
from opmill_codegen.lowering.reciprocals import images_with_shared_reciprocals
from opmill_codegen.model import OpSpec


def kernels_of(op: OpSpec) -> list[Kernel]:
    kernels = LossKernels(op).all() if op.loss else plain_kernels(op)
    return [_finished(op, kernel) for kernel in kernels]


def _finished(op: OpSpec, kernel: Kernel) -> Kernel:
    is_derived = not any(each.written for each in (*op.gradients.values(), *op.hessians.values()))
    if is_derived:
        kernel = rewritten(kernel, images_with_gathered_terms(kernel.roots(), op.forward), {})
    kernel = _with_shared_powers(op, rewritten(kernel, images_with_picks(kernel.roots()), {}))
    for images_of in (images_with_shared_reciprocals, images_with_lean_guards):
        kernel = rewritten(kernel, images_of(kernel.roots(), op.forward), {})
    if is_derived:
        kernel = rewritten(kernel, images_with_gathered_factors(kernel, op.forward), {})
    kernel = rewritten(kernel, images_with_parted_log_chances(kernel.roots()), {})
    # A memo is matched by the nodes of its reductions, which must therefore stay as they are.
    if op.loss or op.axis is None:
        kernel = rewritten(kernel, images_with_shared_branches(kernel.roots()), {})
    return kernel


def _with_shared_powers(op: OpSpec, kernel: Kernel) -> Kernel:
    """A power within a reduction is not at hand if a memo may spare the kernel that sweep."""
    roots = kernel.roots()
    at_hand = element_nodes(roots) if kernel.follows_value else walk(roots)
    return rewritten(kernel, images_with_shared_powers(roots, at_hand, op.forward), {})
