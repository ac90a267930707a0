# The gradients of several inputs in one pass.


cdef class JointBackward:
    """Computes the gradients of the inputs at `indices` in one pass, and returns them in that
    order. `shapes` has those of all the kernel's outputs, by the index of their inputs.
    """

    cdef Kernel kernel
    cdef Domain domain
    cdef tuple indices
    cdef dict shapes
    cdef uint64_t summed
    cdef bint any_shape

    def __init__(
        self, Kernel kernel not None, Domain domain not None, tuple indices, dict shapes,
        bint any_shape,
    ):
        self.kernel, self.domain, self.indices, self.shapes = kernel, domain, indices, shapes
        self.any_shape = any_shape
        for slot, shape in enumerate(shapes.values(), kernel.given_count - len(shapes)):
            if math.prod(shape) != math.prod(domain.shape):
                self.summed |= 1ULL << <int>slot

    cpdef tuple run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        """None if an input was broadcast, and its gradient cannot be summed on the way."""
        cdef Outcome outcome
        cdef dict gradients = self.execute(inputs, attrs, upstream, memo, &outcome)
        return None if gradients is None else self.in_order(gradients)

    cdef tuple in_order(self, dict gradients):
        return tuple([gradients[index] for index in self.indices])

    cdef dict execute(self, tuple inputs, tuple attrs, upstream, Memo memo, Outcome* outcome):
        cdef tuple operands = inputs + (upstream,) + (-0.0,) * self.kernel.program.running_sum_count
        cdef tuple models = inputs
        cdef dict gradients = {}
        for index, shape in self.shapes.items():
            like = models
            if self.summed >> len(operands) & 1:  # another order could cut the rows into short runs
                like = (inputs[index],) if self.any_shape else ()
            gradients[index] = empty_result(shape, self.domain.dtype, like)
            operands, models = operands + (gradients[index],), (gradients[index],) + models
        if not self.summed:
            self.kernel.execute(self.domain, operands, None, attrs, memo, outcome)
        elif not self.kernel.execute_summing(
            self.domain, operands, attrs, self.summed, self.any_shape, memo, outcome
        ):
            return None
        return gradients


@cython.final
cdef class JointLoss(JointBackward):
    """A reduced loss comes in the same pass, over what `weights` measures, or else `examples`.
    The kernel's outputs may be terms, which `adders` then sum, by the index of their inputs.
    """

    cdef dict adders
    cdef WeightTotal weights
    cdef object examples

    def __init__(
        self, Kernel kernel not None, Domain domain not None, tuple indices, dict shapes,
        dict adders not None, examples, WeightTotal weights,
    ):
        super().__init__(kernel, domain, indices, shapes, any_shape=True)
        self.adders, self.examples, self.weights = adders, examples, weights

    cpdef tuple run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        both = self.run_with_value(inputs, attrs, upstream)
        return both and both[1]

    cpdef tuple run_with_value(self, tuple inputs, tuple attrs, upstream):
        """If the loss is not reduced, `examples` is None, and the value is its sum."""
        cdef Outcome outcome
        cdef long double divisor = 1
        if self.examples is not None:
            divisor = self.examples
            if self.weights is not None:
                divisor = self.weights.measure(inputs[len(inputs) - 1])
            upstream = quotient(upstream, divisor)
        cdef dict gradients = self.execute(inputs, attrs, upstream, None, &outcome)
        if gradients is None:
            return None
        for index, adder in self.adders.items():
            gradients[index] = (<Backward>adder).run((), (), gradients[index], None)
        return loss_of(&outcome, divisor, self.domain), self.in_order(gradients)
