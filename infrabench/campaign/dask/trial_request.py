"""Everything that a worker needs for one trial. A worker shares no file system with the command."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from infrabench.agents import hidden_files, sandbox
from infrabench.campaign.agent_spec import AgentSpec
from infrabench.campaign.campaign import Campaign
from infrabench.campaign.plan import PlannedTrial
from infrabench.core.errors import InputError
from infrabench.core.version import VERSION
from infrabench.lab import backend_selection
from infrabench.results.grader import grader_digest
from infrabench.scenario.folder import own_files
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import PackageOptions, TaskOptions

_MAX_BYTES = 64 << 20

# Relative path -> content and mode.
Files = Mapping[str, tuple[bytes, int]]


@dataclass(frozen=True)
class TrialRequest:
    """Its `repr` goes to Dask's logs, and so leaves out the agent's variables."""

    label: str
    seed: int
    attempt: int
    scenario_digest: str
    setup_digest: str
    backend: str
    image: Path | None
    gateway: str
    # A task package may be named after its folder.
    folder_name: str
    package_options: PackageOptions
    task_options: TaskOptions
    scenario_files: Files = field(repr=False)
    agent_spec: AgentSpec = field(repr=False)
    agent_files: Files = field(repr=False)
    version: str = VERSION
    grader_digest: str = field(default_factory=grader_digest)


def check(campaign: Campaign, scenarios: Sequence[Scenario], yes: bool, dry_run: bool) -> None:
    request, name = campaign.request, campaign.request.name.lower()
    refusals = {
        "--approver: a person cannot answer on a worker; use allow, deny or cmd:COMMAND": any(
            agent_spec.autonomy.approver == "human" for agent_spec in campaign.agent_specs
        ),
        "--keep: a worker keeps no lab; leave it out, or run the trial on that machine": campaign.keep,
        "--agent: a human or an external agent cannot reach a worker; leave out --scheduler": (
            campaign.is_interactive
        ),
        "-i: a rack belongs to its worker; give the inventory to `infrabench worker`": bool(
            request.inventory or request.vault_password_file
        ),
        "--dry-run: only a rack's own worker knows its hosts; run this there, without --scheduler": dry_run,
        f"--backend {name}: this uses the real hosts of the workers' racks; add --yes": not yes
        and backend_selection.uses_real_hosts(name),
    }
    for message, refused in refusals.items():
        if refused:
            raise InputError(message)
    for first in scenarios:
        backend_selection.require_able(name, first)
        for agent_spec in campaign.agent_specs:
            if agent_spec.kind.is_portable:
                agent_spec.agent(first, (), campaign.out)


def write(campaign: Campaign, planned: Sequence[PlannedTrial]) -> list[TrialRequest]:
    folders = {entry.scenario.folder for entry in planned}
    scenarios = {folder: _read(folder, own_files(folder), str(folder)) for folder in folders}
    agents = {
        agent_spec.label: _portable(agent_spec, campaign.out, [*folders, *filter(None, [campaign.tls])])
        for agent_spec in campaign.agent_specs
    }
    image = campaign.request.image
    return [
        TrialRequest(
            label=entry.label,
            seed=entry.scenario.seed,
            attempt=entry.attempt,
            scenario_digest=entry.key.scenario_digest,
            setup_digest=entry.key.setup_digest,
            backend=campaign.request.name.lower(),
            image=image.absolute() if image else None,
            gateway=campaign.gateway,
            folder_name=entry.scenario.folder.name,
            package_options=campaign.selection.package_options,
            task_options=campaign.selection.task_options,
            scenario_files=scenarios[entry.scenario.folder],
            agent_spec=agents[entry.agent_spec.label][0],
            agent_files=agents[entry.agent_spec.label][1],
        )
        for entry in planned
    ]


def unpack(files: Files, folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True)
    for name, (content, mode) in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode)


def _portable(agent_spec: AgentSpec, out: Path, hidden: Sequence[Path]) -> tuple[AgentSpec, Files]:
    """Collect the files to send: those below the agent's folder, and its script or module from anywhere."""
    cwd, spec, files = agent_spec.cwd, agent_spec.spec, agent_spec.files(out)
    sent = dict(
        _read(cwd, [file for file in files if file.is_relative_to(cwd)], f"--agent: {agent_spec.name}")
    )
    if named := agent_spec.kind.main_file(agent_spec.argument):
        main = Path(os.path.abspath(cwd / Path(named).expanduser()))
        top = cwd if main.is_relative_to(cwd) else main.parent
        sent |= _read(top, [main] if main.is_file() else [], f"--agent: {agent_spec.name}")
        spec = spec.replace(f":{named}", f":{main.relative_to(top)}", 1)
    shared = [Path(os.path.abspath(cwd / path)) for path in agent_spec.settings.shared]
    if agent_spec.kind.is_sandboxed:
        for path in shared:
            sandbox.require_outside_answers("--share", path)
        # A worker cannot tell that a copy came from a hidden folder, so those files are sent empty. Their
        # names still mark the folder as hidden.
        sent |= dict.fromkeys(hidden_files.among(sent, cwd, hidden), (b"", 0o644))
    keys = {k: v for k, v in os.environ.items() if k.startswith(agent_spec.kind.variable_prefixes)}
    settings = replace(
        agent_spec.settings,
        variables={**keys, **agent_spec.settings.variables},
        shared=tuple(path.relative_to(cwd) if path.is_relative_to(cwd) else path for path in shared),
    )
    return replace(agent_spec, spec=spec, settings=settings), sent


def _read(top: Path, files: Iterable[Path], label: str) -> Files:
    statuses = {file: file.stat() for file in files}
    if sum(status.st_size for status in statuses.values()) > _MAX_BYTES:
        raise InputError(
            f"{label}: over the limit of {_MAX_BYTES >> 20} MB to send with each trial; "
            "install the bulk on the workers, outside this folder"
        )
    return {
        str(file.relative_to(top)): (file.read_bytes(), status.st_mode & 0o777)
        for file, status in statuses.items()
    }
