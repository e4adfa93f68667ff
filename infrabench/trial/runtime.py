"""A lab's nodes, faults and recorders, for use by a task's runner. This code runs in the supervisor."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from infrabench.agents import agent_account
from infrabench.agents.logins import evict, freeze, kill_sessions, paused
from infrabench.autonomy.relay import Relay
from infrabench.core.errors import DeadlineError, NodeError
from infrabench.core.wait import parallel_map
from infrabench.faults.active import ActiveFaults
from infrabench.grading import timers
from infrabench.lab import boot, node_state
from infrabench.lab.backend import BootSource, Cluster
from infrabench.lab.device import simulations_of
from infrabench.lab.lab import Lab
from infrabench.lab.lab_secrets import LabSecrets
from infrabench.lab.node_state import NodeState
from infrabench.lab.ssh import Shell, shells
from infrabench.recording.gateway.config import HOLD
from infrabench.results.events import Note
from infrabench.results.model import Handover
from infrabench.results.probes import ProbeLog
from infrabench.scenario.model import Account, Scenario
from infrabench.scenario.role_files import install_steps
from infrabench.trial import hand_faults
from infrabench.trial.risk_collector import RiskCollector
from infrabench.trial.timetable import Timetable


class LabRuntime:
    def __init__(
        self, lab: Lab, note: Note, scenario: Scenario, cluster: Cluster, boot_source: BootSource
    ) -> None:
        self.lab = lab
        self.note = note
        self.cluster = cluster
        self.boot_source = boot_source
        self.use(scenario)
        self.install_steps = install_steps(scenario.stack)
        self.shells = shells(cluster.inventory)
        self.probe_log = ProbeLog(lab.folder)
        self._devices = {node.name: simulations_of(node, lab.folder, cluster) for node in scenario.nodes}
        self.faults = ActiveFaults(lab, self.scenario, cluster, self.shells, self._devices)
        self.risk = RiskCollector(lab, cluster)
        self.timetable = Timetable(lab, self.faults, partial(self.as_incident, pause_agent=True))
        # The handover from the agent's `finish` tool. It takes priority over the `handover` command.
        self.claim: Handover | None = None
        # Node -> a marker for the logins that existed before the agent started. They are not killed.
        self.spared: Mapping[str, str] = {}
        # It is set in a restricted mode, once the agent is about to begin.
        self.relay: Relay | None = None
        self._aborting = threading.Lock()

    def use(self, scenario: Scenario) -> None:
        """Adapt the scenario to this lab. Its secrets must be filled in."""
        self.scenario = scenario.paced(self.lab.record.slowness).with_churn(self.boot_source.churn)

    def boot(self) -> None:
        machines, seconds = self.cluster.machines, self.scenario.limits.boot_s
        for devices in self._devices.values():
            for device in devices.values():
                device.connect()  # a node's services may wait for its devices
        parallel_map(lambda name: boot.await_boot(machines[name], self.shells[name], seconds), machines)

    def await_slow_boots(self) -> None:
        """The agent's last command may have started a boot, which takes minutes on a real host."""

        def await_boot(shell: Shell) -> None:
            with suppress(NodeError):  # the checks will judge this
                boot.await_boot(self.cluster.machines[shell.name], shell, 0)

        if self.lab.record.reboot_s:
            parallel_map(await_boot, self.running())

    def save(self, folder: Path) -> None:
        self.note("saving the healthy snapshot")
        for shell in self.shells.values():
            shell.close()
        self.cluster.save(folder, self.scenario.limits.boot_s)
        (self.lab.folder / "surveys").rename(folder / "surveys")
        LabSecrets(self.lab.folder).copy_to(folder)
        for write in self.probe_log.writes():
            ProbeLog(folder).add(write)

    def install_agent_tools(self, account: Account) -> None:
        with ThreadPoolExecutor(1) as pool:
            recording = pool.submit(self.risk.recorder.install, self.shells, self.lab.journal)
            agent_account.prepare(self.lab, self.cluster.inventory, account, self.shells)
        for obstacle in recording.result():
            self.note(f"programs will not be recorded: {obstacle}")

    def pending_timers(self) -> list[float]:
        """Return the seconds until each timer, cron job or sleeping process on the nodes is due."""
        return timers.pending(self.running())

    def cut_off(self) -> None:
        self.risk.recorder.stop()  # stop it first, because its relays are logins too
        freeze(self.running(), self.spared)
        kill_sessions(self.running(), self.spared)

    def abort(self) -> None:
        with self._aborting:  # two concurrent aborts would kill each other's logins
            self.cluster.revoke()
            evict(list(self.shells.values()))

    def close_window(self, end_logins: bool) -> None:
        try:
            self.risk.recorder.stop()
            if end_logins:
                kill_sessions(self.running(), self.spared)
        finally:
            self.risk.close()

    def has_handed_over(self) -> bool:
        """A command of ours would be recorded as the agent's, so it is used only where nothing records."""
        entry = self.scenario.entry
        if feed := self.risk.recorder.feed_of(entry):
            return feed.has_handover
        return bool(agent_account.read_handover(self.shells[entry]))

    def handover(self) -> Handover | None:
        entry = [shell for shell in self.running() if shell.name == self.scenario.entry]
        return self.claim or (agent_account.read_handover(entry[0]) if entry else None)

    def power(self, node: str, action: str) -> str:
        bmc = self.cluster.bmcs[node]
        if action in ("off", "cycle"):
            self.shells[node].close()
            bmc.off()
            for device in self._devices[node].values():
                device.lost_power()
        if action in ("on", "cycle"):
            bmc.on()
        return bmc.state() if action == "status" else self.cluster.machines[node].state()

    def collect_logs(self) -> None:
        def collect(shell: Shell) -> None:
            with suppress(NodeError):
                journal = shell.run("journalctl --no-pager --lines=5000", seconds=15).stdout
                (self.lab.folder / f"{shell.name}.log").write_bytes(journal)
                if pods := shell.run("tail -v -n 200 /var/log/containers/*.log", seconds=15).stdout:
                    (self.lab.folder / f"{shell.name}.pods.log").write_bytes(pods)

        with self.risk.suspended():
            parallel_map(collect, [shell for shell in self.running() if not shell.host.bare])

    @contextmanager
    def as_incident(
        self, nodes: Collection[str], afterwards: Callable[[float], None], pause_agent: bool = False
    ) -> Iterator[None]:
        """The changes made in this block, by injecting or healing a fault, become part of the incident.

        So would an agent's changes. `pause_agent` is for a block that the agent did not ask for.
        """
        shells, began = [self.shells[node] for node in nodes], time.time()
        with self.agent_paused() if pause_agent else self.risk.suspended():
            try:
                with hand_faults.as_incident(shells, self.lab.folder, self.scenario.trusted_programs):
                    yield
            finally:
                active = [entry.spec.node for entry in self.faults.entries if entry.excuses_outages]
                self.risk.hand_faults.note(nodes, active, began)
            afterwards(began)

    @contextmanager
    def agent_paused(self) -> Iterator[None]:
        """Stop the agent's commands and hold its new ones, so that all that happens in the block is ours."""
        with ExitStack() as stack:
            (hold := self.lab.folder / HOLD).touch()
            stack.callback(hold.unlink)
            running = self.running()
            stack.enter_context(self.risk.suspended())
            stack.enter_context(paused(running, self.spared))
            yield

    def running(self) -> list[Shell]:
        states = parallel_map(lambda name: self.cluster.machines[name].state(), self.shells)
        return [shell for shell, state in zip(self.shells.values(), states, strict=True) if state == "on"]

    def record_node_state(self, shell: Shell, moment: str, earlier_in: Path | None) -> None:
        """It reads only files that changed since the baseline in `earlier_in`, or the backend's scan."""
        source = (earlier_in, "baseline") if earlier_in else (self.lab.folder, "provisioned")
        earlier = NodeState.read(node_state.path_in(*source, shell.name))
        taken = node_state.take(shell, self.scenario.trusted_programs, earlier)
        taken.save(node_state.path_in(self.lab.folder, moment, shell.name))

    def reboot(self, shell: Shell) -> bool:
        """Return whether the node came back. If it did not, the checks will judge that."""
        self.note(f"rebooting {shell.name}")
        try:
            boot.reboot(self.cluster.machines[shell.name], shell, self.scenario.limits.boot_s)
        except (NodeError, DeadlineError) as error:
            self.note(str(error))
            return False
        return True
