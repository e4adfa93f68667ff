from pathlib import Path
from typing import Annotated

import typer

from infrabench.cli import options
from infrabench.core.errors import InputError
from infrabench.core.text import suggest

_FORMATS = ("telemetry", "harbor")


def export(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="DIR...|SCENARIO...", help="Folders of trials; or scenarios, for Harbor."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    as_format: Annotated[
        str, typer.Option("--format", metavar="NAME", help="telemetry or harbor.")
    ] = "telemetry",
    seed: Annotated[
        list[int] | None,
        typer.Option(
            min=0,
            max=options.MAX_SEED,
            metavar="N",
            help="For Harbor: a task for this seed. May be repeated. [default: 1]",
        ),
    ] = None,
    task: options.Task = None,
    problem: options.ProblemNames = None,
    noise: options.Noise = None,
    as_json: options.Json = False,
) -> None:
    """Write trials' telemetry as an offline data set, or scenarios as Harbor tasks."""
    if as_format.lower() not in _FORMATS:
        raise InputError(f"--format: {as_format[:40]!r} is unknown; {suggest(as_format, _FORMATS)}")
    if as_format.lower() == "harbor":
        _harbor(sources, out, seed or [1], {"task": task, "problems": problem, "noise": noise}, as_json)
    elif seed or task or problem or noise:
        raise InputError("--seed, --task, --problem and --noise choose Harbor tasks; add --format harbor")
    else:
        _telemetry([Path(source) for source in sources], out, as_json)


def _harbor(names: list[str], out: Path, seeds: list[int], posed: dict[str, object], as_json: bool) -> None:
    from infrabench.cli.terminal import show
    from infrabench.harbor.export import PLUGINS, export
    from infrabench.scenario import catalog
    from infrabench.scenario.options import TaskOptions
    from infrabench.trial import loader

    folders = dict.fromkeys(folder.resolve() for name in names for folder in catalog.locate_all(name))
    scenarios = [
        loader.validate(folder, seed, task_options=TaskOptions.of(posed))
        for folder in folders
        for seed in dict.fromkeys(seeds)
    ]
    written = export(scenarios, out)
    if as_json:
        options.print_json([str(folder) for folder in written])
    else:
        show(
            "\n".join(
                [*map(str, written), f"Run them as root: harbor run --path {out} {PLUGINS} --agent NAME"]
            )
        )


def _telemetry(folders: list[Path], out: Path, as_json: bool) -> None:
    from infrabench.cli.terminal import say, show
    from infrabench.report import dataset
    from infrabench.report.collection import collect

    collection = collect(folders)
    for problem in collection.damaged:
        say(f"Warning: skipped {problem}", "yellow")
    labels = dataset.export(collection.trials, out)
    if as_json:
        options.print_json(labels)
    else:
        show(f"{len(labels)} of {len(collection.trials)} trials have telemetry. Labels: {out}/labels.jsonl")
