"""Errors that the generator and the runtime share."""


class SpecError(ValueError):
    """A spec cannot be read, or says something that is wrong."""
