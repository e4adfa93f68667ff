"""Dask is optional."""

import importlib.util

from infrabench.core.errors import InputError


def require(what: str) -> None:
    if not importlib.util.find_spec("distributed"):
        raise InputError(
            f"{what} needs Dask; install infrabench with its extra, as in `pip install '.[dask]'`"
        )
