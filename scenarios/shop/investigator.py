#!/usr/bin/python3
"""A baseline for detection and localization: fixed rules over the telemetry, with no knowledge of the seed.

infrabench run shop --task localization --agent script:PATH/TO/investigator.py
"""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STORES = ("postgresql", "redis")


def ask(*words: str) -> list[dict[str, Any]]:
    done = subprocess.run(["telemetry", *words, "--json"], capture_output=True, text=True, check=True)
    return list(json.loads(done.stdout)["records"])


def where(metric: str, label: str, low: float, high: float) -> list[str]:
    """The nodes or services whose latest value lies outside the bounds."""
    return [series[label] for series in ask("metrics", metric) if not low <= series["value"] <= high]


def machines(alerts: list[dict[str, Any]], spans: list[dict[str, Any]]) -> list[str]:
    """A sick node fails everything on it, slowly; so these come first where calls are slow."""
    if down := [alert["node"] for alert in alerts if alert["name"] == "NodeDown"]:
        return down
    if spans and all(span["value"] < 500 for span in spans):
        return []
    if lossy := where("node:ping_loss_ratio", "node", 0, 0.25) or where("node:ping_seconds", "node", 0, 0.3):
        return lossy
    return [
        own["node"] for own in ask("metrics", "service:cpu_cores > 0.1") if own["service"].startswith("batch")
    ]


def deepest(spans: list[dict[str, Any]]) -> Iterator[str]:
    """Follows failed calls down to those that do not merely pass another's failure on."""
    calls = [(span, span["name"].split()[0]) for span in spans if span["name"][0].islower()]
    callers = {span["service"] for span, _ in calls}
    for span, peer in sorted(calls, key=lambda call: -call[0]["count"]):
        if peer in callers or peer == "ship":
            continue
        if "gaierror" in span["text"]:
            yield span["node"]
        elif peer in STORES:
            yield span["service"] if re.search("PoolError|MemoryError|does not exist", span["text"]) else peer
        else:
            yield caller_or_peer(span, peer)


def caller_or_peer(span: dict[str, Any], peer: str) -> str:
    """A caller that has just been restarted, and fails at a peer that has not, is the one that changed."""
    if "status=" in span["text"] or "certificate" in span["text"]:
        return peer
    changed = restarted()
    return str(span["service"] if span["service"] in changed and peer not in changed else peer)


def restarted() -> list[str]:
    return [line["service"] for line in ask("logs", "--grep", "starting ")]


def suspects(alerts: list[dict[str, Any]]) -> list[str]:
    spans = ask("traces", "--errors", "--since", "8")
    is_silent = not spans and all(alert["name"] != "SlowRequests" for alert in alerts)
    found = restarted() if is_silent else []
    found = found or machines(alerts, spans) or list(deepest(spans)) or restarted()
    return list(dict.fromkeys(found))[:3] or [alert.get("service") or alert["node"] for alert in alerts[:1]]


def main() -> None:
    pages = [alert for alert in ask("alerts") if alert["text"].startswith("page")]
    if "submit yes" in Path(os.environ["BRIEF"]).read_text():
        answer = ["yes" if pages else "no"]
    else:
        answer = suspects(pages)
        for name in answer:  # for the record of why
            ask("logs", "--node" if name.startswith("node") else "--service", name)
    subprocess.run(["submit", *answer], check=True)


main()
