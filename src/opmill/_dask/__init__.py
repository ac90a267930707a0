"""Ops on Dask arrays. Nothing imports this package until an op is given one."""
