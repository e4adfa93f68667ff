"""Runs the jobs that cron, `at` and systemd's timers would run in the coming days, without the wait."""

import itertools
import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from cronsim import CronSim, CronSimError

from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.wait import parallel_map
from infrabench.lab import boot
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell
from infrabench.trial import hand_faults
from infrabench.trial.runtime import LabRuntime

_ON_NODE = Path(__file__).with_name("on_node")
_SIGNAL_HANDLERS = _ON_NODE / "signal_handlers.sh"
_DAY_S = 86400
# A job that takes longer is left running.
_JOB_S = 60
_NICKNAMES = {
    **{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0"},
    **{"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *"},
}


@dataclass(frozen=True, order=True)
class Run:
    # The minutes from now until it is due.
    minute: int
    node: str
    # A line of bash for run_jobs.sh.
    command: str
    is_stock: bool = False


def runs_of(node: str, listing: Mapping[str, Any], days: int) -> list[Run]:
    """`listing` is the output of list_jobs.py.

    A job runs at most once a day. If it is due more often, it runs only on the first and the last day.
    """
    now = datetime.fromtimestamp(listing["now"], timezone(timedelta(seconds=listing["utc_offset_s"])))
    runs = []
    for job in listing["jobs"]:
        due = _cron_times(job["cron"], now) if "cron" in job else job["due_s"]
        times = list(itertools.islice(itertools.takewhile(lambda s: s <= days * _DAY_S, due), days + 2))
        if len(times) > days + 1:
            times = [times[0], times[0] + (days - 1) * _DAY_S][:days]
        runs += [Run(int((s + now.second) // 60), node, str(job["command"]), job["is_stock"]) for s in times]
    return runs


def _cron_times(expression: str, now: datetime) -> Iterator[float]:
    with suppress(CronSimError):  # cron ignores such a line too
        for moment in CronSim(_NICKNAMES.get(expression, expression), now):
            yield (moment - now).total_seconds()


def in_steps(runs: Iterable[Run]) -> list[dict[str, list[str]]]:
    """Each step has the commands of one or more nodes. Only jobs of the same minute run side by side."""
    steps: list[dict[str, list[str]]] = []
    was_stock = False
    for _, group in itertools.groupby(sorted(runs), key=lambda run: run.minute):
        due = list(group)
        is_stock = all(run.is_stock for run in due)
        on_one_node = len({*(steps[-1] if steps else ()), *(run.node for run in due)}) == 1
        joins = bool(steps) and ((is_stock and was_stock) or on_one_node)
        if not joins:
            steps.append({})
        was_stock = is_stock and (was_stock or not joins)
        for run in due:
            steps[-1].setdefault(run.node, []).append(run.command)
    return steps


def _signal_handlers(shell: Shell) -> tuple[str, str]:
    with suppress(NodeError):  # the checks judge a broken node
        return shell.name, NodeScript.bash(f"{_SIGNAL_HANDLERS.read_text()}signal_handlers").run(shell).text
    return shell.name, ""


class ScheduledJobs:
    """Create it before the reboots, because it records how the services look once they have started."""

    def __init__(self, runtime: LabRuntime) -> None:
        self._runtime = runtime
        self._days = runtime.scenario.days_later
        self._handlers = dict(parallel_map(_signal_handlers, runtime.running() if self._days else []))

    def run_each_once(self) -> None:
        """Before the reboots, which would drop transient timers, and which a job may sabotage."""
        first: dict[tuple[str, str], Run] = {}
        for run in sorted(run for run in self._list() if not run.is_stock):
            first.setdefault((run.node, run.command), run)
        self._run(list(first.values()))

    def run_days(self) -> None:
        if runs := self._list():
            self._runtime.note(f"running the scheduled jobs of the next {self._days} days")
            self._run(runs)

    def _list(self) -> list[Run]:
        runtime = self._runtime
        # A real host's own jobs may back it up, upgrade it or page somebody. Only the lab's are run there.
        own_since = 0 if runtime.boot_source.image else runtime.lab.record.created
        options = json.dumps({"days": self._days, "changed_since": own_since}).encode()

        def of_node(shell: Shell) -> list[Run]:
            with suppress(NodeError, ValueError, LookupError, TypeError):  # the checks judge a broken node
                answer = NodeScript.python(_ON_NODE / "list_jobs.py", options).run(shell).text
                return runs_of(shell.name, json.loads(answer.rpartition("\n")[2]), self._days)
            return []

        shells = runtime.running() if self._days else []
        return [run for runs in parallel_map(of_node, shells) for run in runs]

    def _run(self, runs: Sequence[Run]) -> None:
        runtime = self._runtime
        # A kept lab may be graded again. What the jobs have written is then not the operator's residue.
        nodes = {run.node for run in runs if runtime.lab.record.kept}
        shells = [runtime.shells[node] for node in nodes]
        with hand_faults.as_incident(shells, runtime.lab.folder, runtime.scenario.trusted_programs):
            for step in in_steps(runs):
                parallel_map(lambda item: self._run_on(*item), step.items())

    def _run_on(self, node: str, commands: Sequence[str]) -> None:
        runtime = self._runtime
        script = NodeScript.bash(
            "\n".join([_SIGNAL_HANDLERS.read_text(), (_ON_NODE / "run_jobs.sh").read_text(), *commands]),
            variables={"JOB_S": round(_JOB_S * runtime.lab.record.slowness)},
            unexported={"HANDLERS": self._handlers.get(node, "")},
        )
        shell, limits = runtime.shells[node], runtime.scenario.limits
        try:
            script.run(shell, seconds=min(_JOB_S * (len(commands) + 2), limits.step_s), check=False)
        except NodeError as error:  # a job may have rebooted the node
            runtime.note(f"{error}, during {shlex.join(commands)[:200]}")
            with suppress(NodeError, DeadlineError):
                boot.await_boot(runtime.cluster.machines[node], shell, limits.boot_s)
