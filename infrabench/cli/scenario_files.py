"""`infrabench scenario list`, `show`, `validate`, `new` and `schema`. None of them needs root."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from infrabench.cli import options
from infrabench.core.errors import InputError

if TYPE_CHECKING:
    from infrabench.scenario.model import Scenario


def list_scenarios(
    folders: Annotated[list[str] | None, typer.Argument(metavar="[DIR]...")] = None,
    as_json: options.Json = False,
) -> None:
    """List the bundled scenarios, or the scenarios and task packages in these folders."""
    from infrabench.cli.terminal import show_table
    from infrabench.scenario import catalog
    from infrabench.trial import loader

    found = (
        map(loader.by_name, options.each_of(folders))
        if folders
        else map(loader.load, catalog.bundled().values())
    )
    rows = [_summary(scenario) | _certification(scenario) for scenario in found]
    if as_json:
        options.print_json(rows)
        return
    show_table(
        ("Name", "Layer", "Difficulty", "Backends", "Certification", "Title"),
        (
            (r["name"], r["layer"], r["difficulty"], ", ".join(r["backends"]), _states(r), r["title"])
            for r in rows
        ),
    )


def _certification(scenario: "Scenario") -> dict[str, Any]:
    from dataclasses import asdict

    from infrabench.campaign import certificates
    from infrabench.cli.terminal import warn
    from infrabench.trial.loader import scenario_digest

    try:
        found = certificates.of_scenario(scenario.folder)
    except InputError as error:
        warn(str(error))
        return {"certification": "damaged", "certificates": []}
    digest = scenario_digest(scenario) if found else ""
    each = [{"state": c.state(digest), **asdict(c)} for c in certificates.by_backend(found, digest)]
    states = {certificate["state"] for certificate in each}
    overall = next((s for s in ("failed", "certified", "partial", "stale") if s in states), "never")
    return {"certification": overall, "certificates": each}


def _states(row: dict[str, Any]) -> str:
    state: str = row["certification"]
    backends = [
        certificate["backend"] for certificate in row["certificates"] if certificate["state"] == state
    ]
    return f"{state} ({', '.join(backends)})" if state in ("certified", "failed", "partial") else state


def show(
    scenario: options.ScenarioName,
    seed: options.Seed = 1,
    spoilers: Annotated[
        bool, typer.Option("--spoilers", help="Also its checks, controls, problems, hints and sources.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show a scenario's nodes and brief."""
    from dataclasses import asdict

    from infrabench import plugins
    from infrabench.cli import terminal
    from infrabench.results.diagnosis import MITIGATION, TASKS
    from infrabench.scenario.diagnosis.problems import Problems
    from infrabench.trial import loader

    found = loader.by_name(scenario, seed)
    problems: dict[str, dict[str, Any]] = {}
    catalogue = Problems.of(found)
    for drawn in catalogue.each(found.task_options) if found.problem else ():
        about = {"title": drawn.document.data["title"], "tags": drawn.document.data.get("tags", [])}
        problems.setdefault(drawn.name, about | {"targets": []})["targets"] += filter(None, [drawn.target])
    checks = [{"name": c.name, "gate": c.gate, "scored": c.scored, "weight": c.weight} for c in found.graded]
    nodes = [asdict(node) for node in found.nodes]
    for node in nodes:
        node |= dict.fromkeys(plugins.names("devices")) | node.pop("devices")
    details: dict[str, Any] = _summary(found) | {
        "folder": str(found.folder),
        "needs": sorted(found.needs),
        "nodes": nodes,
        "stack": [part.name for part in (*found.stack.roles, found.stack.project.playbook) if part],
        "checks": checks,
        "solutions": list(found.solutions),
        "controls": list(found.controls),
        "limits": asdict(found.limits),
        "brief": found.brief,
        "tasks": list(TASKS) if found.diagnosis.truth else [MITIGATION],
        "problems": problems,
        "type": found.layout.name,
        "hints": list(found.hints),
        "debrief": list(found.debrief),
        "sources": [asdict(source) for source in found.sources],
    }
    if as_json:
        options.print_json(details)
        return
    terminal.show(f"{found.name}: {found.title}" if spoilers else found.name, "bold")
    facts = {
        "Layer": f"{found.layer}, {found.difficulty}",
        "Nodes": ", ".join(f"{node.name} ({node.memory_mb} MB)" for node in found.nodes),
        "Stack": f"a task package's own, of type {found.layout.name}"
        if found.layout.name
        else ", ".join(details["stack"]),
        "Backends": ", ".join(details["backends"]),
        "Time": f"{found.limits.agent_s / 60:.3g} minutes for the agent",
        "Tasks": ", ".join(details["tasks"]),
        **({"Controls": ", ".join(found.controls) or "none"} if spoilers else {"Hints": len(found.hints)}),
        "Folder": found.folder,
    }
    for label, value in facts.items():
        terminal.show(f"{label:<10}{value}")
    if not spoilers:
        terminal.show(f"\n{found.brief.strip()}\n")
        terminal.show(
            "--spoilers adds the checks, the controls and all else that gives the answer away.", "dim"
        )
        return
    for source in found.sources:
        terminal.show(f"{'Source':<10}{source.title}, {source.url}")
    terminal.show()
    rows = (
        (c.gate, c.name, f"{c.weight:g}" if c.scored else f"invariant ({c.severity})") for c in found.graded
    )
    terminal.show_table(("Gate", "Check", "Weight"), rows)
    if problems:
        count = sum(len(problem["targets"]) or 1 for problem in problems.values())
        terminal.show(f"\n{len(problems)} faults make {count} problems:", "bold")
        listed = (
            (name, problem["title"], ", ".join(problem["targets"])) for name, problem in problems.items()
        )
        terminal.show_table(("Fault", "What happens", "Targets"), listed)
    terminal.show(f"\n{found.brief.strip()}")
    for number, hint in enumerate(found.hints, 1):
        terminal.show(f"\nHint {number}: {hint}")


