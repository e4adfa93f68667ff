"""Builds a `docker` task's image in a temporary podman store, and caches it as a folder tree."""

import json
import os
import tarfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from infrabench.backends.container import podman
from infrabench.backends.container.bare import Configuration
from infrabench.core.errors import HostError
from infrabench.core.files import digest, files_under, write_json
from infrabench.core.text import last_lines
from infrabench.lab import cache, debian, host
from infrabench.lab.egress import settings
from infrabench.lab.egress.rules import Rules, upstream_for
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note
from infrabench.tasks.package import dockerfile, files
from infrabench.tasks.package.model import BASE, Container

_TAG = "localhost/task"
_AUTHORITIES = "/run/build-authorities.pem"
_SHELLS = ("bin/bash", "usr/bin/bash", "usr/local/bin/bash")


def obtain(container: Container, name: str, note: Note) -> Path:
    bases = dockerfile.bases_of(container.dockerfile)
    ours = debian.base_image(note) if dockerfile.OUR_IMAGE in bases else None
    # Images in the user's podman store. A registry would not have them.
    local = {base: found for base in bases if base != dockerfile.OUR_IMAGE and (found := _local_id(base))}

    def build(lab: Lab, product: Path) -> None:
        host.require_space(3000, "building a task's image")
        note("building the task's image (once)")
        store = _Store(lab, container.build_s)
        if dockerfile.has_stages(container.dockerfile):
            store.avoid_mapped_mounts()
        if ours:
            store.add_tree(ours / "root", dockerfile.OUR_IMAGE)
        for base, image_id in local.items():
            store.add_image(image_id, base)
        for base in set(bases) - {dockerfile.OUR_IMAGE, *local}:
            store.pull(base)
        store.build(container)
        store.export(product)

    programs = (
        [bool(file.stat().st_mode & 0o100) for file in files_under(container.context)]
        if container.context
        else []
    )
    key = digest(container.dockerfile, container.context, programs, ours and ours.name, local, Path(__file__))
    return cache.obtain("images", key, LabRecord("image"), build, note, name)


def _local_id(image: str) -> str:
    """Use the short name, because podman stores an image built as `mine` under localhost/mine."""
    short = image.removeprefix("docker.io/").removeprefix("library/")
    argv = [*podman.PODMAN, "image", "inspect", "--format={{.Id}}", "--", short]
    return host.run(argv, check=False, interruptible=False).strip()


