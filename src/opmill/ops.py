"""The catalogue of ops."""

from opmill_ops import *  # noqa: F403
from opmill_ops import __all__ as __all__
