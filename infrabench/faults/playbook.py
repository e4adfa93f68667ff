"""A fault that is a pair of Ansible playbooks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from infrabench.lab import ansible
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.lab.ssh import Shell
from infrabench.scenario.model import Scenario


@dataclass
class PlaybookFault:
    label: str
    lab: Lab
    inventory: Inventory
    scenario: Scenario
    shell: Shell
    params: Mapping[str, Any]

    def inject(self) -> None:
        undo = {"undo_playbook": self.params["undo"], "vars": json.dumps(self.params.get("vars", {}))}
        self._mark_healed = self.lab.journal.record_fault(self.label, self.shell.name, **undo)
        self._play("playbook")

    def heal(self) -> None:
        self._play("undo")
        self._mark_healed()

    def is_active(self) -> bool:
        if "test" in self.params:
            return self.shell.run(self.params["test"]).status == 0
        return not self._play("playbook", dry=True)

    def _play(self, key: str, dry: bool = False) -> int:
        ansible_inventory = ansible.inventory_of(self.inventory, self.scenario.nodes)
        playbook, variables = Path(self.params[key]), self.params.get("vars", {})
        return ansible.run_playbook(
            self.lab, ansible_inventory, self.scenario, playbook, variables, self.shell.name, dry
        )
