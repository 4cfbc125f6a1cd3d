"""Spreading photos and passes over a Dask cluster."""
