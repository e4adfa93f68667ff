"""`infrabench scenario up`, `ssh`, `verify` and `down`: an incident, by hand."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import HostError, InputError

if TYPE_CHECKING:
    from infrabench.scenario.model import Scenario
    from infrabench.scenario.options import PackageOptions, TaskOptions


def up(
    scenario: Annotated[
        str | None, typer.Argument(metavar="SCENARIO", help="A bundled scenario's name, or a folder.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=options.MAX_SEED, help="Picks the victim, the data and the fault. [default: 1]"
        ),
    ] = None,
    trial: Annotated[
        Path | None,
        typer.Option("--from", metavar="TRIAL", help="Replay the incident of this trial's folder."),
    ] = None,
    healthy: Annotated[
        bool, typer.Option("--healthy", help="Leave the incident out, to break the lab with `fault inject`.")
    ] = False,
    task: options.Task = None,
    problem: options.ProblemNames = None,
    noise: options.Noise = None,
    backend: options.BackendName = "auto",
    inventory: options.Inventories = None,
    vault: options.Vault = None,
    image: options.Images = None,
    stack: options.StackName = None,
    max_memory_mb: options.MaxMemory = None,
    allow_egress: options.AllowEgress = None,
    verify_after_reboot: options.AfterReboot = None,
    settle: options.Settle = None,
    reward: options.Reward = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Build the lab, break it, and leave it to you."""
    from infrabench.campaign.run import choose_backend
    from infrabench.cli import consent
    from infrabench.cli.progress import Progress
    from infrabench.cli.terminal import say, show, warn
    from infrabench.lab.backend_kind import BackendOptions
    from infrabench.lab.lab_processes import forked_from_here
    from infrabench.scenario.options import TaskOptions
    from infrabench.tasks.package import options as package_flags
    from infrabench.trial import failed_labs, kept_labs
    from infrabench.trial.manual import ManualTrial
    from infrabench.trial.spec import TrialSpec

    given = {"image": image, "stack": stack, "max_memory_mb": max_memory_mb, "allow_egress": allow_egress}
    package_options, cloud_image = package_flags.parse(
        given | {"verify_after_reboot": verify_after_reboot, "settle": settle, "reward": reward}
    )
    task_options = TaskOptions.of({"task": task, "problems": problem, "noise": noise})
    if healthy and task_options != TaskOptions():
        raise InputError("--healthy: such a lab has no task, problem or noise; leave them out")
    scenario, found = _incident(scenario, seed, trial, package_options, task_options)
    package_flags.require_used(package_options, [found])
    seed = found.seed
    options.as_root("making a lab")
    source = choose_backend(found, BackendOptions.of(backend, inventory, vault, cloud_image), say, warn)
    consent.confirm([(found, source)], yes, dry_run, as_json)
    with forked_from_here(), Progress() as progress:
        spec = TrialSpec(found, source, "human", keep_failed=True)
        lab, timings = ManualTrial.of(spec, None, progress.listener(found.name)).bring_up(healthy)
    if as_json:
        about = {"lab": lab.id, "scenario": found.name, "seed": seed, "backend": source.name}
        nodes = [node.name for node in found.nodes]
        options.print_json(
            about | {"nodes": nodes, "brief": None if healthy else found.brief, "timings": timings}
        )
        return
    if not healthy:
        show(f"\n{found.brief.strip()}\n")
        show(f"You have {lab.record.window_s(found.limits.agent_s, len(found.nodes)) / 60:.3g} minutes.")
    show(f"Lab {lab.id} is up, with seed {seed}. Next:", "bold")
    purposes = {
        "ssh": f"log in to {found.entry}",
        **({} if healthy else {"countdown": "show the time that is left"}),
        **({"hint": "get the next hint"} if found.hints and not healthy else {}),
        "verify": "grade your answer" if "submit" in found.commands else "grade your fix",
        **({} if healthy else {"debrief": "see what was wrong"}),
        "down": "remove it",
    }
    show(
        failed_labs.next_commands(
            scenario, lab.id if len(kept_labs.labs_of(scenario)) > 1 else None, purposes
        )
    )


