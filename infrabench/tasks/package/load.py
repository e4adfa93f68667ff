"""Loads a folder with a task.toml as a `Scenario`."""

import re
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.text import shorten
from infrabench.scenario.document import read_text
from infrabench.scenario.folder import find
from infrabench.scenario.model import FACETS, Account, Criterion, Limits, Scenario
from infrabench.scenario.options import PackageOptions
from infrabench.tasks.package import dockerfile, files, hazards, keys, network, nodes
from infrabench.tasks.package.model import REWARD, REWARD_AFTER_REBOOT, TYPES, Healthcheck, Package, Step
from infrabench.tasks.package.substitution import Substitution
from infrabench.tasks.package.toml import Table, read_toml

_VERSIONS = ("1", "1.0", "1.1", "1.2", "1.3", "1.4")
_SETTLE_S = 60
_VERIFIER_S = 600
_UNKNOWN = "unknown"
_VM_DISK_MB = 16 << 10
_NEEDS = {
    "docker": "container-image",
    "vm": "virtual-cables",
    "vm-cluster": "virtual-cables",
    "cloudlab": "bmc",
}
# infrabench and the verifier write these paths, so they are not residue.
_OUR_FILES = tuple(f"/{name}{rest}" for name in ("logs", "tests", "solution") for rest in ("", "/*"))
_FROM_THE_HOST = re.compile(r"\$\{(\w+)(?::-(.*))?\}", re.DOTALL)


def load(path: Path, seed: int, package_options: PackageOptions) -> Scenario:
    top, folder = read_toml(path), path.parent.resolve()
    task, environment = top.table("task"), top.table("environment")
    agent, verifier = top.table("agent"), top.table("verifier")
    kind = environment.choice("type", TYPES) or "docker"
    environment.choice("os", ("linux",))
    verifier.choice("environment_mode", ("shared",))
    metadata = top.get("metadata")
    about = {key.lower(): value for key, value in metadata.items()} if isinstance(metadata, dict) else {}
    tags = _words(about.get("tags"), task.get("keywords"))
    machines = nodes.read(environment, kind)
    build_s = environment.number("build_timeout_sec", Limits.step_s)
    changed = Substitution(folder, environment, kind, package_options, machines.nodes, build_s)
    test = Step(
        _required(folder, "tests/test.sh", "add the verifier"),
        verifier.number("timeout_sec", _VERIFIER_S),
        _user(verifier, kind),
        _variables(verifier),
    )
    solve = find(folder, "solution/solve.sh")
    bootstrap = find(folder, "environment/bootstrap.sh") if kind != "docker" else None
    for script in filter(None, (test.script, solve, bootstrap, changed.setup)):
        files.require_small(script.parent)
        files.require_runnable(script)

    names = [name + ending for name in machines.numbers for ending in ("", "-mgmt", "-bmc")]
    finder = hazards.HazardFinder([*names, *machines.aliases.values()], [machines.network or "10.10.0.0/22"])
    downloads = finder.download(test.script.parent)
    logins = finder.logins(
        filter(None, (find(folder, name) for name in ("environment", "solution", "tests")))
    )
    wants, required = network.wanted(environment, agent, verifier)
    scripts = {"verifier": test.script.parent, "environment": bootstrap, "agent": solve}
    required |= {phase for phase, script in scripts.items() if script and finder.download(script)}
    package = Package(
        type=kind,
        package_options=package_options,
        verifier=test,
        setup=Step(changed.setup, build_s, "root") if changed.setup else None,
        bootstrap=Step(bootstrap, Limits.step_s, "root") if bootstrap else None,
        settle_s=_SETTLE_S if package_options.settle_s is None else package_options.settle_s,
        healthcheck=_healthcheck(environment.table("healthcheck")),
        container=changed.container,
        cloud_image=changed.cloud_image,
        user=_user(agent, kind),
        workdir=_workdir(environment),
        variables=_variables(environment),
        solution_variables=_variables(top.table("solution")),
        network=machines.network,
        numbers=machines.numbers,
        aliases=machines.aliases,
        wants=wants,
        verifier_downloads=bool(downloads),
        foreign_hosts=tuple(login.what for login in logins),
        substitutions=tuple(changed.made),
        images=tuple(changed.images),
        notices=tuple(network.notices(wants, required, package_options.allow_egress)),
        warnings=(),
    )
    checks = [Criterion(REWARD, "immediate")]
    checks += [Criterion(REWARD_AFTER_REBOOT, "durability")] * package_options.verify_after_reboot
    churn = {facet: (*changed.churn[facet], *(_OUR_FILES if facet == "files" else ())) for facet in FACETS}
    name = _name(task, folder)
    user = package.user or (dockerfile.last_user(changed.container.dockerfile) if changed.container else "")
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
        needs=frozenset({_NEEDS[kind]}),
        brief=_brief(folder),
        nodes=changed.nodes,
        stack=changed.stack,
        criteria=tuple(checks),
        layout=package.layout(),
        package_options=package_options,
        declares_changes=False,
        may_change=churn,
        churn=churn,
        solutions={"solve": solve} if solve else {},
        limits=Limits(agent_s=agent.number("timeout_sec", Limits.agent_s)),
        account=Account("root" if user in ("", "0") else user),
    )

    task.ignore("version", "authors")
    top.ignore("source")
    warnings = [*_version(top), *keys.judge(top)]
    if not solve:
        warnings.append(
            f"{folder}: no solution/solve.sh, so there is no oracle to show that it can be solved"
        )
    for node, alias in machines.aliases.items():
        warnings.append(f"{path}: {alias} is the author's own machine; in the lab, that name leads to {node}")
    warnings += [f"{s.place}: a hard-coded host, {s.what}, which is not a lab node" for s in logins[:20]]
    if downloads:
        warnings.append(
            f"{downloads.place}: the verifier downloads ({downloads.what}), which a sealed lab cannot"
        )
    if kind.startswith("vm") and machines.storage_mb > _VM_DISK_MB:
        warnings.append(f"{path}: it asks for {machines.storage_mb} MB of storage; a VM has {_VM_DISK_MB}")
    return replace(scenario, details=replace(package, warnings=tuple(warnings)))