class _Store:
    """A podman store that is removed with the lab. Even a killed build leaves the user's store clean."""

    def __init__(self, lab: Lab, seconds: float) -> None:
        self._lab = lab
        self._seconds = seconds
        # The path goes into overlay options, so it must be short and plain. The mapped root must reach it.
        self._top = lab.runtime / "store"
        for folder in (self._top, lab.folder / "store"):
            folder.mkdir()
            os.chown(folder, 0, debian.ID_BASE)
            folder.chmod(0o710)
        lab.journal.record("mount", self._top)
        lab.run(["mount", "--bind", "--make-private", lab.folder / "store", self._top])
        lab.journal.record("cgroup", lab.name)

    def avoid_mapped_mounts(self) -> None:
        """podman 4.3 shifts a stage's owners twice if it uses id-mapped mounts. Avoiding them is slower."""
        (self._top / "runroot/overlay").mkdir(parents=True)
        (self._top / "runroot/overlay/idmapped-lower-dir-false").touch()  # means: no kernel support

    def add_tree(self, root: Path, name: str) -> None:
        def unshifted(member: tarfile.TarInfo) -> tarfile.TarInfo:
            member.uid, member.gid = member.uid - debian.ID_BASE, member.gid - debian.ID_BASE
            member.mtime = int(member.mtime)
            return member

        with tarfile.open(self._top / "base.tar", "w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(root, ".", filter=unshifted)
        self._podman("import", self._top / "base.tar", name)

    def add_image(self, image_id: str, name: str) -> None:
        archive = self._top / f"{image_id}.tar"
        archive.unlink(missing_ok=True)
        podman.call(self._lab, "save", f"--output={archive}", image_id, seconds=self._seconds)
        self._podman("load", f"--input={archive}")
        self._podman("tag", image_id, name)

    def pull(self, image: str) -> None:
        try:
            self._podman("pull", "--", image)
        except HostError as error:
            short = image.removeprefix("docker.io/").removeprefix("library/")
            raise HostError(
                f"cannot fetch {short}; substitute it, as in --image {short}={BASE}. {error}"
            ) from None

    def build(self, container: Container) -> None:
        context = self._top / "context"
        if container.context:
            files.copy_context(container, context)
        context.mkdir(exist_ok=True)
        (self._top / "Dockerfile").write_text(container.dockerfile)
        (self._top / "authorities.pem").write_bytes(settings.authorities())
        (self._top / "authorities.pem").chmod(0o644)
        options = [
            *("--network=host", "--http-proxy=false", "--pull-never", "--format=docker", "--layers=false"),
            *(f"--userns-{kind}-map=0:{debian.ID_BASE}:{debian.ID_COUNT}" for kind in ("uid", "gid")),
            f"--hooks-dir={self._hooks()}",
            *(f"--cgroup-parent=/{self._lab.name}/build", *podman.limits()),
            f"--volume={self._top / 'authorities.pem'}:{_AUTHORITIES}:ro",
            *(f"--env={name}={value}" for name, value in settings.trusting(_AUTHORITIES).items()),
        ]
        with ExitStack() as stack:
            if upstream_for("http", ""):  # a third party's build must not see the proxy's credentials
                from infrabench.lab.egress.proxy import Proxy

                proxy = stack.enter_context(Proxy(("127.0.0.1", 0), lambda *_: None))
                proxy.apply(Rules.for_a_build(()))
                options += [
                    f"--build-arg={k}={v}" for k, v in settings.pointing_at(*proxy.address, ()).items()
                ]
            try:
                self._podman(
                    "build", f"--file={self._top / 'Dockerfile'}", f"--tag={_TAG}", *options, context
                )
            except HostError as error:
                raise HostError(f"the task's Dockerfile does not build: {error}") from None

    def _hooks(self) -> Path:
        """Add a hook that chowns `/`. podman does not map its owner, so `RUN mkdir /tests` would fail."""
        script = f'chown {debian.ID_BASE}:{debian.ID_BASE} "$0"/root/overlay/*/merged'
        hook = {"path": "/bin/sh", "args": ["sh", "-c", script, str(self._top)]}
        folder = self._top / "hooks"
        folder.mkdir()
        write_json(
            folder / "own-the-root.json",
            {"version": "1.0.0", "hook": hook, "when": {"always": True}, "stages": ["prestart"]},
        )
        return folder

    def export(self, product: Path) -> None:
        image = json.loads(self._podman("image", "inspect", _TAG))[0]["Config"]
        variables = {name: value for name, _, value in (line.partition("=") for line in image.get("Env", ()))}
        kept = {name: value for name, value in variables.items() if value != _AUTHORITIES}
        configuration = Configuration(
            image.get("User") or "0", image.get("WorkingDir") or "/", kept, image.get("Entrypoint") or []
        )
        write_json(product / "configuration.json", asdict(configuration))
        tree, root = self._podman("image", "mount", _TAG).strip(), product / "root"
        self._lab.run(["cp", "--archive", "--no-target-directory", tree, root], seconds=self._seconds)
        debian.shift_owners(root)
        if not any(os.path.lexists(root / shell) for shell in _SHELLS):
            raise HostError("the task's image has no bash, which its scripts are run with; install it")

    def _podman(self, *words: str | Path) -> str:
        places = [f"--{name}={self._top / name}" for name in ("root", "runroot", "tmpdir")]
        # Ctrl-C may interrupt this command. That is safe, because the store is temporary.
        argv = ["env", f"TMPDIR={self._top}", *podman.PODMAN, *places, *words]
        try:
            done = host.attempt(argv, env=self._lab.environment(), seconds=self._seconds)
        except HostError:
            raise HostError(f"podman took over {self._seconds:g} s; raise build_timeout_sec") from None
        if done.status:
            raise HostError(last_lines((done.stdout[-3000:] + done.stderr).decode(errors="replace"), 15))
        return done.stdout.decode(errors="replace")
