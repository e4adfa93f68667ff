"""`infrabench fault list`, `inject` and `heal`: the fault library, on a lab that is up."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from infrabench.cli import options
from infrabench.core.errors import HostError, InputError

if TYPE_CHECKING:
    from infrabench.trial.client import SupervisorClient

_All = Annotated[bool, typer.Option("--all", help="Also the scenario's own faults, which spoils it.")]
_STATES = {True: "active", False: "not active", None: "unknown"}


def list_faults(
    scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]", help="One with a lab up.")] = None,
    everything: _All = False,
    lab: options.LabId = None,
    as_json: options.Json = False,
) -> None:
    """List the kinds of fault, or the faults in a scenario's lab."""
    from infrabench.cli.terminal import show, show_table
    from infrabench.trial.requests import ListFaults, ListSchedules

    if scenario is None:
        if lab or everything:
            raise InputError("--lab and --all are about a lab; name its scenario")
        _show_kinds(as_json)
        return
    supervisor = _supervisor(scenario, lab)
    rows = [row for row in supervisor.ask(ListFaults()) if everything or row["by_hand"]]
    if as_json:
        options.print_json(rows)
        return
    if rows:
        show_table(
            ("ID", "Kind", "Node", "State", "Settings"),
            [(r["id"], r["kind"], r["node"], _STATES[r["active"]], _settings(r["settings"])) for r in rows],
        )
    else:
        show("The lab has no fault." if everything else "No fault has been injected by hand.")
    for plan in supervisor.ask(ListSchedules()):
        if everything or plan["by_hand"]:
            when = "after the clients recover" if plan["in_s"] is None else f"in {plan['in_s']} s"
            show(f"Scheduled: {plan['next']} {plan['kind']} on {plan['node']} {when}.")


def inject(
    scenario: options.ScenarioName,
    kind: Annotated[str, typer.Argument(metavar="KIND", help="One from `fault list`.")],
    node: Annotated[str, typer.Argument(metavar="NODE")],
    settings: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    after: Annotated[
        int, typer.Option(min=0, max=86400, metavar="SECONDS", help="Wait this long first.")
    ] = 0,
    duration: Annotated[
        int | None,
        typer.Option("--for", min=1, max=86400, metavar="SECONDS", help="Heal it after this long."),
    ] = None,
    every: Annotated[
        int | None, typer.Option(min=2, max=86400, metavar="SECONDS", help="Repeat it. This needs --for.")
    ] = None,
    lab: options.LabId = None,
    as_json: options.Json = False,
) -> None:
    """Break a node of a lab that is up."""
    from infrabench.cli.terminal import show
    from infrabench.lab import backend_selection
    from infrabench.scenario import fault_keys, faults, typed_fault
    from infrabench.scenario.model import Schedule
    from infrabench.trial import loader
    from infrabench.trial.requests import HealFaults, InjectFault, ScheduleFault

    if every and not (duration and duration < every):
        raise InputError("--every: the fault must end before it repeats; give a shorter --for")
    supervisor = _supervisor(scenario, lab)
    record = supervisor.lab.record
    nodes = loader.by_name(record.folder, record.seed).nodes
    specs = typed_fault.parse(kind, node, settings or [], nodes)
    kind, needs = specs[0].kind, {need for spec in specs for need in faults.needs_of(spec, nodes)}
    if lacking := needs - backend_selection.kind_of(record.backend).provides:
        alternative = fault_keys.kind_of(kind).alternative
        raise InputError(
            f"{kind} needs {', '.join(sorted(lacking))}, which this {record.backend} lab lacks; "
            f"{alternative and f'{alternative}, or '}bring one up with "
            f"--backend {backend_selection.recommended(needs)}"
        )
    if after or duration:
        for spec in specs:
            supervisor.ask(ScheduleFault(replace(spec, schedule=Schedule(False, after, duration, every))))
        names = [spec.node for spec in specs]
        if as_json:
            options.print_json(
                {"kind": kind, "nodes": names, "after_s": after, "for_s": duration, "every_s": every}
            )
        else:
            show(f"Scheduled: {kind} on {', '.join(names)}. `infrabench fault heal` cancels it.")
        return
    injected: dict[str, int] = {}
    try:
        for spec in specs:
            injected[spec.node] = supervisor.ask(InjectFault(kind, spec.node, spec.params))
    except HostError:
        if injected:
            supervisor.ask(HealFaults(tuple(injected.values())))
        raise
    if as_json:
        first = specs[0].node
        options.print_json({"id": injected[first], "kind": kind, "node": first, "ids": injected})
    else:
        for name, number in injected.items():
            show(f"Fault {number} is injected: {kind} on {name}. `infrabench fault heal` undoes it.")


