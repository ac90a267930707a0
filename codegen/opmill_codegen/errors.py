"""The error for a request that cannot be met, though its specs may be sound."""


class UsageError(ValueError):
    """Its message says all that the user needs."""
