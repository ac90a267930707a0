"""The generator: from YAML specs to kernels, wrappers and tests."""