def heal(
    scenario: options.ScenarioName,
    ids: Annotated[
        list[int] | None, typer.Argument(metavar="[ID]...", help="[default: all that were injected by hand]")
    ] = None,
    everything: _All = False,
    lab: options.LabId = None,
    as_json: options.Json = False,
) -> None:
    """Undo faults, the latest first. Without an ID, also cancel the schedules."""
    from infrabench.cli.terminal import show
    from infrabench.trial.requests import CancelSchedules, HealFaults, ListFaults

    supervisor = _supervisor(scenario, lab)
    cancelled = 0 if ids else supervisor.ask(CancelSchedules(everything))
    rows = supervisor.ask(ListFaults())
    if unknown := set(ids or ()) - {row["id"] for row in rows}:
        raise InputError(f"the lab has no fault {min(unknown)}; see `infrabench fault list {scenario}`")
    chosen = [row for row in rows if (row["id"] in ids if ids else everything or row["by_hand"])]
    supervisor.ask(HealFaults(tuple(row["id"] for row in chosen)))
    if as_json:
        options.print_json({"healed": [row["id"] for row in chosen]})
    elif chosen:
        show("\n".join(f"Fault {r['id']} is healed: {r['kind']} on {r['node']}." for r in reversed(chosen)))
    elif cancelled:
        show("The schedules are cancelled.")
    else:
        show("There is no fault to heal." + (" --all heals the scenario's own." if rows else ""))


def _supervisor(scenario: str, lab: str | None) -> "SupervisorClient":
    from infrabench.cli.terminal import say
    from infrabench.results.events import EventLog
    from infrabench.trial import kept_labs

    options.as_root("working with a lab's faults")
    return kept_labs.supervisor_of(kept_labs.living_lab(scenario, lab), EventLog.of_notes(say))


def _show_kinds(as_json: bool) -> None:
    from infrabench import plugins
    from infrabench.cli.terminal import show_table
    from infrabench.scenario.fault_keys import defaults_of, kind_of
    from infrabench.scenario.keys import schema_of

    schemas = {kind: schema_of(kind_of(kind)) for kind in plugins.names("faults")}
    rows = [
        {
            "kind": kind,
            "effect": schema.get("description", ""),
            "keys": list(schema["properties"]),
            "required": schema.get("required", []),
            "defaults": defaults_of(kind),
        }
        for kind, schema in schemas.items()
    ]
    if as_json:
        options.print_json(rows)
    else:
        cells = [(row["kind"], f"{row['effect']} {_usage(schemas[row['kind']])}") for row in rows]
        show_table(("Kind", "Effect, and keys"), cells)


def _usage(kind: dict[str, Any]) -> str:
    words = []
    for key, schema in kind["properties"].items():
        choices = schema.get("enum", ())
        ordered = sorted(choices, key=lambda choice: choice != schema.get("default"))
        word = f"{key}{'.NAME' if schema.get('type') == 'object' else ''}="
        word += "|".join(map(str, ordered)) or str(schema.get("default", "..."))
        words.append(word if key in kind.get("required", ()) else f"[{word}]")
    return " ".join(words)


def _settings(settings: dict[str, Any]) -> str:
    return " ".join(f"{k}={','.join(map(str, v)) if isinstance(v, list) else v}" for k, v in settings.items())
