"""A VM's disk, made from a kernel and the same layers that a container would run."""

import shutil
from pathlib import Path

from infrabench.backends import images
from infrabench.backends.container import podman
from infrabench.backends.container.overlay import Overlay
from infrabench.core.files import digest
from infrabench.lab import cache, host
from infrabench.lab.lab import Lab, LabRecord
from infrabench.results.events import Note
from infrabench.scenario.model import Stack

# The files in an image's folder. A user's cloud image has only the disk, which has a boot loader.
DISK, KERNEL, INITRAMFS = "disk.qcow2", "kernel", "initramfs"
# The file is sparse.
ROOT_GB = 16

_KERNEL_S = 1800


def kernel_layer(note: Note) -> Path:
    return images.stack_image(images.internal_stack("vm_kernel", "vm_guest"), _KERNEL_S, note)


def from_roles(stack: Stack, seconds: float, note: Note) -> Path:
    image, kernel = images.stack_image(stack, seconds, note), kernel_layer(note)
    *stack_layers, base = images.layers(image)

    def build(lab: Lab, product: Path) -> None:
        host.require_space(3000, "building a VM's disk")
        note("building the VM disk (once)")
        tree, tools = Overlay(lab, "tree"), Overlay(lab, "tools")
        tree.mount([*stack_layers, kernel / "root", base])
        tools.mount([base])
        # mkfs runs in a container, where the files' owners have the ids that the VM will see.
        options = ["--network=none", f"--volume={tree.root}:/tree:ro"]
        name = podman.create(lab, "tools", tools.root, options, ["sleep", "infinity"])
        podman.call(lab, "start", name)
        mkfs = ["mkfs.ext4", "-q", "-E", "assume_storage_prezeroed=1", "-d", "/tree", "/disk", f"{ROOT_GB}G"]
        podman.call(lab, "exec", name, *mkfs, seconds=1800)
        podman.remove_container(name)
        lab.run(
            ["qemu-img", "convert", "-f", "raw", "-O", "qcow2", tools.root / "disk", product / DISK],
            seconds=900,
        )
        for file in (KERNEL, INITRAMFS):
            shutil.copyfile(kernel / "root/boot" / file, product / file)
        share(product)

    key, about = digest(image.name, kernel.name, ROOT_GB), ", ".join(role.name for role in stack.roles)
    return cache.obtain("disks", key, LabRecord("VM disk"), build, note, about, [image, kernel])


def share(folder: Path) -> None:
    """Let QEMU's user read a cache entry, whatever the umask is. Only root can still enter the cache."""
    folder.chmod(0o755)
    for file in folder.iterdir():
        if file.is_file():
            file.chmod(0o644)


def virtual_size(disk: Path) -> int:
    """Read the disk's size in bytes from its qcow2 header."""
    with disk.open("rb") as file:
        return int.from_bytes(file.read(32)[24:])
