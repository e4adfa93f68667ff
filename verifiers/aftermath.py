"""Checks that the damage of an incident is put right. They compare with what its fault has recorded."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Node


def test_output_is_as_expected(
    node: Node, expected: Mapping[str, list[str]], params: Mapping[str, Any]
) -> None:
    """The command `run` prints the lines that a fault has printed as `expected NAME: LINE`, in any order."""
    wanted = Counter(expected[params["name"]])
    found = Counter(node.output("bash", "-o", "pipefail", "-c", params["run"]).splitlines())
    missing, surplus = sorted((wanted - found).elements()), sorted((found - wanted).elements())
    assert not missing and not surplus, (
        f"{params['name']}: {len(missing)} of {wanted.total()} are missing ({summarize(missing, 2)}), "
        f"and {len(surplus)} should not be there ({summarize(surplus, 2)})"
    )
