"""Reads a package's steps: each brief, with its verifier and its solution."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.core.text import shorten, suggest
from infrabench.scenario.document import read_text
from infrabench.scenario.folder import find
from infrabench.scenario.layout import TaskImage
from infrabench.scenario.model import Limits, Node
from infrabench.tasks.package import compose, files, nodes, values
from infrabench.tasks.package.builds import Builds
from infrabench.tasks.package.model import MAIN, Artifact, CollectCommand, Container, PackageScript, Step
from infrabench.tasks.package.toml import Table

MOST_STEPS = 100
_VERIFIER_S = 600
_NAME = re.compile(r"[^\W_][\w .-]{0,99}")


class StepReader:
    def __init__(
        self,
        folder: Path,
        top: Table,
        kind: str,
        services: Mapping[str, Container],
        builds: Builds,
        capped: Callable[[Node], Node],
    ) -> None:
        self.warnings: list[str] = []
        self._folder = folder
        self._top = top
        self._kind = kind
        self._services = services
        self._builds = builds
        self._capped = capped

    def read(self) -> tuple[Step, ...]:
        tables = self._top.tables("steps")
        if tables:
            self._require_docker(self._top, "steps")
        if len(tables) > MOST_STEPS:
            raise self._top.error("steps", f"{len(tables)} steps, but the limit is {MOST_STEPS}; list fewer")
        steps = [self._step("", [self._top])] if not tables else []
        for table in tables:
            name = values.required(table, "name")
            if not _NAME.fullmatch(name) or name.lower() in (step.name.lower() for step in steps):
                raise table.error("name", f"cannot use {shorten(name, 60)!r}; name the step's own folder")
            step = self._step(name, [self._top, table])
            own_files = find(self._folder, f"steps/{name}/workdir")
            healthcheck = values.healthcheck(table.table("healthcheck"))
            steps.append(replace(step, files=own_files, healthcheck=healthcheck, min_rewards=_least(table)))
        return tuple(steps)

    def _step(self, name: str, tables: list[Table]) -> Step:
        """In `tables` and in the lists that are made from it, the step's own comes last, and wins."""
        places = ["", f"steps/{name}/"][: len(tables)]
        verifiers = [table.table("verifier") for table in tables]
        agent_s, verifier_s, user = Limits.agent_s, float(_VERIFIER_S), ""
        variables: dict[str, str] = {}
        for table, verifier in zip(tables, verifiers, strict=True):
            agent_s = table.table("agent").number("timeout_sec", agent_s)
            verifier_s = verifier.number("timeout_sec", verifier_s)
            user = values.user(verifier, self._kind) or user
            variables |= values.variables(verifier)
        container, is_bundled = self._verifier_container(verifiers, places)
        folders = tuple(filter(None, (find(self._folder, f"{place}tests") for place in places)))
        script = self._last(places, "tests/test.sh")
        if not (script or is_bundled):
            raise InputError(f"{self._folder / places[-1] / 'tests/test.sh'}: no such file; add the verifier")
        path = script or self._folder / "tests/test.sh"
        solution = self._last(places, "solution/solve.sh")
        for own in filter(None, (script, solution)):
            files.require_runnable(own)
        for folder in (*folders, *([solution.parent] if solution else [])):
            files.require_small(folder)
        interpreter = tuple(files.interpreter(script)) if script else ("bash",)
        return Step(
            name=name,
            brief=self._brief(f"{places[-1]}instruction.md"),
            agent_s=agent_s,
            verifier=PackageScript(
                path, verifier_s, user, variables, () if is_bundled else folders, interpreter
            ),
            solution=solution,
            verifier_container=container,
            collect=tuple(self._command(own) for verifier in verifiers for own in verifier.tables("collect")),
            artifacts=tuple(
                self._artifact(table, own) for table in tables for own in table.items("artifacts")
            ),
        )

    def _last(self, places: list[str], relative: str) -> Path | None:
        found = (find(self._folder, place + relative) for place in reversed(places))
        return next((path for path in found if path and path.is_file()), None)

    def _brief(self, relative: str) -> str:
        if not (path := self._last([""], relative)):
            raise InputError(f"{self._folder / relative}: no such file; add the agent's brief")
        if not (brief := files.without_markers(read_text(path))).strip():  # as `harbor init` leaves it
            self.warnings.append(f"{path}:1: the brief is empty; write what the agent is to do")
        return brief

    def _verifier_container(self, verifiers: list[Table], places: list[str]) -> tuple[Container | None, bool]:
        """Return a separate verifier's container, and whether its image holds the tests."""
        mode, environment = "", None
        for verifier in verifiers:
            stated = verifier.choice("environment_mode", ("shared", "separate"))
            if verifier.get("environment") is not None:
                if stated == "shared":
                    raise verifier.error("environment", 'a "shared" verifier has none; remove one of them')
                stated, environment = "separate", verifier.table("environment")
            if stated == "separate":
                self._require_docker(verifier, "environment_mode")
            mode = stated or mode
        if mode != "separate":
            return None, False
        main = self._services[MAIN]
        table = self._top.table("environment") if environment is None else environment
        table.choice("os", ("linux",))
        table.ignore("build_timeout_sec")
        settings = TaskImage(
            workdir=values.absolute_path(table, "workdir"),
            variables=values.variables(table),
            number=len(self._services) + 1,
        )
        node = replace(main.node if environment is None else nodes.sized(table, main.node), name="verifier")
        node = self._capped(node)
        for verifier, place in reversed(list(zip(verifiers, places, strict=True))):
            if file := compose.file_in(find(self._folder, f"{place}tests")):
                raise InputError(f"{file}: infrabench does not support Compose for a verifier; leave it out")
            prebuilt = verifier.table("environment").text("docker_image")
            if (file := find(self._folder, f"{place}tests/Dockerfile")) or prebuilt:
                return Container(node, self._builds.choose(prebuilt, file), settings), True
        return Container(node, main.build, settings), False

    def _command(self, table: Table) -> CollectCommand:
        command, seconds = values.required(table, "command"), table.number("timeout_sec", 60)
        return CollectCommand(command, self._service(table), seconds, values.user(table, self._kind))

    def _artifact(self, parent: Table, written: Table | str) -> Artifact:
        if isinstance(written, str):
            artifact = Artifact(written)
        else:
            written.ignore("destination")
            artifact = Artifact(
                values.required(written, "source"), self._service(written), written.texts("exclude")
            )
        source = posixpath.normpath(artifact.source)
        if ".." in artifact.source.split("/") or not source.strip("/."):
            raise parent.error(
                "artifacts", f"cannot use {shorten(artifact.source, 60)!r}; name a file or folder"
            )
        return replace(artifact, source=source)

    def _service(self, table: Table) -> str:
        if (name := table.text("service", MAIN).lower()) not in (known := [MAIN, *self._services]):
            raise table.error("service", f"there is no service {name[:60]!r}; {suggest(name, known)}")
        return name

    def _require_docker(self, table: Table, key: str) -> None:
        if self._kind != "docker":
            raise table.error(
                key, f"only a docker task can have this, and the type is {self._kind}; remove it"
            )


def _least(step: Table) -> dict[str, float]:
    if (written := step.get("min_reward")) is None:
        return {}
    least = written if isinstance(written, dict) else {"": written}
    try:
        return {name: float(str(value)) for name, value in least.items()}
    except ValueError:
        raise step.error("min_reward", "write a number, or a table of numbers") from None
