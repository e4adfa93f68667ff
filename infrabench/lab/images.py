"""A stack's image: what its `install` step adds to the base image."""

import json
import shlex
import ssl
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest, files_under, write_json
from infrabench.lab import ansible, cache, debian, host, identity, openssh
from infrabench.lab.container import podman
from infrabench.lab.container.overlay import Overlay
from infrabench.lab.journal import PODMAN, remove_container
from infrabench.lab.lab import Lab, Record
from infrabench.lab.site import Host
from infrabench.results.events import Note
from infrabench.scenario.model import Stack

# Editing these parts of a role cannot change what it installs.
_AFTER_INSTALL = {"tasks/configure.yml", "tasks/load.yml", "tasks/reset.yml", "meta/state.yml", "client.py"}


def stack_image(stack: Stack, seconds: float, note: Note) -> Path:
    base = debian.base_image(note)
    names = [role.name for role in stack.roles if role.has("install")]
    if not names:
        return base

    def build(lab: Lab, product: Path) -> None:
        host.require_space(1500, "building an image")
        note(f"building the image of {', '.join(names)} (once)")
        overlay = Overlay(lab, "image")
        overlay.mount(layers(base))
        _install(lab, overlay.root, stack, seconds, note)
        overlay.detach(product / "root")
        write_json(product / "image.json", {"base": base.name, "roles": names})

    inputs = [
        (f"{folder.name}/{file.relative_to(folder)}", digest(file))
        for folder in stack.sources
        for file in files_under(folder)
        if str(file.relative_to(folder)) not in _AFTER_INSTALL
    ]
    key = digest(base.name, names, sorted(inputs), stack.vars, *ansible.PLAYBOOK)
    return cache.obtain("images", key, Record("image"), build, note)


def layers(image: Path) -> list[Path]:
    """The image's trees, topmost first."""
    if not (image / "image.json").exists():
        return [image / "root"]
    base = json.loads((image / "image.json").read_text())["base"]
    return [image / "root", image.parent.parent / "base" / base / "root"]


def _install(lab: Lab, root: Path, stack: Stack, seconds: float, note: Note) -> None:
    """Run the roles in a container on the controller's network. It has no init, and no port open."""
    keys = lab.private / "keys"
    identity.make_keys(lab, keys, {"image": Host("image", {})})
    borrowed = identity.access_files(keys, "image") | debian.apt_files()
    borrowed["usr/sbin/policy-rc.d"] = ("#!/bin/sh\nexit 101\n", 0o755)  # packages start no service
    for name in ("etc/resolv.conf", "etc/hosts"):
        borrowed[name] = (Path("/", name).read_text() if Path("/", name).exists() else "", 0o644)
    identity.write_files(root, borrowed, debian.ID_BASE)

    # A mirror behind the site's own certificate authority must work for the build too.
    trusted = Path(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")
    volumes = [f"--volume={trusted}:/etc/ssl/certs/ca-certificates.crt:ro"] if trusted.exists() else []
    name = podman.create(
        lab, "image", root, ["--network=host", "--tmpfs=/run", *volumes], ["sleep", "infinity"]
    )
    podman.call(lab, "start", name)
    sshd = [*PODMAN, "exec", "--interactive", name, "sh", "-c", "mkdir -p /run/sshd; exec /usr/sbin/sshd -i"]
    options = openssh.options(str(keys / "controller"), str(keys / "known_hosts"))
    target = {"ansible_ssh_common_args": shlex.join([*options, f"-oProxyCommand={shlex.join(sshd)}"])}
    ansible.run_step(lab, {"all": {"hosts": {"image": target}}}, stack, "install", seconds, note)
    tidy = (paths.PLAYBOOKS / "image/tidy.sh").read_text()
    lab.run([*PODMAN, "exec", "--interactive", name, "sh"], stdin=tidy)
    remove_container(name)
    for relative in borrowed:
        identity.inside_root(root, relative).unlink(missing_ok=True)
