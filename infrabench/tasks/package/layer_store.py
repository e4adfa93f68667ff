"""The podman store in which tasks' images are built. It is in the cache, so builds share its layers.

podman runs rootless here, as the root of the nodes' id range. With `--userns-uid-map` it would copy and chown
the whole image for each step.
"""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from infrabench.backends.container import podman
from infrabench.backends.container.bare import Configuration
from infrabench.core.errors import HostError
from infrabench.core.files import digest, try_lock, write_json
from infrabench.core.text import last_lines
from infrabench.core.wait import wait_until
from infrabench.lab import cache, debian, host
from infrabench.lab.egress import settings
from infrabench.lab.egress.rules import Rules, upstream_for
from infrabench.lab.journal import remove_tree
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note
from infrabench.tasks.package import dockerfile, files, heredocs
from infrabench.tasks.package.model import BASE, Build

_TAG = "localhost/task"
# RUN steps find our files here.
_MOUNTED = "/run/build"
_LONGEST_WAIT_S = 4 * 3600


@contextmanager
def opened(lab: Lab, seconds: float, note: Note) -> Iterator["LayerStore"]:
    """Builds take turns. Two that ran together would both build the steps that they share."""
    key = digest(host.run([*podman.PODMAN, "--version"]), debian.ID_BASE, Path(__file__))
    entry = cache.obtain("layers", key, LabRecord("layer store"), lambda *_: None, note, "tasks' build steps")
    with (entry / "lock").open("ab") as lock:
        if not try_lock(lock):
            note("waiting for another task's build")
            wait_until(
                lambda: try_lock(lock), _LONGEST_WAIT_S, "another task is still being built", every=0.2
            )
        with _user_namespace(lab) as namespace:
            yield LayerStore(lab, entry, namespace, seconds)


