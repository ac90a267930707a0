"""Expression graphs: primitives, simplification, derivatives and evaluation."""
