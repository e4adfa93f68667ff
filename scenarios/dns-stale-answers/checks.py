"""Checks on what the two secondaries answer."""

import secrets
from collections.abc import Mapping

from infrabench.core.text import summarize
from infrabench.core.wait import wait_until
from infrabench.grading.fixtures import Node

_SECONDARIES = ("ns1", "ns2")


def test_zone_is_right(nodes: Mapping[str, Node], expected: Mapping[str, list[str]]) -> None:
    for name in _SECONDARIES:
        listing = nodes[name].output("dig", "@localhost", "+noall", "+answer", "site.test", "axfr")
        found = {f"{f[0]} {f[4]}" for f in map(str.split, listing.splitlines()) if f[3:4] == ["A"]}
        missing, surplus = sorted(set(expected["zone"]) - found), sorted(found - set(expected["zone"]))
        assert not missing and not surplus, (
            f"{name} lacks {len(missing)} records ({summarize(missing, 2)}), "
            f"and has {len(surplus)} wrong ones ({summarize(surplus, 2)})"
        )


def test_changes_arrive(nodes: Mapping[str, Node]) -> None:
    """A record that is added as a worker would add it reaches both secondaries."""
    name = f"{secrets.token_hex(4)}.dyn.site.test"

    def update(line: str) -> None:
        nodes["ops"].output("sh", "-c", 'printf "update %s\\nsend\\n" "$0" | nsupdate -l', line)

    def arrived() -> bool:
        return all(
            "probe" in nodes[n].output("dig", "@localhost", "+short", name, "txt") for n in _SECONDARIES
        )

    update(f"add {name} 60 TXT probe")
    try:
        wait_until(arrived, 6, "a new record has not reached both secondaries", every=0.3)
    finally:
        update(f"delete {name}")