def _required(folder: Path, relative: str, remedy: str) -> Path:
    if not (path := find(folder, relative)) or not path.is_file():
        raise InputError(f"{folder / relative}: no such file; {remedy}")
    return path


def _brief(folder: Path) -> str:
    path = _required(folder, "instruction.md", "add the agent's brief")
    if not (brief := files.without_markers(read_text(path))).strip():
        raise InputError(f"{path}:1: the brief is empty; write what the agent is to do")
    return brief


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


def _user(table: Table, kind: str) -> str:
    user = table.text("user")
    if user and not re.fullmatch(r"[A-Za-z_][\w.-]{0,31}|0" + r"|\d{1,5}" * (kind == "docker"), user):
        raise table.error("user", f"cannot use {shorten(user, 60)!r}; write a user's name")
    return user


def _workdir(environment: Table) -> str:
    if (workdir := environment.text("workdir")) and not workdir.startswith("/"):
        raise environment.error("workdir", "write an absolute path")
    return workdir


def _variables(table: Table) -> dict[str, str]:
    """Harbor fills `${NAME}` from its environment. Ours may hold secrets, so only the default is used."""
    if not isinstance(written := table.get("env") or {}, dict):
        raise table.error("env", 'write a table, such as { NAME = "value" }')
    variables = {}
    for name, value in written.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if (
            not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
            or isinstance(value, dict | list)
            or "\0" in text
        ):
            raise table.error("env", f'{shorten(name, 60)!r}: write NAME = "text"')
        if reference := _FROM_THE_HOST.fullmatch(text):
            if reference[2] is None:
                raise table.error(
                    "env", f"{name} wants the controller's ${reference[1]}, which no node gets; write a value"
                )
            text = reference[2]
        variables[name] = text
    return variables


def _healthcheck(table: Table) -> Healthcheck | None:
    if not table:
        return None
    if not (command := table.text("command")):
        raise table.error("command", "it is missing; add it")
    table.ignore("start_interval_sec")
    tries_s = table.number("interval_sec", 5, zero=True) * table.number("retries", 3, most=1000, zero=True)
    return Healthcheck(
        command, table.number("timeout_sec", 30), table.number("start_period_sec", 0, zero=True) + tries_s
    )
