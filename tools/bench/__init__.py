"""The benchmark. Run `python -m tools.bench --help` from the checkout, on Linux."""
