"""Harbor's environment and verifier for an exported scenario. Only Harbor imports this, on Python 3.12."""

import asyncio
import io
import json
import os
import shlex
import tarfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from harbor.environments.base import BaseEnvironment, ExecResult, transfer_tar_filter
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.models.verifier.result import VerifierResult
from harbor.verifier.base import BaseVerifier

from infrabench.agents import endpoints
from infrabench.core.errors import HostError, InputError
from infrabench.harbor import export, reference, workstation
from infrabench.lab.node_script import NodeScript
from infrabench.results.model import TrialResult
from infrabench.trial.trial import Trial

T = TypeVar("T")

_LONGEST_WINDOW_S = 24 * 3600
_TRIAL_OPTIONS = ("backend", "inventory", "vault_password_file", "image", "yes")
_FOLDERS = ("/logs/agent", "/logs/verifier", "/logs/artifacts")


class _Trial(Trial):
    def _window_s(self) -> float:
        """Harbor enforces the time limit. It starts that clock only after it has installed the agent."""
        return _LONGEST_WINDOW_S

    def note_instruction(self) -> None:
        self._record.transcript.prompt = export.instruction(self.scenario)


class Environment(BaseEnvironment):  # type: ignore[misc]
    """Stages the incident. Harbor's commands run on a workstation, from which `ssh NODE` leads to the lab."""

    def __init__(self, *arguments: Any, allow_host: str | Sequence[str] = (), **options: Any) -> None:
        self._trial_options = {name: options.pop(name) for name in _TRIAL_OPTIONS if name in options}
        hosts = endpoints.parse([allow_host] if isinstance(allow_host, str) else allow_host)
        self._allowed = (*hosts, *endpoints.of_model(None, os.environ))
        self._trial: _Trial | None = None
        self._started: workstation.Workstation | None = None
        self._resources = ExitStack()
        # Staging and grading block for minutes. Harbor's shared pool has too few threads for that.
        self._thread = ThreadPoolExecutor(1)
        super().__init__(*arguments, **options)

    @staticmethod
    def type() -> str:
        return "infrabench"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities()

    @property
    def _workstation(self) -> workstation.Workstation:
        if not self._started:
            raise HostError("the incident was not staged, so there is no workstation")
        return self._started

    def _validate_definition(self) -> None:
        self._scenario = reference.load(self.environment_dir / reference.FILE)

    async def start(self, force_build: bool) -> None:
        agent = json.loads(self.trial_paths.config_path.read_bytes()).get("agent", {})
        name = ":".join(
            filter(None, ["harbor", agent.get("name") or agent.get("import_path"), agent.get("model_name")])
        )

        def stage() -> None:
            self._trial = trial = _Trial(
                self._scenario,
                out=self.trial_paths.trial_dir / "infrabench",
                agent=name,
                on_event=lambda event: self.logger.debug("infrabench: %s", event),
                **self._trial_options,
            )
            self._resources.enter_context(trial).note_instruction()
            log = trial.folder / "logs/sandbox-network.jsonl"
            self._started = self._resources.enter_context(
                workstation.started(trial.session.endpoint, self._allowed, log)
            )

        await self._in_thread(stage)
        await self._require(["install", "-d", "-m", "777", *_FOLDERS])

    async def stop(self, delete: bool) -> None:
        if self._trial:
            self._trial.cancel()
        await self._in_thread(self._resources.close)

    async def grade(self) -> TrialResult:
        assert self._trial
        return await self._in_thread(self._trial.grade)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        # The variables may hold API keys, so they go on standard input.
        variables = {**self._workstation.variables, **(self._merge_env(env) or {})}
        script = NodeScript.bash(
            f"cd {shlex.quote(cwd)} || exit\n{command}" if cwd else command, variables=variables
        )
        argv = ["timeout", "--kill-after=5", str(timeout_sec or 0), "bash", "-c", 'eval "$(cat)"']
        status, stdout, stderr = await self._run(argv, script.source.encode(), self._resolve_user(user))
        return ExecResult(
            stdout=stdout.decode(errors="replace"), stderr=stderr.decode(errors="replace"), return_code=status
        )

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        mode = f"{Path(source_path).stat().st_mode & 0o777:o}"
        await self._require(
            ["install", "-D", "-m", mode, "/dev/stdin", target_path], Path(source_path).read_bytes()
        )

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for child in Path(source_dir).iterdir():
                archive.add(child, child.name)
        unpack = 'mkdir -p -- "$0" && tar -x --no-same-owner -C "$0"'
        await self._require(["sh", "-c", unpack, target_dir], packed.getvalue())

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        content = await self._require(["cat", "--", source_path])
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        Path(target_path).write_bytes(content)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        # tar exits with 1 if a file changes while it is read, as the log of a running agent does.
        packed = await self._require(["sh", "-c", 'tar -c -C "$0" . || test $? = 1', source_dir])
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(target_dir, filter=_harmless)

    async def _require(self, argv: Sequence[str], stdin: bytes = b"") -> bytes:
        status, stdout, stderr = await self._run(argv, stdin, None)
        if status:
            raise HostError(f"the workstation's {argv[0]} failed: {stderr.decode(errors='replace')[-500:]}")
        return stdout

    async def _run(
        self, argv: Sequence[str], stdin: bytes, user: str | int | None
    ) -> tuple[int, bytes, bytes]:
        pipe, machine = asyncio.subprocess.PIPE, self._workstation
        process = await asyncio.create_subprocess_exec(
            *machine.command(argv, str(user or 0)),
            env=machine.podman_variables,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        try:
            stdout, stderr = await process.communicate(stdin)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        return await process.wait(), stdout, stderr

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


class Verifier(BaseVerifier):  # type: ignore[misc]
    """Runs the gates on the controller. The reward is the safe score."""

    async def verify(self) -> VerifierResult:
        if not isinstance(self.environment, Environment):
            raise InputError(f"this verifier needs its environment; pass {export.PLUGINS}")
        result = await self.environment.grade()
        if result.safe_score is None:
            raise HostError(f"{result.grade.error} (the logs are in {result.folder})")
        gates = {name: gate.score for name, gate in result.grade.gates.items() if gate.score is not None}
        rewards = {"reward": result.safe_score, "score": result.score, "passed": int(result.passed)}
        return VerifierResult(rewards=rewards | gates)


def _harmless(member: tarfile.TarInfo, target: str) -> tarfile.TarInfo | None:
    """Skip a link that leaves the folder, so that it does not cost the agent's other logs."""
    with suppress(tarfile.FilterError):
        kept: tarfile.TarInfo | None = transfer_tar_filter(member, target)
        return kept
    return None