def _incident(
    name: str | None,
    seed: int | None,
    trial: Path | None,
    package_options: "PackageOptions",
    task_options: "TaskOptions",
) -> tuple[str, "Scenario"]:
    """Return the scenario's name for later commands, and the incident."""
    from infrabench.campaign import stored_incident
    from infrabench.cli.terminal import say
    from infrabench.scenario.options import AS_WRITTEN
    from infrabench.trial import loader

    if trial is None:
        if name is None:
            raise InputError("name a scenario, or a stored trial with --from; see `infrabench scenario list`")
        return name, loader.by_name(name, 1 if seed is None else seed, package_options, task_options)
    if seed is not None:
        raise InputError("--seed: a stored trial has its own; leave it out")
    if task_options != type(task_options)():
        raise InputError("--from: a stored trial has its own task, problem and noise; leave them out")
    stored = stored_incident.read(trial)
    name = name or stored.bundled_name()
    given = {key: value for key, value in vars(package_options).items() if value != getattr(AS_WRITTEN, key)}
    found = loader.by_name(name, stored.seed, replace(stored.package_options, **given), stored.task_options)
    if warning := stored.compare(found):
        say(warning, "yellow")
    return name, found


def ssh(
    scenario: options.ScenarioName,
    words: Annotated[list[str] | None, typer.Argument(metavar="[NODE] [-- COMMAND]")] = None,
    lab: options.LabId = None,
) -> None:
    """Log in to a node as root, or run a command there."""
    from infrabench.cli.quick_ssh import log_in
    from infrabench.lab.inventory import Inventory
    from infrabench.trial import kept_labs

    options.as_root("entering a lab")
    words = words or []
    # The parser drops "--", so only the raw arguments tell a node from a command.
    after = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else 0
    split = max(len(words) - after, 0)
    nodes, command = words[:split], words[split:]
    found = kept_labs.living_lab(scenario, lab)
    log_in(found, Inventory.read(found.folder), nodes, command)


def verify(
    scenario: options.ScenarioName,
    check: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run only this check.")] = None,
    gate: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run only this gate.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the work on this lab here, as a trial.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who did the work, for the saved trial. [default: human]"),
    ] = None,
    lab: options.LabId = None,
    as_json: options.Json = False,
) -> None:
    """Grade the lab as it is now. The durability gate reboots its nodes."""
    from infrabench.cli import scorecard, terminal
    from infrabench.cli.progress import Progress
    from infrabench.trial import kept_labs
    from infrabench.trial.manual import ManualTrial

    if agent and not out:
        raise InputError("--agent: it names the agent of a saved trial; add --out DIR")
    options.as_root("grading a lab")
    found = kept_labs.living_lab(scenario, lab)
    with Progress() as progress:
        trial = ManualTrial.attach(found, progress.listener(found.record.scenario))
        criteria = trial.select(gate or [], check or [])
        if any(criterion.gate == "durability" for criterion in criteria):
            terminal.warn(
                "The durability gate will reboot every running node, one at a time. "
                "--gate immediate does not."
            )
        result = trial.verify(criteria, out, agent or "human")
    if as_json:
        whole = result.to_json()
        about = {key: whole[key] for key in ("scenario", "seed", "backend")}
        more = {key: whole[key] for key in ("handover", "diagnosis")}
        saved = {"folder": str(result.folder)} if result.folder else {}
        options.print_json({"lab": found.id} | about | result.grade.to_json() | more | saved)
    else:
        terminal.show()
        scorecard.show_grade(result.grade, result.handover, result.diagnosis)
        if result.package:
            terminal.show(scorecard.UNCERTIFIED, "yellow")
        if result.folder:
            terminal.show(f"Result and logs: {result.folder}")
    raise typer.Exit(scorecard.exit_code([result.grade]))


def down(scenario: options.ScenarioName, lab: options.LabId = None, as_json: options.Json = False) -> None:
    """Remove the lab and everything in it."""
    from infrabench.cli.terminal import show
    from infrabench.scenario import catalog
    from infrabench.trial import kept_labs

    options.as_root("removing a lab")
    found = kept_labs.find_lab(scenario, lab)
    if found is None:
        catalog.locate_all(scenario)  # a mistyped name must not look like success
    elif found.claim("up", "orphaned"):
        found.teardown()
    else:
        raise HostError(f"lab {found.id} is in use by another command; end that one first")
    if as_json:
        options.print_json({"removed": [found.id] if found else []})
    else:
        show(f"Lab {found.id} is gone." if found else f"No lab of {scenario} is up.")
