"""Sweeps: many designs, on worker processes or a Dask cluster."""
