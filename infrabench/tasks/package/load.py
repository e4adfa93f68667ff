"""Loads a folder with a task.toml as a `Scenario`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from infrabench.core.text import shorten
from infrabench.scenario.folder import find
from infrabench.scenario.layout import COMMAND_PORT, TaskImage
from infrabench.scenario.model import FACETS, Account, Criterion, Limits, Scenario
from infrabench.scenario.options import PackageOptions
from infrabench.tasks.package import (
    agent_tools,
    compose,
    dockerfile,
    files,
    hazards,
    keys,
    network,
    nodes,
    values,
    weights,
)
from infrabench.tasks.package.builds import Builds
from infrabench.tasks.package.model import (
    IPMI_CREDENTIALS,
    REWARD,
    REWARD_AFTER_REBOOT,
    TYPES,
    Package,
    PackageScript,
    Step,
)
from infrabench.tasks.package.steps import StepReader
from infrabench.tasks.package.substitution import Substitution
from infrabench.tasks.package.toml import Table, read_toml

_VERSIONS = ("1", "1.0", "1.1", "1.2", "1.3", "1.4")
_SETTLE_S = 60
_UNKNOWN = "unknown"
_NEEDS = {
    "docker": "container-image",
    "vm": "virtual-cables",
    "vm-cluster": "virtual-cables",
    "cloudlab": "bmc",
}
# infrabench and the verifier write these paths, so they are not residue.
_OUR_FILES = tuple(f"/{name}{rest}" for name in ("logs", "tests", "solution") for rest in ("", "/*"))


def load(path: Path, seed: int, package_options: PackageOptions) -> Scenario:
    top, folder = read_toml(path), path.parent.resolve()
    task = top.table("task")
    metadata = top.get("metadata")
    about = {key.lower(): value for key, value in metadata.items()} if isinstance(metadata, dict) else {}
    tags = _words(about.get("tags"), task.get("keywords"))
    package, changed = _package(top, folder, package_options)
    checks = [Criterion(REWARD, "immediate")]
    checks += [Criterion(REWARD_AFTER_REBOOT, "durability")] * package_options.verify_after_reboot
    name, steps, main = _name(task, folder), package.steps, package.main
    # The port of `next-step` closes briefly when the agent's logins are killed.
    ours = {"files": _OUR_FILES, "ports": (f"tcp/{COMMAND_PORT}",) if package.is_multi_step else ()}
    churn = {facet: (*changed.churn[facet], *ours.get(facet, ())) for facet in FACETS}
    user = (main.settings.user or dockerfile.last_user(main.build.dockerfile)) if main else package.user
    user = user.partition(":")[0]
    brief, *later = (agent_tools.brief_of(steps, at, changed.nodes[0].name) for at in range(len(steps)))
    # The agent waits for every verifier but the last.
    agent_s = sum(step.agent_s for step in steps) + sum(step.verifier.seconds for step in steps[:-1])
    scenario = Scenario(
        folder=folder,
        seed=seed,
        variant={},
        name=name,
        title=shorten(" ".join(task.text("description", name).split()), 200),
        layer=next(
            (w.upper() for w in (*_words(about.get("layer")), *tags) if re.fullmatch("l[1-4]", w)), _UNKNOWN
        ),
        difficulty=next(
            (w for w in _words(about.get("difficulty")) if w in ("easy", "medium", "hard")), _UNKNOWN
        ),
        tags=tags,
        needs=frozenset({_NEEDS[package.type]}),
        brief=brief,
        later_briefs=tuple(later),
        nodes=changed.nodes,
        stack=changed.stack,
        criteria=tuple(checks),
        layout=package.layout(),
        package_options=package_options,
        declares_changes=False,
        may_change=churn,
        churn=churn,
        solutions={"solve": first} if (first := steps[0].solution) and all(s.solution for s in steps) else {},
        limits=Limits(agent_s=agent_s),
        account=Account("root" if user in ("", "0") else user),
    )
    task.ignore("version", "authors")
    top.ignore("source")
    warnings = [*_version(top), *keys.judge(top)]
    if not scenario.solutions:
        warnings.append(
            f"{folder}: no solution/solve.sh, so there is no oracle to show that it can be solved"
        )
    return replace(scenario, details=replace(package, warnings=(*warnings, *package.warnings)))


def _package(top: Table, folder: Path, package_options: PackageOptions) -> tuple[Package, Substitution]:
    environment, agent, verifier = map(top.table, ("environment", "agent", "verifier"))
    kind = environment.choice("type", TYPES) or "docker"
    environment.choice("os", ("linux",))
    machines = nodes.read(environment, kind)
    build_s = environment.number("build_timeout_sec", Limits.step_s)
    builds = Builds(folder, package_options.images, build_s)
    changed = Substitution(folder, environment, kind, package_options, machines.nodes, builds)
    wants, required = network.wanted(environment, agent, verifier)
    user, workdir = values.user(agent, kind), values.absolute_path(environment, "workdir")
    variables = values.variables(environment)
    uses_proxy = bool(package_options.allow_egress and wants["agent"])
    services = changed.services(TaskImage(user, workdir, variables, uses_proxy)) if kind == "docker" else {}
    reader = StepReader(folder, top, kind, services, builds, changed.capped)
    steps = reader.read()
    for paragraph, substitution in agent_tools.describe(environment, changed.nodes[0].name):
        steps = (replace(steps[0], brief=f"{steps[0].brief.rstrip()}\n\n{paragraph}\n"), *steps[1:])
        changed.made.append(substitution)
    if len(steps) > 1:
        changed.made.append("a new run of the agent for each step: one run, with the time of all steps")
    bootstrap = find(folder, "environment/bootstrap.sh") if kind != "docker" else None
    for script in filter(None, (bootstrap, changed.setup)):
        files.require_small(script.parent)
        files.require_runnable(script)
    for own_files in filter(None, (changed.workdir_files, *(step.files for step in steps))):
        files.require_small(own_files)

    names = [name + ending for name in machines.numbers for ending in ("", "-mgmt", "-bmc")]
    names += [name for service in services.values() for name in service.settings.peer_names]
    finder = hazards.HazardFinder([*names, *machines.aliases.values()], [machines.network or "10.10.0.0/22"])
    tests = list(dict.fromkeys(f for s in steps for f in (*s.verifier.folders, s.verifier.path.parent)))
    setups = [path for step in steps if step.files and (path := step.files / "setup.sh").is_file()]
    solutions = [step.solution.parent for step in steps if step.solution]
    own = [*filter(None, [find(folder, "environment")]), *dict.fromkeys(solutions), *tests, *setups]
    downloads, logins = next(filter(None, map(finder.download, tests)), None), finder.logins(own)
    scripts: dict[str, Sequence[Path | None]] = {
        "verifier": tests,
        "environment": [bootstrap, *setups],
        "agent": [step.solution for step in steps],
    }
    required |= {phase for phase, paths in scripts.items() if any(p and finder.download(p) for p in paths)}
    warnings = reader.warnings + [
        f"{top.document.path}: {alias} is the author's own machine; in the lab, that name leads to {node}"
        for node, alias in machines.aliases.items()
        if not alias.endswith(".invalid")
    ]
    warnings += [f"{s.place}: a hard-coded host, {s.what}, which is not a lab node" for s in logins[:20]]
    warnings += compose.misnamed(find(folder, "environment")) if kind == "docker" else []
    if downloads:
        warnings.append(
            f"{downloads.place}: the verifier downloads ({downloads.what}), which a sealed lab cannot"
        )
    weights_file = find(folder, "tests/check_weights.json")
    package = Package(
        type=kind,
        package_options=package_options,
        steps=steps,
        last_step_counts=top.choice("multi_step_reward_strategy", ("mean", "final")) == "final",
        weights=weights.read(weights_file) if weights_file else None,
        has_named_rewards=kind == "docker" and _has_named_rewards(steps[0]),
        setup=_as_root(changed.setup, build_s),
        bootstrap=_as_root(bootstrap, Limits.step_s),
        settle_s=_SETTLE_S if package_options.settle_s is None else package_options.settle_s,
        healthcheck=values.healthcheck(environment.table("healthcheck")),
        services=services,
        workdir_files=changed.workdir_files,
        cloud_image=changed.cloud_image,
        user=user,
        workdir=workdir,
        variables=variables,
        solution_variables=values.variables(top.table("solution")),
        network=machines.network,
        numbers=machines.numbers,
        aliases=machines.aliases,
        reads_ipmi_credentials=kind == "cloudlab"
        and (
            IPMI_CREDENTIALS in steps[0].brief or files.mention(own, re.escape(Path(IPMI_CREDENTIALS).name))
        ),
        wants=wants,
        verifier_downloads=bool(downloads),
        step_setup_downloads=any(map(finder.download, setups)),
        foreign_hosts=tuple(login.what for login in logins),
        substitutions=tuple(changed.made),
        images=tuple(builds.images),
        notices=tuple(network.notices(wants, required, package_options.allow_egress)),
        warnings=tuple(warnings),
    )
    return package, changed


def _as_root(script: Path | None, seconds: float) -> PackageScript | None:
    return PackageScript(script, seconds, "root", folders=(script.parent,)) if script else None


def _has_named_rewards(step: Step) -> bool:
    """Only reward.json has names. Harbor's rewardkit writes it, and so may a prebuilt image's tests."""
    folders = step.verifier.folders or [step.verifier.path.parent]
    return not step.verifier.path.exists() or files.mention(folders, r"reward\.json|rewardkit")


def _name(task: Table, folder: Path) -> str:
    parts = (task.text("name") or folder.name).lower().split("/")
    words = [re.sub(r"[^a-z0-9._]+", "-", part)[:63].strip("-.") for part in parts[-2:]]
    return "/".join(filter(None, words)) or "task"


def _words(*values: object) -> tuple[str, ...]:
    """Collect words from free-form metadata. Values that are not text are skipped."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return tuple(dict.fromkeys(item.strip().lower()[:100] for item in items if isinstance(item, str)))


def _version(top: Table) -> list[str]:
    return [
        str(top.error(key, f"{shorten(version, 20)} is unknown; it is read as {_VERSIONS[-1]}"))
        for key in ("schema_version", "version")
        if (version := top.text(key)) and version.removesuffix(".0") not in _VERSIONS
    ]