def validate(scenarios: options.ScenarioNames, as_json: options.Json = False) -> None:
    """Check scenarios' files, without starting anything."""
    from infrabench.cli import terminal
    from infrabench.lab import ansible_check
    from infrabench.trial import loader
    from infrabench.trial.task import task_of

    reports = []
    for name in options.each_of(scenarios):
        problem, warnings = None, []
        try:
            found = loader.by_name(name)
            task = task_of(found)
            notices = provenance.notices if (provenance := task.provenance(None)) else ()
            warnings = [*task.warnings(), *(f"{name}: {notice}" for notice in notices)]
            warnings += ansible_check.check(found, terminal.say)
        except InputError as error:
            problem = str(error)
            terminal.say(problem, "red")
        for warning in warnings:
            terminal.say(f"warning: {warning}", "yellow")
        if not problem and not as_json:
            terminal.show(f"{name}: valid")
        reports.append({"scenario": name, "valid": problem is None, "error": problem, "warnings": warnings})
    if as_json:
        options.print_json(reports)
    if not all(report["valid"] for report in reports):
        raise typer.Exit(options.Exit.BAD_INPUT)


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder; it gives the name.")],
    source: Annotated[
        str, typer.Option("--from", metavar="SCENARIO", help="The scenario to copy.")
    ] = "hello-world",
    roles: Annotated[
        list[Path] | None,
        typer.Option("--role", metavar="DIR", help="Start from a copy of this Ansible role."),
    ] = None,
    playbook: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from a copy of this site playbook's project.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Start a scenario of your own, as a copy of one that certifies."""
    from infrabench.cli import terminal
    from infrabench.scenario import catalog, from_ansible
    from infrabench.scenario.folder import scenario_file
    from infrabench.trial import loader

    if sum(map(bool, (roles, playbook, source != "hello-world"))) > 1:
        raise InputError("--from, --role and --playbook each give the stack; use only one of them")
    if roles:
        name = from_ansible.around_roles(roles, folder)
    elif playbook:
        name = from_ansible.around_playbook(playbook, folder)
    else:
        name = catalog.copy(loader.by_name(source).folder, folder)
    if as_json:
        options.print_json({"name": name, "folder": str(folder.resolve())})
        return
    path = shlex.quote(str(folder) if "/" in str(folder) else f"./{folder}")
    if not scenario_file(folder):
        terminal.show(f"Copied the task package. Edit it, then:\n\n  infrabench scenario validate {path}")
        return
    edit = (
        "the lines marked CHANGE in its scenario.yaml"
        if roles or playbook
        else "its scenario.yaml and instruction.md"
    )
    terminal.show(f"Made the scenario {name}. Edit {edit}, then:\n")
    terminal.show(f"  infrabench scenario validate {path}\n  sudo infrabench scenario certify {path}")


def schema(as_json: options.Json = False) -> None:
    """Print the JSON Schema of scenario.yaml, for an editor. The output is always JSON."""
    from infrabench.scenario.schema import scenario_schema

    options.print_json(scenario_schema())


def _summary(scenario: "Scenario") -> dict[str, Any]:
    from infrabench.lab import backend_selection

    return {
        "name": scenario.name,
        "title": scenario.title,
        "layer": scenario.layer,
        "difficulty": scenario.difficulty,
        "tags": list(scenario.tags),
        "backends": backend_selection.able(scenario),
    }
