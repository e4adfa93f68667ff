"""Reads the services of a `docker` task from its Compose file."""

import graphlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from infrabench.core.errors import InputError
from infrabench.core.text import shorten, suggest
from infrabench.scenario.document import Place, read_document, typed
from infrabench.scenario.folder import find
from infrabench.scenario.layout import Mount, TaskImage
from infrabench.tasks.package.builds import Builds
from infrabench.tasks.package.model import MAIN, Build, Container, Healthcheck
from infrabench.tasks.package.toml import Table

MOST_SERVICES = 16
HEALTHY, COMPLETED = "service_healthy", "service_completed_successfully"
# Docker's defaults: a timeout of 30 seconds, and 3 tries that are 30 seconds apart.
IMAGE_HEALTHCHECK = Healthcheck((), 30, 120)

# Harbor reads only this name. A file with another may be what the agent is to work on.
_FILE, _OTHER_NAMES = "docker-compose.yaml", ("docker-compose.yml", "compose.yaml", "compose.yml")
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)
_VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?[-?+])([^{}]*))?\}|\{)")
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)(ms|us|h|m|s)")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6}
# Harbor sets these. Every lab has /logs already, so a volume whose source is `_LOGS` is left out.
_LOGS = "/harbor-logs"
_HARBOR_VARIABLES = {
    **{"CONTEXT_DIR": ".", "MAIN_IMAGE_NAME": MAIN, "TEST_DIR": "/tests", "CPUS": "1", "MEMORY": "2048M"},
    **{f"HOST_{name.upper()}_PATH": _LOGS for name in ("verifier_logs", "agent_logs", "artifacts")},
    **{
        f"ENV_{name.upper()}_PATH": f"/logs/{name.partition('_')[0]}"
        for name in ("verifier_logs", "agent_logs")
    },
    "ENV_ARTIFACTS_PATH": "/logs/artifacts",
}
# These keys change nothing that a service can observe in a lab, or only limit it.
_WITHOUT_EFFECT = (
    *("expose", "ports", "labels", "logging", "pull_policy", "platform", "init", "tty", "stdin_open"),
    *("stop_grace_period", "stop_signal", "cpus", "mem_limit", "shm_size", "ulimits"),
)
# Every container has these, inside its user namespace.
_CAPABILITIES = {"NET_ADMIN", "NET_RAW", "NET_BIND_SERVICE", "SYS_ADMIN", "SYS_PTRACE", "SYS_NICE", "CHOWN"}


def file_in(folder: Path | None) -> Path | None:
    return find(folder, _FILE) if folder else None


def misnamed(folder: Path | None) -> list[str]:
    found = filter(None, (find(folder, name) for name in _OTHER_NAMES)) if folder else ()
    return [f"{path}: its services are not started; if they should be, call it {_FILE}" for path in found]


