"""Arguments, options and exit codes that several commands share."""

import functools
import json
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Annotated

import typer

from infrabench.core import interrupt
from infrabench.core.errors import InputError

MAX_SEED = 2**32 - 1


class Exit(IntEnum):
    OK = 0
    NOT_PASSED = 1
    BAD_INPUT = 2
    BROKEN = 3
    INTERRUPTED = 130


BACKENDS = "Where nodes come from: auto, container, libvirt or metal."
_SCENARIO = "A bundled scenario's name, or a folder with a scenario or a task package."
_for_packages = functools.partial(typer.Option, rich_help_panel="Task packages")

ScenarioName = Annotated[str, typer.Argument(metavar="SCENARIO", help=_SCENARIO)]
ScenarioNames = Annotated[list[str], typer.Argument(metavar="SCENARIO...", help=_SCENARIO)]
Json = Annotated[bool, typer.Option("--json", help="Print only data on standard output.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Picks the victim, the data and the fault.")]
BackendName = Annotated[
    str,
    typer.Option(
        "--backend",
        envvar="INFRABENCH_BACKEND",
        metavar="NAME",
        help=BACKENDS,
    ),
]
Inventories = Annotated[
    list[Path] | None,
    typer.Option(
        "-i", "--inventory", metavar="FILE", help="An Ansible inventory of real hosts. May be repeated."
    ),
]
Vault = Annotated[
    Path | None, typer.Option("--vault-password-file", metavar="FILE", help="Opens the inventory's Vault.")
]
Image = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A qcow2 cloud image for VMs to start from.")
]
Images = Annotated[
    list[str] | None,
    typer.Option(
        "--image",
        metavar="FILE|FROM=TO",
        help="A qcow2 cloud image for VMs to start from; or another base image for a task package, "
        "where TO may be base, our Debian. May be repeated.",
    ),
]
StackName = Annotated[
    str | None, _for_packages("--stack", metavar="NAME", help="Start from this stack's image, not setup.sh.")
]
MaxMemory = Annotated[
    int | None, _for_packages("--max-memory-mb", min=64, metavar="N", help="Cap each node.")
]
AllowEgress = Annotated[
    list[str] | None,
    _for_packages(
        "--allow-egress",
        metavar="HOST",
        help="Let the task reach this host, if it asks to; '*' is any public one. May be repeated.",
    ),
]
AfterReboot = Annotated[
    bool | None, _for_packages("--verify-after-reboot", help="Also run the verifier after a reboot.")
]
Settle = Annotated[
    float | None,
    _for_packages("--settle", metavar="SECONDS", help="The wait after bootstrap.sh. [default: 60]"),
]
Reward = Annotated[
    str | None, _for_packages("--reward", metavar="NAME", help="Which of several named rewards is the score.")
]
Task = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="detection, localization, analysis or mitigation. [default: mitigation]"
    ),
]
ProblemNames = Annotated[
    list[str] | None,
    typer.Option(
        "--problem",
        metavar="NAME[:TARGET]",
        help="Only such problems of a scenario; a glob. May be repeated.",
    ),
]
Noise = Annotated[bool | None, typer.Option("--noise", help="Add the scenario's harmless alerts and logs.")]
Yes = Annotated[bool, typer.Option("--yes", help="Use real hosts without asking first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print what would be done to which real host.")]
LabId = Annotated[str | None, typer.Option("--lab", metavar="ID", help="Which lab, if several are up.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, max=256, help="How many trials run at once. [default: by cores and memory]"),
]
Prefetch = Annotated[bool, typer.Option(help="Prepare the next lab on idle time.")]
Tls = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Holds ca.pem, cert.pem and key.pem, for the scheduler.")
]


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def each_of(names: list[str]) -> list[str]:
    """Replace each folder of scenarios with the scenarios in it."""
    from infrabench.scenario import catalog

    def within(name: str) -> list[str]:
        with suppress(InputError, OSError):  # the error is reported when the scenario is loaded
            if (folders := catalog.locate_all(name))[0] != Path(name) and folders[0].parent == Path(name):
                return [str(folder) if folder.parent != Path() else f"./{folder}" for folder in folders]
        return [name]

    return list(dict.fromkeys(folder for name in names for folder in within(name)))


def as_root(action: str) -> None:
    """Call this before touching a lab. After it, Ctrl-C waits for the cleanup."""
    from infrabench.lab import host

    host.require_root(action)
    interrupt.catch_signals()
