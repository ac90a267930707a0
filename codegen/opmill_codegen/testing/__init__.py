"""The one tester behind all generated tests, and behind a build's check of its own kernels."""

from opmill_codegen.testing.tester import Tester

__all__ = ["Tester"]