@contextmanager
def _user_namespace(lab: Lab) -> Iterator[str]:
    """Yield the path of a new user namespace that has the nodes' id range."""
    argv = ["unshare", "--user", "sh", "-c", "echo; read -r _"]
    with subprocess.Popen(
        argv, env=lab.environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout
        if not holder.stdout.readline():
            raise HostError("cannot create a user namespace for the build; run `infrabench doctor`")
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 {debian.ID_BASE} {debian.ID_COUNT}\n")
        yield f"/proc/{holder.pid}/ns/user"


class LayerStore:
    def __init__(self, lab: Lab, entry: Path, namespace: str, seconds: float) -> None:
        self._lab = lab
        self._seconds = seconds
        # The path goes into overlay options, so it must be short and plain. The mapped root must reach it.
        self._top = top = lab.runtime / "store"
        lab.journal.record("mount", top)
        for source, point in (
            (lab.folder / "store", top),
            *((entry / n, top / n) for n in ("built", "pulled")),
        ):
            for folder in (source, point):
                folder.mkdir(mode=0o700, exist_ok=True)
            os.chown(source, debian.ID_BASE, debian.ID_BASE)
            lab.run(["mount", "--bind", "--make-private", source, point])
            remove_tree(point / "libpod")  # it holds only the paths of the last build's lab
        variables = dict.fromkeys(
            ("HOME", "TMPDIR", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), top
        )
        # `podman unshare` sets the same: they say that podman's user namespace is there already.
        ids = {f"_CONTAINERS_ROOTLESS_{kind}": debian.ID_BASE for kind in ("UID", "GID")}
        self._rootless = [
            *("nsenter", f"--user={namespace}", "--", "env", "_CONTAINERS_USERNS_CONFIGURED=done"),
            *(f"{name}={value}" for name, value in (*variables.items(), *ids.items())),
            # In these namespaces, a command's mounts and processes end when it ends, even if it is killed.
            *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
            *("sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && "$@"', "sh"),
        ]
        if left_over := self._podman("ps", "--all", "--external", "--quiet").split():
            self._podman("rm", "--force", *left_over)

    def add_tree(self, image: Path, name: str) -> None:
        if not self._has(version := f"{name}:{image.name}"):
            archive = self._top / "base.tar"
            self._run(
                [*self._rootless, "tar", "--create", "--numeric-owner", "-f", archive, "."], image / "root"
            )
            self._podman("import", archive, version)
        self._podman("tag", version, name)

    def add_image(self, image_id: str, name: str, source: Sequence[str] = podman.PODMAN) -> None:
        """`source` is the podman that has the image. The default uses the user's own store."""
        if not self._has(image_id):
            archive = self._top / f"{image_id}.tar"
            self._run([*source, "save", f"--output={archive}", image_id])
            os.chown(archive, debian.ID_BASE, debian.ID_BASE)
            self._podman("load", f"--input={archive}")
        self._podman("tag", image_id, name)

    def pull(self, image: str) -> None:
        """The real root pulls it, because only root can read its logins for the registries."""
        source = ["env", f"TMPDIR={self._top}", *self._podman_in("pulled")]
        try:
            image_id = self._run([*source, "pull", "--quiet", "--", image]).split()[-1]
        except HostError as error:
            short = dockerfile.short_name(image)
            raise HostError(
                f"cannot fetch {short}; substitute it, as in --image {short}={BASE}. {error}"
            ) from None
        self.add_image(image_id, image, source)

    def build(self, build: Build) -> None:
        context, mounted = self._top / "context", self._top / "mounted"
        if build.context:
            files.copy_context(build, context)
        context.mkdir(exist_ok=True)
        rewritten = heredocs.rewrite(build.dockerfile, self._variables)
        # `--env` does not reach RUN steps. An ARG does, and the image does not keep it.
        trust = settings.trust_variables(_MOUNTED)
        (self._top / "Dockerfile").write_text(dockerfile.with_arguments(rewritten.dockerfile, trust))
        _write(mounted, {name: (text, 0o644) for name, text in settings.trust_files(_MOUNTED).items()})
        _write(mounted / "documents", rewritten.files)
        for made in (context, mounted, self._top / "Dockerfile"):
            debian.shift_owners(made)
        options = [
            *("--network=host", "--http-proxy=false", "--pull-never", "--format=docker"),
            *("--layers", "--force-rm", *podman.limits()),
            f"--volume={mounted}:{_MOUNTED}:ro",
            f"--build-context={heredocs.CONTEXT}={mounted / 'documents'}",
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
                raise HostError(f"{build.source} does not build: {error}") from None

    def export(self, product: Path) -> None:
        image = self._inspect(_TAG)
        configuration = Configuration(
            user=image["Config"].get("User") or "0",
            workdir=image["Config"].get("WorkingDir") or "/",
            variables=self._variables(_TAG),
            entrypoint=image["Config"].get("Entrypoint") or [],
            command=image["Config"].get("Cmd") or [],
            healthcheck=(image.get("Healthcheck") or {}).get("Test") or [],
        )
        write_json(product / "configuration.json", asdict(configuration))
        copy = 'tree=$("$@") && cp --archive --no-target-directory "$tree" "$0"'
        mount = [*self._podman_in("built"), "image", "mount", _TAG]
        self._run([*self._rootless, "sh", "-c", copy, self._top / "export", *mount])
        (self._lab.folder / "store/export").rename(product / "root")

    def _has(self, image: str) -> bool:
        try:
            self._podman("image", "exists", image)
        except HostError:
            return False
        return True

    def _inspect(self, image: str) -> Any:
        return json.loads(self._podman("image", "inspect", image))[0]

    def _variables(self, image: str) -> dict[str, str]:
        lines = [] if image == "scratch" else self._inspect(image)["Config"].get("Env") or []
        return {name: value for name, _, value in (line.partition("=") for line in lines)}

    def _podman_in(self, store: str) -> list[str]:
        places = {"root": store, "runroot": f"{store}-run", "tmpdir": f"{store}-tmp"}
        return [
            *podman.PODMAN,
            "--storage-driver=overlay",
            *(f"--{k}={self._top / v}" for k, v in places.items()),
        ]

    def _podman(self, *words: str | Path) -> str:
        return self._run([*self._rootless, *self._podman_in("built"), *words])

    def _run(self, argv: Sequence[str | Path], cwd: Path = Path("/")) -> str:
        """Ctrl-C may interrupt it. podman removes an incomplete layer when it next opens the store."""
        try:
            done = host.attempt(argv, env=self._lab.environment(), cwd=cwd, seconds=self._seconds)
        except HostError:
            raise HostError(f"podman took over {self._seconds:g} s; raise build_timeout_sec") from None
        if done.status:
            raise HostError(last_lines((done.stdout[-3000:] + done.stderr).decode(errors="replace"), 15))
        return done.stdout.decode(errors="replace")


def _write(folder: Path, contents: Mapping[str, tuple[str, int]]) -> None:
    """Any user of a RUN step can read the files, whatever the umask is."""
    folder.mkdir()
    folder.chmod(0o755)
    for name, (text, mode) in contents.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.parent.chmod(0o755)
        path.write_text(text)
        path.chmod(mode)
