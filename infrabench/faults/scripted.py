"""Faults written as a script that answers to inject, is-active and heal."""

from collections.abc import Mapping

from infrabench.faults.fault import NodeFault
from infrabench.lab.journal import Journal
from infrabench.lab.node_script import NodeScript
from infrabench.lab.ssh import Shell


class ScriptedFault(NodeFault):
    def __init__(
        self, kind: str, shell: Shell, journal: Journal, script: str, variables: Mapping[str, object]
    ) -> None:
        super().__init__(kind, shell, journal)
        self._script = script
        self._variables = variables

    def is_active(self) -> bool:
        return self._with_verb("is-active").run(self._shell, check=False).status == 0

    def _plan_deed(self) -> NodeScript:
        return self._with_verb("inject")

    def _plan_undo(self) -> NodeScript:
        return self._with_verb("heal")

    def _with_verb(self, verb: str) -> NodeScript:
        return NodeScript.bash(self._script, verb, variables=self._variables)


class PlannedFault(ScriptedFault):
    """Its script also answers to plan, which may refuse. What that prints, later verbs get as $BEFORE."""

    def _plan_undo(self) -> NodeScript:
        before = self._run(self._with_verb("plan")).rstrip("\n")
        self._variables = {**self._variables, "BEFORE": before}
        return super()._plan_undo()
