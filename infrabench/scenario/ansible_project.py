"""The files of a team's Ansible project in a scenario's folder: playbook, variables and requirements."""

import configparser
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from infrabench.core.files import files_under
from infrabench.scenario.document import Document, read_document, read_text
from infrabench.scenario.folder import find, named_file, own_files
from infrabench.scenario.model import AnsibleProject

VARIABLE_FOLDERS = ("group_vars", "host_vars")

_REQUIREMENTS = [
    f"{at}requirements.{end}" for at in ("", "roles/", "collections/") for end in ("yml", "yaml")
]
# These parts of a scenario's folder are not Ansible's, unless a task names them.
_NOT_ANSIBLE = re.compile(r"solution|controls|problems|faults|runbooks|\..*|.*\.md|.*~", re.IGNORECASE)


def parse_project(document: Document) -> AnsibleProject:
    """Look in the playbook's folder, and in each folder above it up to the scenario's."""
    top = document.path.parent.resolve()
    playbook = None
    if name := document.data["stack"].get("playbook"):
        playbook = named_file(document, ("stack", "playbook"), name).resolve()
    homes = [folder for folder in playbook.parents if folder.is_relative_to(top)] if playbook else []
    homes = homes or [top]
    roles = [found for home in homes for found in _searched(home, top, "roles")]
    roles += [inherited.resolve() for base in document.bases if (inherited := find(base, "roles"))]
    return AnsibleProject(
        playbook,
        roles_path=_once(roles),
        collections_path=_once(found for home in homes for found in _searched(home, top, "collections")),
        requirements=_once(home / n for home in homes for n in _REQUIREMENTS if (home / n).is_file()),
        variables=_once(home for home in homes if any((home / name).is_dir() for name in VARIABLE_FOLDERS)),
    )


def _once(found: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(found))


def _searched(home: Path, top: Path, kind: str) -> Iterator[Path]:
    """The usual folder of roles or collections, and those inside the scenario that ansible.cfg adds."""
    folders = [find(home, kind)]
    if (file := home / "ansible.cfg").is_file():
        settings = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=[";"])
        try:
            settings.read_string(read_text(file))
        except configparser.Error as error:
            place = Document(file, None, {(): getattr(error, "lineno", 1)})
            raise place.error((), "not a valid INI file; correct it, or remove it") from None
        listed = settings.get("defaults", f"{kind}_path", fallback="")
        folders += [home / entry.strip() for entry in listed.split(":") if entry.strip()]
    yield from (f.resolve() for f in folders if f and f.is_dir() and f.resolve().is_relative_to(top))


def required_roles(project: AnsibleProject) -> set[str]:
    """The names under which ansible-galaxy will install the roles of requirements.yml."""
    names, files = set(), list(project.requirements)
    for document in map(read_document, files):  # grows as files include others
        data = document.data or []
        entries = data.get("roles") or [] if isinstance(data, dict) else data
        if not isinstance(entries, list) or not all(isinstance(entry, str | dict) for entry in entries):
            raise document.error(("roles",), "write a list under `roles`, and a list under `collections`")
        for entry in entries:
            if not (isinstance(entry, dict) and "include" in entry):
                names.add(_installed_name(entry))
            elif (included := (document.path.parent / str(entry["include"])).resolve()) not in files:
                files.append(included)
    return names


def _installed_name(entry: str | dict[str, object]) -> str:
    if isinstance(entry, dict):
        entry = str(entry.get("name") or entry.get("role") or entry.get("src"))
    source, *rest = entry.split(",")  # the short form is SOURCE,VERSION,NAME
    return rest[1].strip() if rest[1:] else re.sub(r"\.git$|\.tar\.gz$", "", source.rpartition("/")[2])


def ordinary_sources(document: Document, project: AnsibleProject) -> list[Path]:
    """What ordinary Ansible may use. It can compute any name, so only our own files are left out."""
    roles = [role for folder in project.roles_path for role in folder.iterdir() if role.is_dir()]
    top, data = document.path.parent.resolve(), document.data
    tests = [check["test"] for key in ("checks", "symptoms") for check in data.get(key, ())]
    ours = {data["workload"]["client"], *(test.partition("::")[0] for test in tests)}
    files = [file.relative_to(top).parts for file in own_files(top)]
    ours |= {parts[0] for parts in files if parts[-1] == "result.json"}  # the folder of `run --out`
    names = {parts[0] for parts in files} - {document.path.name}
    ours = {name for name in names if name in ours or _NOT_ANSIBLE.fullmatch(name)}
    theirs = {top / name for name in names - ours} | set(filter(None, [project.playbook]))
    own = (file for source in theirs - set(project.collections_path) for file in files_under(source))
    tasks = [file.read_bytes() for file in own if file.suffix in (".yml", ".yaml")]
    text = b"\n".join([*tasks, str(data["stack"]).encode(errors="replace")])
    named = {n for n in ours if re.search(rb"(?<![\w.-])%s(?![\w.-])" % re.escape(os.fsencode(n)), text)}
    return [*roles, *(theirs - set(project.roles_path)), *(top / name for name in named)]