def _scalar(text: str) -> Any:
    """Compose reads YAML 1.2, in which `yes` and `no` are text."""
    return text if text.lower() in ("yes", "no") else typed(text)


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class ComposeFile:
    def __init__(self, path: Path, variables: Mapping[str, str], builds: Builds) -> None:
        """`variables` are the task's own. The controller's are never used."""
        self._folder = path.parent
        self._variables = {**_HARBOR_VARIABLES, **variables}
        self._builds = builds
        self._document = document = read_document(path, _scalar)
        if not isinstance(document.data, dict) or not isinstance(document.data.get("services"), dict):
            raise InputError(f"{path}:1: it has no `services`; add them, or remove the file")
        self._top = Table(document, (), self._filled(document.data, ()))
        written = self._top.get("services")
        if len(written) > MOST_SERVICES:
            raise self._top.error("services", f"{len(written)} services, but the limit is {MOST_SERVICES}")
        services = self._top.table("services")
        self._tables = {name.lower(): services.table(name.lower()) for name in (MAIN, *written)}
        if bad := next((name for name in self._tables if not _NAME.fullmatch(name)), None):
            raise services.error(bad, "write a name of letters, digits, dots, dashes and underscores")

    @property
    def builds_main(self) -> bool:
        return bool(self._tables[MAIN].get("build"))

    @property
    def main_image(self) -> str:
        image = self._tables[MAIN].text("image")
        return "" if image == _HARBOR_VARIABLES["MAIN_IMAGE_NAME"] else image

    def services(self, main: Container) -> dict[str, Container]:
        """`main` is the agent's container as task.toml describes it. Dependencies come first."""
        names = {name: self._host_names(name, table) for name, table in self._tables.items()}
        found = {}
        for number, (name, table) in enumerate(self._tables.items(), 1):
            if name == MAIN:
                table.ignore("image", "build")
                container = main
            else:
                settings = TaskImage(uses_proxy=main.settings.uses_proxy, is_sidecar=True)
                container = Container(replace(main.node, name=f"sidecar{number}"), self.build(name), settings)
            settings = replace(container.settings, number=number, peers=tuple(names.values()), waits=True)
            found[name] = replace(
                container,
                settings=self._settings(name, table, settings),
                healthcheck=self._healthcheck(table.table("healthcheck")),
                depends_on=self._dependencies(table),
            )
        self._refuse_the_rest()
        try:
            order = graphlib.TopologicalSorter({name: own.depends_on for name, own in found.items()})
            return _with_volume_users({name: found[name] for name in order.static_order()})
        except graphlib.CycleError as error:
            problem = f"{' and '.join(sorted(set(error.args[1])))} wait for each other; remove one depends_on"
            raise self._top.error("services", problem) from None

    def build(self, name: str) -> Build:
        service = self._tables[name]
        if not (written := service.get("build")):
            if len((image := service.text("image")).split()) != 1:
                raise service.error("image", "write one image's name, or add `build`")
            return self._builds.choose(image, None)
        service.ignore("image")  # the name for the result
        table = service.table("build") if isinstance(written, dict) else None
        relative = table.text("context", ".") if table else service.text("build")
        context = self._path(service, "build", relative)
        file = self._path(
            service, "build", f"{relative}/{(table and table.text('dockerfile')) or 'Dockerfile'}"
        )
        if not file.is_file():
            raise service.error("build", f"there is no {file}; add it")
        if not table:
            return self._builds.choose("", file, context)
        table.ignore("network")
        return self._builds.choose("", file, context, self._pairs(table, "args"), table.text("target"))

    def _filled(self, value: Any, place: Place) -> Any:
        def variable(use: re.Match[str]) -> str:
            if use[0] == "${":
                raise self._document.error(place, "write a variable as ${NAME} or ${NAME:-text}, not nested")
            known = self._variables.get(name := use[2] or use[3] or "")
            operator = use[4] or ""
            is_set = bool(known) if operator.startswith(":") else known is not None
            if operator.endswith("+") or (operator.endswith("-") and not is_set):
                return "" if operator.endswith("+") and not is_set else _VARIABLE.sub(variable, use[5])
            if known is None and not use[1]:
                problem = f"it wants the controller's ${name[:60]}, which no container gets; write a value"
                raise self._document.error(place, problem)
            return use[1] or known or ""

        if isinstance(value, dict):
            return {key: self._filled(item, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item, (*place, at)) for at, item in enumerate(value)]
        return _VARIABLE.sub(variable, value) if isinstance(value, str) else value

    def _path(self, table: Table, key: str, relative: str) -> Path:
        path = (self._folder / relative).resolve()
        if relative.startswith("~") or not path.is_relative_to(self._folder):
            problem = (
                f"{shorten(relative, 80)} is outside {self._folder.name}/, on the controller; move it in"
            )
            raise table.error(key, problem)
        return path

    def _settings(self, name: str, table: Table, settings: TaskImage) -> TaskImage:
        table.ignore(*_WITHOUT_EFFECT)
        table.table("deploy").ignore("resources")
        if "devices" in str(table.get("deploy")):
            raise table.error("deploy", "infrabench does not support GPUs; leave this task out")
        if more := {word.upper().removeprefix("CAP_") for word in table.texts("cap_add")} - _CAPABILITIES:
            raise table.error("cap_add", f"infrabench does not support {min(more)[:40]}; leave this task out")
        variables = self._pairs(table, "environment")
        entrypoint, command = self._argv(table, "entrypoint"), self._argv(table, "command")
        return replace(
            settings,
            hostname=self._host_name(table, "hostname") or ("" if name == MAIN else name),
            user=settings.user or table.text("user"),
            process_user=table.text("user"),
            workdir=settings.workdir or table.text("working_dir"),
            variables={**variables, **settings.variables},
            entrypoint=entrypoint,
            command=settings.command if command is None else command,
            restart=table.text("restart", "no").partition(":")[0] if table.get("restart") else "no",
            mounts=(
                *self._volumes(name, table),
                *(Mount(path.partition(":")[0]) for path in table.texts("tmpfs")),
            ),
        )

    def _pairs(self, table: Table, key: str) -> dict[str, str]:
        """Read a mapping, or a list of NAME=value. A name alone is left out unless the task sets it."""
        written = table.get(key) or {}
        if not isinstance(written, dict):
            words = (word.partition("=") for word in table.texts(key))
            written = {name: value if equals else None for name, equals, value in words}
        if any(not name or "=" in name or "\0" in f"{name}{value}" for name, value in written.items()):
            raise table.error(key, "write NAME=value for each")
        values = {
            name: self._variables.get(name) if value is None else value for name, value in written.items()
        }
        return {name: _text(value) for name, value in values.items() if value is not None}

    def _argv(self, table: Table, key: str) -> tuple[str, ...] | None:
        if (written := table.get(key)) is None:
            return None
        try:
            return tuple(map(_text, written) if isinstance(written, list) else shlex.split(table.text(key)))
        except ValueError:
            raise table.error(key, "a quote is not closed; close it, or write a list") from None

    def _volumes(self, name: str, service: Table) -> list[Mount]:
        mounts = []
        for at, written in enumerate(service.items("volumes")):
            if isinstance(written, Table):
                kind = written.choice("type", ("bind", "volume", "tmpfs"))
                source, target = written.text("source"), written.text("target")
                is_read_only = bool(written.flag("read_only"))
                written.ignore("bind", "volume", "tmpfs")
            else:
                source, target, options = [*(written if ":" in written else f":{written}").split(":"), ""][:3]
                kind = "bind" if source.startswith((".", "/", "~")) else "volume"
                is_read_only = "ro" in options.split(",")
            if not target.startswith("/"):
                raise service.error(
                    "volumes", f"{shorten(target, 60)!r}: write an absolute path in the container"
                )
            if kind == "tmpfs":
                mounts.append(Mount(target))
            elif kind != "bind":
                mounts.append(Mount(target, source or f"{name}/{at}", is_read_only=is_read_only))
            elif source != _LOGS:
                path = self._path(service, "volumes", source).relative_to(self._folder)
                mounts.append(Mount(target, ".", self._folder, str(path), is_read_only))
            elif name != MAIN:
                problem = "infrabench does not share /logs with a sidecar; list its files under `artifacts`"
                raise service.error("volumes", problem)
        return mounts

    def _healthcheck(self, table: Table) -> Healthcheck | None:
        if not table:
            return None
        table.ignore("start_interval")
        written = table.get("test")
        if isinstance(written, dict):
            raise table.error("test", "write a command, or a list that starts with CMD")
        is_list = written is None or isinstance(written, list)
        test = list(map(_text, written or [])) if is_list else ["CMD-SHELL", _text(written)]
        timeout_s, tries = self._duration(table, "timeout", 30), table.number("retries", 3, 10_000, zero=True)
        seconds = self._duration(table, "start_period", 0) + (tries + 1) * self._duration(
            table, "interval", 30
        )
        if not (table.flag("disable") or test):
            return None
        return Healthcheck(() if table.flag("disable") else argv_of(test), timeout_s, seconds)

    def _duration(self, table: Table, key: str, default: float) -> float:
        if not (text := table.text(key)):
            return default
        if _DURATION.sub("", text):
            raise table.error(key, f"found {shorten(text, 40)!r}; write a time, such as 30s or 1m30s")
        return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))

    def _dependencies(self, service: Table) -> dict[str, str]:
        if isinstance(written := service.get("depends_on"), dict):
            table, found = service.table("depends_on"), {}
            for name in map(str.lower, written):
                (entry := table.table(name)).ignore("restart", "required")
                found[name] = entry.text("condition")
        else:
            found = dict.fromkeys(map(str.lower, service.texts("depends_on")), "")
        for name, condition in found.items():
            if name not in self._tables:
                raise service.error("depends_on", f"no service {name[:60]!r}; {suggest(name, self._tables)}")
            if condition not in (conditions := ("", "service_started", HEALTHY, COMPLETED)):
                raise service.error("depends_on", f"{condition[:60]!r}: {suggest(condition, conditions[1:])}")
        return found

    def _host_names(self, name: str, table: Table) -> tuple[str, ...]:
        names = [name, self._host_name(table, "hostname"), self._host_name(table, "container_name")]
        if isinstance(networks := table.get("networks"), dict):
            for network in networks:
                names += table.table("networks").table(network.lower()).texts("aliases")
        if not all(_NAME.fullmatch(name) for name in names if name):
            raise table.error("networks", "an alias is not a host name; correct it")
        return tuple(dict.fromkeys(filter(None, names)))

    def _host_name(self, table: Table, key: str) -> str:
        if (name := table.text(key)) and not _NAME.fullmatch(name):
            raise table.error(key, f"{shorten(name, 60)!r} is not a host name; correct it")
        return name

    def _refuse_the_rest(self) -> None:
        joined = [
            set(own) if isinstance(own := table.get("networks"), dict) else set(table.texts("networks"))
            for table in self._tables.values()
        ]
        if not set.intersection(*(networks or {"default"} for networks in joined)):
            raise self._top.error(
                "networks", "infrabench does not support services on separate networks; leave this task out"
            )
        self._top.ignore("version", "name", "networks", "volumes")
        for table, key, value in self._top.unused():
            if value and not key.startswith("x-"):
                meant = table.closest_key(key)
                remedy = f"did you mean {meant!r}?" if meant else "remove it, or leave this task out"
                raise table.error(key, f"infrabench does not support Compose's {key[:60]!r}; {remedy}")


def _with_volume_users(services: dict[str, Container]) -> dict[str, Container]:
    def known(mount: Mount) -> Mount:
        if mount.folder or not mount.volume:
            return mount
        every = ((name, other) for name, own in services.items() for other in own.settings.mounts)
        return replace(mount, users=tuple((name, m.target) for name, m in every if m.volume == mount.volume))

    return {
        name: replace(own, settings=replace(own.settings, mounts=tuple(map(known, own.settings.mounts))))
        for name, own in services.items()
    }


def argv_of(test: list[str]) -> tuple[str, ...]:
    """The command of a healthcheck's `test`, which starts with CMD, CMD-SHELL or NONE."""
    return ("/bin/sh", "-c", *test[1:2]) if test[:1] == ["CMD-SHELL"] else tuple(test[1:])
