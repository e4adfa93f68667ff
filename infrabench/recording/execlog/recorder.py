"""Manages the recorders of all of a lab's nodes. This code runs in the supervisor."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from infrabench.core import pace
from infrabench.core.errors import HostError, NodeError
from infrabench.core.wait import parallel_map
from infrabench.lab.backend import Machine
from infrabench.lab.inventory import Inventory
from infrabench.lab.journal import Journal
from infrabench.lab.ssh import Shell
from infrabench.recording.execlog import library
from infrabench.recording.execlog.feed import Feed
from infrabench.results.actions import ActionLog, Gap

_FIRST_TRY_S = 15


class Recorder:
    def __init__(self, inventory: Inventory, machines: Mapping[str, Machine], folder: Path) -> None:
        self._inventory = inventory
        self._machines = machines
        self._actions = ActionLog(folder)
        # Node -> why it has no recorder.
        self._without = dict.fromkeys(inventory.hosts, "it has no recorder")
        self._feeds: list[Feed] = []
        self._started: float | None = None
        self._stopped = 0.0

    def install(self, shells: Mapping[str, Shell], journal: Journal) -> list[str]:
        """Return why some nodes cannot be recorded. The trial continues, with those nodes not covered."""
        try:
            built = library.build()
        except HostError as error:
            self._without = dict.fromkeys(shells, str(error))
        else:
            loaded = parallel_map(lambda shell: library.install(built, shell, journal), shells.values())
            reason = "the node cannot load the recorder, which is built for the controller's architecture"
            self._without = {node: reason for node, ok in zip(shells, loaded, strict=True) if not ok}
        return sorted(set(self._without.values()))

    def start(self) -> None:
        def follow(node: str) -> Feed:
            feed = Feed(
                Shell(self._inventory, node), lambda: self._machines[node].state() == "on", self._actions
            )
            feed.tried.wait(_FIRST_TRY_S * pace.slowness())
            return feed

        if self._started is None:
            self._started = time.time()
            self._feeds = parallel_map(follow, [n for n in self._inventory.hosts if n not in self._without])

    def feed_of(self, node: str) -> Feed | None:
        """None if the node has no recorder."""
        return next((feed for feed in self._feeds if feed.node == node), None)

    def stop(self) -> None:
        started, self._started = self._started, None
        if started is None:
            return
        self._stopped = time.time()
        parallel_map(Feed.stop, self._feeds)
        for node, reason in self._without.items():
            self._actions.add(Gap(node, started, time.time(), "other", reason))
        if failure := next((feed.failure for feed in self._feeds if feed.failure), None):
            raise HostError(f"the recorder cannot write its log: {failure}")

    def note_late_reboots(self, shells: Mapping[str, Shell]) -> None:
        """Log reboots after the window. The agent's last command may be `reboot`, which takes time."""

        def check_boot_id(feed: Feed) -> None:
            with suppress(NodeError):
                boot = shells[feed.node].output("cat /proc/sys/kernel/random/boot_id", seconds=10).split()
                if feed.boot and feed.boot not in boot:
                    self._actions.add(Gap(feed.node, self._stopped, self._stopped, "reboot", "it rebooted"))

        parallel_map(check_boot_id, [feed for feed in self._feeds if feed.node in shells])
