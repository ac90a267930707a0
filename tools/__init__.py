"""Tools for developing opmill. They run from the checkout and are not installed."""
