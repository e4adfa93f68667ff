"""Chooses the images and software of a package's nodes, and lists each difference from the package."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from infrabench.core.errors import InputError
from infrabench.scenario.document import read_text
from infrabench.scenario.folder import find
from infrabench.scenario.model import Node, Stack
from infrabench.scenario.options import PackageOptions
from infrabench.scenario.stack import bundled_stack, churn_of, declared_state
from infrabench.tasks.package import dockerfile, files
from infrabench.tasks.package.model import BASE, Container
from infrabench.tasks.package.toml import Table

_COMPOSE = [f"{stem}.{suffix}" for stem in ("docker-compose", "compose") for suffix in ("yaml", "yml")]


class Substitution:
    def __init__(
        self,
        folder: Path,
        environment: Table,
        kind: str,
        package_options: PackageOptions,
        nodes: Sequence[Node],
        build_s: float,
    ) -> None:
        self.made: list[str] = []
        # The images that the package names. `--image` can replace only these.
        self.images: list[str] = []
        self.container: Container | None = None
        self.cloud_image: Path | None = None
        self.setup: Path | None = None
        self.stack = Stack((), {}, (), ())
        self._folder = folder
        self._package_options = package_options
        prebuilt, base = environment.text("docker_image"), environment.text("base_image")
        hypervisor = environment.text("vm_backend").lower()
        if kind == "docker":
            self.container = self._container(environment, prebuilt, build_s)
        elif prebuilt:
            raise environment.error("docker_image", f"a {kind} task has no container; remove it")
        else:
            self._system(base)
            self._software([node.name for node in nodes])
            if hypervisor not in ("", "libvirt"):
                self.made.append(f"vm_backend {hypervisor[:40]}: this lab's own backend")
        self.nodes = tuple(map(self._capped, nodes))
        self.churn = churn_of(self.stack)

    def _container(self, environment: Table, prebuilt: str, build_s: float) -> Container:
        images = self._package_options.images
        if compose := next(filter(None, (find(self._folder, f"environment/{n}") for n in _COMPOSE)), None):
            raise InputError(f"{compose}: infrabench does not support Compose; leave this task out")
        if len(prebuilt.split()) > 1:
            raise environment.error("docker_image", "write one image's name")
        file = find(self._folder, "environment/Dockerfile")
        if prebuilt and dockerfile.replacement(prebuilt, images):
            file = None
        if not (file or prebuilt):
            raise InputError(
                f"{self._folder}/environment/Dockerfile: no such file; add it, or a docker_image"
            )
        if file and prebuilt:
            self.made.append(f"image {prebuilt}: a build of the task's Dockerfile")
        text, bases = dockerfile.substitute(read_text(file) if file else f"FROM {prebuilt}\n", images)
        if not bases:
            raise InputError(f"{file}:1: it names no base image; begin it with FROM")
        self.images += filter(None, [prebuilt, *bases])
        self.made += [f"image {image}: {to}" for image, to in bases.items() if to]
        return Container(file.parent if file else None, text, build_s, bool(file and files.is_damaged(file)))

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
            self.images += spellings
            self.made.append(f"image {base[:100]}: {to}")

    def _software(self, nodes: Sequence[str]) -> None:
        if not self._package_options.stack:
            self.setup = find(self._folder, "environment/setup.sh")
            return
        self.stack = bundled_stack(self._package_options.stack, nodes)
        software = "".join(f" ({s['software']})" for s in declared_state(self.stack) if "software" in s)
        self.made.append(f"setup.sh: stack {self.stack.roles[0].name}{software}")

    def _capped(self, node: Node) -> Node:
        cap = self._package_options.max_memory_mb
        if not cap or node.memory_mb <= cap:
            return node
        self.made.append(f"memory of {node.name}, {node.memory_mb} MB: {cap} MB")
        return replace(node, memory_mb=cap)
