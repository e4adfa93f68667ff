"""Chooses the images and software of a package's nodes, and lists each difference from the package."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.scenario.folder import find
from infrabench.scenario.layout import TaskImage
from infrabench.scenario.model import Node, Stack
from infrabench.scenario.options import PackageOptions
from infrabench.scenario.stack import bundled_stack, churn_of, declared_state
from infrabench.tasks.package import compose, dockerfile
from infrabench.tasks.package.builds import Builds
from infrabench.tasks.package.model import BASE, MAIN, Container
from infrabench.tasks.package.toml import Table


class Substitution:
    def __init__(
        self,
        folder: Path,
        environment: Table,
        kind: str,
        package_options: PackageOptions,
        nodes: Sequence[Node],
        builds: Builds,
    ) -> None:
        self.made = builds.substitutions
        self.cloud_image: Path | None = None
        self.setup: Path | None = None
        self.workdir_files: Path | None = None
        self.stack = Stack((), {}, (), ())
        self._folder = folder
        self._environment = environment
        self._package_options = package_options
        self._builds = builds
        self._prebuilt, base = environment.text("docker_image"), environment.text("base_image")
        hypervisor = environment.text("vm_backend").lower()
        if kind != "docker":
            if self._prebuilt:
                raise environment.error("docker_image", f"a {kind} task has no container; remove it")
            self._system(base)
            self._software([node.name for node in nodes])
            if hypervisor not in ("", "libvirt"):
                self.made.append(f"vm_backend {hypervisor[:40]}: this lab's own backend")
        self.nodes = tuple(map(self.capped, nodes))
        self.churn = churn_of(self.stack)

    def services(self, settings: TaskImage) -> dict[str, Container]:
        """The containers of a `docker` task. `settings` are what task.toml says of the agent's container."""
        if len(self._prebuilt.split()) > 1:
            raise self._environment.error("docker_image", "write one image's name")
        path = compose.file_in(find(self._folder, "environment"))
        composed = path and compose.ComposeFile(path, settings.variables, self._builds)
        file = find(self._folder, "environment/Dockerfile")
        prebuilt = self._prebuilt or (composed.main_image if composed and not file else "")
        if composed and composed.builds_main and not self._prebuilt:
            build = composed.build(MAIN)
        elif file or prebuilt:
            build = self._builds.choose(prebuilt, file)
        else:
            raise InputError(
                f"{self._folder}/environment/Dockerfile: no such file; add it, or a docker_image"
            )
        if not (file or composed):
            self.workdir_files = find(self._folder, "environment")
        main = Container(self.nodes[0], build, settings)
        return composed.services(main) if composed else {MAIN: main}

    def _system(self, base: str) -> None:
        """Choose the VMs' image. A VM image is never downloaded by its name."""
        spellings = (base, base.replace("-", ":", 1))
        to = next(
            filter(None, (dockerfile.replacement(name, self._package_options.images) for name in spellings)),
            BASE,
        )
        if to != BASE:
            self.cloud_image = Path(to)
            if not self.cloud_image.is_file():
                raise InputError(f"--image: {to}: no such file; a VM's {base} takes a qcow2 file, or {BASE}")
        if base:
            self._builds.images += spellings
            self.made.append(f"image {base[:100]}: {to}")

    def _software(self, nodes: Sequence[str]) -> None:
        if not self._package_options.stack:
            self.setup = find(self._folder, "environment/setup.sh")
            return
        self.stack = bundled_stack(self._package_options.stack, nodes)
        software = "".join(f" ({s['software']})" for s in declared_state(self.stack) if "software" in s)
        self.made.append(f"setup.sh: stack {self.stack.roles[0].name}{software}")

    def capped(self, node: Node) -> Node:
        cap = self._package_options.max_memory_mb
        if not cap or node.memory_mb <= cap:
            return node
        if (line := f"memory of {node.name}, {node.memory_mb} MB: {cap} MB") not in self.made:
            self.made.append(line)
        return replace(node, memory_mb=cap)
