"""Parses the `schedule` of a fault, or the `peak` of a workload."""

from collections.abc import Mapping
from typing import Any

from infrabench.scenario.document import Document, Place
from infrabench.scenario.model import Schedule


def parse_schedule(document: Document, place: Place, written: Mapping[str, Any] | None) -> Schedule | None:
    if not written:
        return None
    duration_s, every_s = written.get("duration_s"), written.get("every_s")
    if every_s and not (duration_s and duration_s < every_s):
        raise document.error((*place, "every_s"), "it must end before it repeats; give a shorter duration_s")
    return Schedule(written.get("from") == "recovery", written.get("after_s", 0), duration_s, every_s)
