"""The roles and collections of a stack's requirements.yml. They are downloaded once, and then kept."""

import os
import pwd
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from infrabench.core import paths
from infrabench.core.errors import HostError
from infrabench.core.files import digest
from infrabench.lab import ansible_output, host
from infrabench.results.events import Note
from infrabench.scenario.document import read_document, read_yaml_text
from infrabench.scenario.model import AnsibleProject

_DIGEST = "digest"
_LONGEST_S = 1800


def folder(project: AnsibleProject) -> Path:
    """Where the downloads are kept. `scenario validate` needs no root, so other users have their own."""
    user = os.geteuid()
    home = Path(pwd.getpwuid(user).pw_dir, ".cache/infrabench") if user else paths.home()
    local = [path for file in project.requirements for path in _local_sources(file)]
    return home / "galaxy" / digest(*project.requirements, *local)[:24]


def _local_sources(requirements: Path) -> list[Path]:
    """The archives, folders and files beside it that the file names. Their content is part of the key."""
    words = re.findall(r"(?<!\S)[\"']?((?:\./)?\w[\w./-]{0,200})[\"',}]*(?!\S)", read_yaml_text(requirements))
    return [path for word in words if ".." not in word and (path := requirements.parent / word).exists()]


def search_path(project: AnsibleProject, kind: str) -> list[Path]:
    """The folder of downloaded "roles" or "collections", if there are requirements."""
    return [folder(project) / kind] if project.requirements else []


def install(project: AnsibleProject, note: Note) -> str:
    """Download what is missing, and return a hash of all downloads. It must run outside a lab's network."""
    if not project.requirements:
        return ""
    target = folder(project)
    if not target.is_dir():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise HostError(f"{target.parent}: {error.strerror}; run the command with sudo") from None
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            product = Path(scratch, "product")
            product.mkdir()
            for file in (file for file in project.requirements if read_document(file).data):
                note(f"installing {file} with ansible-galaxy (once)")
                _download(file, product)
            for record in product.glob("roles/*/meta/.galaxy_install_info"):
                record.unlink()  # it holds the time of the download
            (product / _DIGEST).write_text(digest(product))
            with suppress(OSError):  # another command was faster
                product.rename(target)
    return (target / _DIGEST).read_text()


def _download(requirements: Path, product: Path) -> None:
    """The user's own Ansible settings apply, since they may name a private Galaxy server."""
    variables = {
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_ROLES_PATH": str(product / "roles"),
        "ANSIBLE_COLLECTIONS_PATH": str(product / "collections"),
        "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "0",
        "ANSIBLE_LOCAL_TEMP": str(product.parent / "tmp"),
        "GIT_TERMINAL_PROMPT": "0",
    }
    command = [sys.executable, "-P", "-m", "ansible", "galaxy", "install", "--role-file", str(requirements)]
    done = host.attempt(
        command, env=host.environment() | variables, cwd=requirements.parent, seconds=_LONGEST_S
    )
    if done.status:
        said = (done.stdout + done.stderr).decode(errors="replace")
        # For a role, the cause is in a warning, and the error only says that something failed.
        causes = [line for line in said.splitlines() if "was NOT installed" in line]
        reason = ansible_output.failure_in(causes[0] if causes else said)
        raise HostError(
            f"{requirements}: ansible-galaxy failed: {reason}\n"
            "Correct the entry, or put the role in roles/ or the collection in collections/"
        )
