"""Does to a healthy lab what any trial may do: load it, restart its services, and reboot its nodes."""

import shlex
from dataclasses import replace

from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.patterns import any_of
from infrabench.core.wait import hold, parallel_map
from infrabench.grading.residue import churn
from infrabench.lab import boot, node_state
from infrabench.lab.node_state import CHURN, NodeState
from infrabench.lab.ssh import Shell
from infrabench.scenario.model import LearnedChurn
from infrabench.trial.runtime import LabRuntime
from infrabench.workload.traffic import Traffic

_SHORTEST_LOAD_S = 3
# The services of every node. A restart of one may end our own login.
_SYSTEM_UNITS = any_of([*CHURN["units"], "systemd-*", "ssh*", "*getty*", "cron.*", "network*", "lab-*"])


def learn(runtime: LabRuntime, traffic: Traffic) -> LearnedChurn:
    """A lab that does not survive a step is not an error here: the scenario may have no durability gate."""
    workload, limits, shells = runtime.scenario.workload, runtime.scenario.limits, runtime.shells
    baselines = {
        name: NodeState.read(node_state.path_in(runtime.lab.folder, "baseline", name)) for name in shells
    }
    states = {name: [state] for name, state in baselines.items() if state}

    def observe(seconds: float) -> None:
        with traffic.under_load():
            hold(seconds * runtime.lab.record.slowness)
            parallel_map(lambda n: states[n].append(node_state.take(shells[n], (), states[n][-1])), states)

    def restart(shell: Shell) -> None:
        if units := _services(states[shell.name][0]):
            runtime.note(f"restarting {', '.join(units)} on {shell.name}")
            # A unit may refuse a restart by hand. The reboot covers it.
            shell.run(shlex.join(["systemctl", "restart", "--", *units]), seconds=limits.boot_s)

    def reboot(shell: Shell) -> None:
        runtime.note(f"rebooting {shell.name}")
        boot.reboot(runtime.cluster.machines[shell.name], shell, limits.boot_s)

    observe(max(limits.live_s, _SHORTEST_LOAD_S))
    problems = []
    for name, step in (("a restart of its services", restart), ("a reboot", reboot)):
        try:
            for node, shell in shells.items():  # in turn, to keep a quorum
                step(shell)
                if workload.baseline and node in workload.nodes:
                    traffic.await_service(node, limits.boot_s)
            observe(1)
        except (NodeError, DeadlineError) as error:
            problems.append(f"the healthy lab did not survive {name}: {error}")
            runtime.note(problems[-1])
    return replace(churn.learn(states), problems=tuple(problems))


def _services(state: NodeState) -> list[str]:
    running = (unit for unit, text in state.facets["units"].items() if text.startswith("active"))
    return [unit for unit in running if unit.endswith(".service") and not _SYSTEM_UNITS.match(unit)]
