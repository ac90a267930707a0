# The gradients of several inputs in one pass.


cdef class JointBackward:
    """Computes the gradients of the inputs at `indices` in one pass, and returns them in that
    order. `shapes` has those of all the kernel's outputs, by the index of their inputs.
    Some may be terms, which their `adders` then sum.
    """

    cdef Kernel kernel
    cdef Domain domain
    cdef tuple indices
    cdef dict shapes, adders
    cdef uint64_t summed
    cdef bint any_shape

    def __init__(
        self, Kernel kernel not None, Domain domain not None, tuple indices, dict shapes,
        dict adders not None, bint any_shape,
    ):
        self.kernel, self.domain, self.indices, self.shapes = kernel, domain, indices, shapes
        self.adders, self.any_shape = adders, any_shape
        for slot, shape in enumerate(shapes.values(), kernel.given_count - len(shapes)):
            if math.prod(shape) != math.prod(domain.shape):
                self.summed |= 1ULL << <int>slot

    cpdef tuple run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        """None if an input was broadcast, and its gradient cannot be summed on the way."""
        cdef Outcome outcome
        return self.execute(inputs, attrs, upstream, memo, &outcome)

    cdef tuple execute(self, tuple inputs, tuple attrs, upstream, Memo memo, Outcome* outcome):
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
        for index, adder in self.adders.items():
            gradients[index] = (<Backward>adder).run((), (), gradients[index], None)
        return tuple([gradients[index] for index in self.indices])


@cython.final
cdef class JointLoss(JointBackward):
    """For a reduced loss, which comes in the same pass. Its divisor is what `weights` measures,
    or else `examples`.
    """

    cdef WeightTotal weights
    cdef double examples

    def __init__(self, *joint, double examples, WeightTotal weights):
        super().__init__(*joint)
        self.examples, self.weights = examples, weights

    cpdef tuple run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        return self.run_with_value(inputs, attrs, upstream)[1]

    cpdef tuple run_with_value(self, tuple inputs, tuple attrs, double upstream):
        """The value means nothing if the gradients are None."""
        cdef Outcome outcome
        cdef long double divisor = self.examples
        if self.weights is not None:
            divisor = self.weights.measure(inputs[len(inputs) - 1])
        clear_outcome(&outcome)
        gradients = self.execute(inputs, attrs, quotient(upstream, divisor), None, &outcome)
        return loss_of(&outcome, divisor, self.domain), gradients
