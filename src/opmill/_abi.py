"""The version of all that a generated package relies on."""

ABI = 5
"""Changes whenever a package that was generated or compiled earlier could no longer run."""
