"""Trials on other machines, through Dask distributed."""
