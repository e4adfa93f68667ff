"""The slowness: how many times slower the nodes are than real hardware. It scales deadlines and rates."""

import os

from infrabench.core.errors import InputError

VARIABLE = "INFRABENCH_SLOWNESS"


def slowness(default: float = 1) -> float:
    text = os.environ.get(VARIABLE, "").strip()
    try:
        if 1 <= (factor := float(text or default)) <= 1000:
            return factor
    except ValueError:
        pass
    raise InputError(f"${VARIABLE} is {text[:40]!r}; set it to a number from 1 to 1000, or unset it")
