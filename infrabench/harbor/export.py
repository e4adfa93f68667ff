"""Writes scenarios as Harbor tasks. A task holds the brief and the reference fix, and no check."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from infrabench.agents import briefing
from infrabench.agents.script import Script
from infrabench.core.errors import InputError
from infrabench.harbor import reference
from infrabench.recording.gateway.endpoint import SshEndpoint
from infrabench.results.diagnosis import MITIGATION
from infrabench.scenario.model import Scenario
from infrabench.trial.task import task_of

PLUGINS = "--env infrabench.harbor.plugin:Environment --verifier infrabench.harbor.plugin:Verifier"
# infrabench has its own deadline for each step of staging and grading. Harbor's must not come first.
_PATIENCE_S = 4 * 3600


def export(scenarios: Sequence[Scenario], out: Path) -> list[Path]:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"--out: {out} already exists and is not empty; choose a new folder")
    tasks: dict[str, dict[str, bytes]] = {}
    for scenario in scenarios:
        if scenario.layout.foreign_scripts:
            raise InputError(f"{scenario.folder} is a task package already; leave it out")
        if out.resolve().is_relative_to(scenario.folder):
            raise InputError(f"--out: tasks in {out} would change the scenario's digest; put them elsewhere")
        task = scenario.task_options.task
        name = "-".join([scenario.name, *[task] * (task != MITIGATION), f"seed{scenario.seed}"])
        if name in tasks:
            raise InputError(f"two scenarios are called {scenario.name}; export them to separate folders")
        tasks[name] = _files(scenario, name)
    try:
        for name, files in tasks.items():
            for relative, content in files.items():
                path = out / name / relative
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o755 if content.startswith(b"#!") else 0o644)
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"--out: {out}: {error.strerror}; choose a folder that you can write to") from None
    return [out / name for name in tasks]


def instruction(scenario: Scenario) -> str:
    ports = dict.fromkeys((node.name for node in scenario.nodes), 0)
    endpoint = SshEndpoint("", ports, scenario.account.user, Path(), 1, scenario.commands)
    return briefing.compose(scenario.brief, endpoint, scenario.limits.agent_s, "ssh")


def _files(scenario: Scenario, name: str) -> dict[str, bytes]:
    oracle = task_of(scenario).oracle(None)
    if not isinstance(oracle, Script):
        raise InputError(
            f"{scenario.folder}: its oracle is not a script, so Harbor cannot run it; leave it out"
        )
    tables: dict[str, dict[str, object]] = {
        "task": {"name": f"infrabench/{name}", "description": scenario.title, "keywords": scenario.tags},
        "metadata": {"difficulty": scenario.difficulty, "layer": scenario.layer, "tags": scenario.tags},
        "agent": {"timeout_sec": scenario.limits.agent_s},
        "verifier": {"timeout_sec": _PATIENCE_S},
        "environment": {"build_timeout_sec": _PATIENCE_S},
    }
    lines = ['schema_version = "1.4"']
    for table, values in tables.items():  # for these values, JSON is also TOML
        lines += [
            "",
            f"[{table}]",
            *(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items()),
        ]
    remote = shlex.join(["ssh", "-T", "--", scenario.entry, oracle.command()])
    texts = {
        "task.toml": "\n".join([*lines, ""]),
        "instruction.md": instruction(scenario),
        f"environment/{reference.FILE}": reference.Reference.to(scenario).text(),
        "tests/test.sh": f"#!/bin/bash\necho 'infrabench grades this task. Run it with {PLUGINS}'\nexit 1\n",
        "solution/solve.sh": "#!/bin/bash\nset -o pipefail\n"
        f'tar -c --mode=700 --owner=0 --group=0 -C "${{0%/*}}/job" . |\n  {remote}\n',
        "solution/job/brief.md": instruction(scenario),
    }
    job = {f"solution/job/{relative}": content for relative, content in oracle.files.items()}
    return {relative: text.encode() for relative, text in texts.items()} | job
