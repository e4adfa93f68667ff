"""Copies a task's artifacts out of its containers, for the trial's logs and a separate verifier."""

import io
import posixpath
import tarfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from infrabench.core.errors import NodeError
from infrabench.lab.ssh import Shell
from infrabench.tasks.package import containers, files
from infrabench.tasks.package.containers import Containers
from infrabench.tasks.package.model import MAIN, Artifact, Step

# Harbor always collects this folder.
_USUAL = Artifact("/logs/artifacts")
_COPY_S = 300
_MOST_MEMBERS = 100_000
_MOST_SAVED, _MOST_SAVED_BYTES = 200, 8 << 20


@dataclass(frozen=True)
class Collected:
    artifact: Artifact
    # A tar archive that `checked` has made.
    archive: bytes = b""
    # Why it could not be copied.
    problem: str = ""


def collect(step: Step, running: Containers, log: Path, is_last: bool) -> list[Collected]:
    """As in Harbor, a command that fails or an artifact that is missing is for the verifier to judge."""
    wanted = dict.fromkeys(step.artifacts)
    if step.verifier_container and _USUAL not in (replace(one, exclude=()) for one in wanted):
        wanted = {_USUAL: None} | wanted
    notes: list[str] = []

    def of(services: Collection[str]) -> list[Collected]:
        for hook in (hook for hook in step.collect if hook.service in services):
            shell = "bash" if hook.service == MAIN else "/bin/sh"
            try:
                done = running.run(hook.service, [shell, "-c", hook.command], hook.seconds, hook.user)
                running.shells[hook.service].require(done, f"`{hook.command[:80]}`")
            except NodeError as error:
                notes.append(str(error))
        return [_fetch(running.shells[one.service], one) for one in wanted if one.service in services]

    found = of({MAIN})
    if sidecars := {one.service for one in step.artifacts + step.collect} - {MAIN}:
        # What the agent has left running must not change a sidecar's evidence.
        with running.main_paused() if is_last and step.verifier_container else nullcontext():
            found += of(sidecars)
    notes += [f"{one.artifact.source} was not copied: {one.problem}" for one in found if one.problem]
    if notes:
        with log.open("a", errors="replace") as file:
            file.writelines(f"{note}\n" for note in notes)
    return found


def clear(shell: Shell) -> None:
    """As in Harbor, a step does not find what the one before it has left in the usual folder."""
    shell.run(f"shopt -s dotglob; [[ -L {_USUAL.source} ]] || rm -rf {_USUAL.source}/*")


def deliver(shell: Shell, found: list[Collected], workdir: str) -> None:
    """Put each artifact at the path that it had. `workdir` is that of the agent's container."""
    for one in found:
        if one.archive:
            target = posixpath.join(workdir, one.artifact.source)
            done = containers.ask(shell, "unpack", _COPY_S, one.archive, target=target)
            shell.require(done, f"copying {target} to the verifier")


def save(found: list[Collected], folder: Path) -> None:
    count, size = 0, 0
    for one in found:
        for member, content in _members(one.archive) if one.archive else ():
            if content is not None and count < _MOST_SAVED and size + member.size <= _MOST_SAVED_BYTES:
                count, size = count + 1, size + member.size
                path = folder / one.artifact.service / one.artifact.source.lstrip("/") / member.name
                with suppress(OSError, ValueError):  # the node chose the name, which may be invalid
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)


def checked(packed: bytes) -> bytes:
    """Copy the members that stay inside the artifact. The agent was root where the archive was made.

    A link is kept only if it leads down from its own folder, or up through real folders. Raises `ValueError`.
    """
    result, size = io.BytesIO(), 0
    folders: set[str] = set()
    contents: dict[str, bytes] = {}
    seen: set[str] = set()
    with tarfile.open(fileobj=result, mode="w") as archive:
        for count, (member, content) in enumerate(_members(packed)):
            name, parent = member.name, posixpath.dirname(member.name) or "."
            if member.islnk():
                content = contents.get(posixpath.normpath(member.linkname))
            size += len(content or b"")
            if size > files.MOST_BYTES or count >= _MOST_MEMBERS:
                raise ValueError(f"it has over {files.MOST_BYTES >> 20} MB or {_MOST_MEMBERS} files")
            is_inside = name == "." or (
                parent in folders and posixpath.basename(name) != ".." and name[0] != "/"
            )
            if name in seen or not is_inside:
                continue
            copy = tarfile.TarInfo(name)
            copy.mode, copy.mtime = member.mode & 0o777, int(min(max(member.mtime, 0), 2**32))
            if member.isdir():
                copy.type = tarfile.DIRTYPE
                folders.add(name)
            elif content is not None:
                copy.size, contents[name] = len(content), content
            elif member.issym() and name != "." and _stays_inside(parent, member.linkname):
                copy.type, copy.linkname = tarfile.SYMTYPE, member.linkname
            else:
                continue
            seen.add(name)
            archive.addfile(copy, io.BytesIO(content or b""))
    return result.getvalue() if seen else b""


def _stays_inside(folder: str, link: str) -> bool:
    target = posixpath.normpath(posixpath.join(folder, link))
    return posixpath.normpath(link) == link.removeprefix("./") and target.split("/")[0] not in ("", "..")


def _fetch(shell: Shell, artifact: Artifact) -> Collected:
    try:
        done = containers.ask(shell, "pack", _COPY_S, source=artifact.source, exclude=artifact.exclude)
        shell.require(done, "packing it")
        return Collected(artifact, checked(done.stdout))
    except (NodeError, ValueError) as error:
        return Collected(artifact, problem=str(error))


def _members(packed: bytes) -> Iterator[tuple[tarfile.TarInfo, bytes | None]]:
    """Yield each member with a normal name, and a plain file's content."""
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r|*") as archive:
            for member in archive:
                if member.size > files.MOST_BYTES:
                    raise ValueError(f"it has over {files.MOST_BYTES >> 20} MB")
                member.name = posixpath.normpath(member.name)
                content = archive.extractfile(member) if member.isreg() else None
                yield member, content.read() if content else None
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise ValueError(f"its archive is damaged: {error}") from None
