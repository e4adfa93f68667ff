from typing import Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import InputError
from infrabench.core.host_names import find_node
from infrabench.core.text import suggest

_ACTIONS = ("status", "on", "off", "cycle")


def power(
    scenario: options.ScenarioName,
    node: Annotated[str, typer.Argument(metavar="NODE")],
    action: Annotated[str, typer.Argument(metavar="|".join(_ACTIONS))],
    lab: options.LabId = None,
    as_json: options.Json = False,
) -> None:
    """Work the power switch of a node in a lab that is up. `off` cuts the power at once."""
    from infrabench.cli.terminal import say, show
    from infrabench.lab.inventory import Inventory
    from infrabench.results.events import EventLog
    from infrabench.trial import kept_labs
    from infrabench.trial.requests import Power

    options.as_root("switching a node's power")
    supervisor = kept_labs.supervisor_of(kept_labs.living_lab(scenario, lab), EventLog.of_notes(say))
    hosts = Inventory.read(supervisor.lab.folder).hosts
    node, action = find_node(node, hosts) or node, action.lower()
    for word, kind, known in (
        (node, "node", hosts),
        (action, "action", _ACTIONS),
    ):
        if word not in known:
            raise InputError(f"unknown {kind} {word!r}; {suggest(word, known)}")
    state = supervisor.ask(Power(node, action))
    if as_json:
        options.print_json({"node": node, "power": state})
    else:
        show(f"{node} is {state}")
