"""From an op to its kernels, and from a kernel to the stages that compute it."""
