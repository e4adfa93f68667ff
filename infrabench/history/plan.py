"""Draws a node's past from material.yaml. The same seed gives the same past."""

import functools
import random
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

DAY_S = 86400
# The nodes were installed before this many days, and their logs go back that far.
DAYS = 42
# A fault's files get an age in this range, unless the fault has `days_ago`.
FAULT_DAYS = (3, 21)
# The range of each harmless change's age. Five are younger than a fault of two hours ago.
_CHANGE_DAYS = [(0.01, 0.08)] * 5 + [(0.08, 3)] * 5 + [(3, DAYS)] * 6
_TICKETS, _LINES_A_DAY, _LAST_LINES = 9, 8, 60


@functools.cache
def _material() -> dict[str, Any]:
    found: dict[str, Any] = yaml.load(
        Path(__file__).with_name("material.yaml").read_bytes(), yaml.CSafeLoader
    )
    return found


def boot_id(seed: int) -> str:
    """Of the boot to which the past belongs."""
    return random.Random(f"{seed} boot").randbytes(16).hex()


def of_node(seed: int, node: str, now: float) -> dict[str, Any]:
    """The options of the step `write_past`. Every time is an age in seconds."""
    site, draw, material = random.Random(f"{seed} site"), random.Random(f"{seed} {node}"), _material()
    changes: list[dict[str, Any]] = []
    for change, ages in zip(site.sample(material["changes"], len(_CHANGE_DAYS)), _CHANGE_DAYS, strict=True):
        days = site.uniform(*ages)
        # A job is not due for hours, so that it does not run while the agent works.
        hour = time.gmtime(now + site.randint(6, 20) * 3600).tm_hour
        values = {
            "hour": hour,
            "change": f"OPS-{site.randint(100, 999)}",
            "team": site.choice(material["teams"]),
        }
        filled = {key: _fill(text, site, values) for key, text in change.items()}
        changes.append(filled | values | {"age_s": days * DAY_S - draw.uniform(0, 600)})
    changes.sort(key=lambda change: -change["age_s"])
    tickets = {change["change"]: _ticket(change["message"], change, "Rolled out.", now) for change in changes}
    for ticket in site.sample(material["tickets"], _TICKETS):
        about = {"team": site.choice(material["teams"]), "age_s": site.uniform(0.2, DAYS) * DAY_S}
        title, resolution = (_fill(text, site, {}) for text in ticket)
        tickets[f"OPS-{site.randint(100, 999)}"] = _ticket(title, about, resolution, now)
    lines = [(draw.uniform(600, DAYS * DAY_S), _lines(draw)) for _ in range(DAYS * _LINES_A_DAY // 2)]
    lines += [(change["age_s"], list(_lines_of(change))) for change in changes]
    return {
        "seed": f"{seed} {node}",
        "boot_id": boot_id(seed),
        "installed_s": site.uniform(DAYS + 20, DAYS + 200) * DAY_S,
        "days": DAYS,
        "changes": changes,
        "tickets": tickets,
        "failed_unit": draw.choice(material["failed_units"]),
        "journal": [(age - at, *line) for age, group in lines for at, line in enumerate(group)],
    }


def ending(seed: int, node: str) -> dict[str, Any]:
    """The options of the step `conclude`."""
    draw = random.Random(f"{seed} {node} now")
    return {
        "seed": f"{seed} {node}",
        "age_s": random.Random(f"{seed} fault").uniform(*FAULT_DAYS) * DAY_S,
        "lines": [_fill(draw.choice(_material()["inventory"]), draw, {}) for _ in range(_LAST_LINES)],
    }


def _fill(text: str, draw: random.Random, values: dict[str, Any]) -> str:
    """`<1-9>` is a number in that range, `<a|b>` is one of the words, and `<name>` is one of the values."""

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return str(draw.randint(int(match[1]), int(match[2])))
        return str(draw.choice(match[3].split("|")) if match[3] else values.get(match[4], match[0]))

    return re.sub(r"<(?:(\d+)-(\d+)|([^<>|\n]+(?:\|[^<>|\n]+)+)|(\w+))>", value, text)


def _ticket(title: str, about: dict[str, Any], resolution: str, now: float) -> tuple[float, str]:
    opened = time.strftime("%Y-%m-%d %H:%M", time.gmtime(now - about["age_s"] - 5400))
    head = f"Title: {title}\nStatus: closed\nSeverity: 4\nOpened: {opened} by {about['team']}\n"
    return about["age_s"], f"{head}\nResolution: {resolution}\n"


def _lines(draw: random.Random) -> list[tuple[str, int, str]]:
    """Each line has its program, its priority and its text."""
    group = draw.choice(_material()["journal"])
    return [(program, priority, _fill(text, draw, {})) for program, priority, text in group]


def _lines_of(change: dict[str, Any]) -> Iterator[tuple[str, int, str]]:
    yield (
        "sudo",
        5,
        f"{change['team']} : PWD=/srv/base-config ; USER=root ; COMMAND=/usr/bin/tee {change['path']}",
    )
    yield "base-config", 6, f"{change['change']}: {change['message']}"
