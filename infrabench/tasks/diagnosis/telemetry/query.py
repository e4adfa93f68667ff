"""Parses the arguments of the `telemetry` command."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from infrabench.core.text import shorten
from infrabench.results.diagnosis import SIGNALS
from infrabench.tasks.diagnosis.telemetry.record import LEVELS

HELP = """usage: telemetry alerts|logs|metrics|traces [SUBJECT] [OPTION]...

  alerts                 those that fire now
  logs                   every node's journal; repeats of a line are folded into its latest
  metrics                the metrics' names; those with a colon are ready-made rates and ratios
  metrics NAME|PROMQL    each series, at up to 12 moments
  traces                 spans; repeats are folded into the latest, with its trace's id
  traces ID              one whole trace

  --service NAME  --node NAME  --grep TEXT
  --since TIME  --until TIME    how long ago, as in 90 or 5m (default: the last 15m)
  --level error|warning         logs at least that bad
  --errors  --slower MS         spans that failed, or took longer; --errors also suits logs
  --json

An answer has at most 40 entries and 8 kB."""
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Query:
    signal: str
    subject: str | None = None
    service: str | None = None
    node: str | None = None
    grep: str | None = None
    since: float = 900
    until: float = 0
    level: str = "info"
    errors: bool = False
    slower: float = 0
    json: bool = False


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{shorten(message, 300)}; see telemetry --help")


def parse(words: Sequence[str]) -> Query:
    """Invalid arguments raise `ValueError`, with a message for the agent."""
    parser = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("signal", choices=SIGNALS, type=str.lower)
    parser.add_argument("subject", nargs="?", default=None)
    parser.add_argument("--service", type=lambda name: name.lower().removesuffix(".service"))
    parser.add_argument("--node", type=lambda name: name.lower().removesuffix("-mgmt"))
    parser.add_argument("--grep")
    parser.add_argument("--level", choices=LEVELS, type=str.lower)
    parser.add_argument("--slower", type=float)
    for option in ("--since", "--until"):
        parser.add_argument(option, type=_seconds)
    for option in ("--errors", "--json"):
        parser.add_argument(option, action="store_true")
    query = Query(**vars(parser.parse_intermixed_args(words)))
    if query.subject and query.signal in ("logs", "alerts"):
        parser.error(f"to pick a service's {query.signal}, write --service NAME")
    if query.subject and query.signal == "traces" and not re.fullmatch("[0-9a-f]{1,32}", query.subject):
        parser.error("that is not a trace's id; to pick a service, write --service NAME")
    if query.since <= query.until:
        parser.error("--since must be longer ago than --until")
    return query


def _seconds(text: str) -> float:
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d{1,6})?)([smh]?)", text.lower())):
        raise argparse.ArgumentTypeError("write how long ago, as in 90 or 5m")
    return float(match[1]) * _UNITS[match[2]]
