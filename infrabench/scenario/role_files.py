"""Which files of a stack can change a node, and which only tell the grader about it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest, files_under
from infrabench.scenario.folder import find, scenario_file
from infrabench.scenario.model import Scenario, Stack

# What a role holds for people, for its own tests, for real hosts and for the grader.
_NOT_RUN = (
    *(".*", "*.md", "*.rst", "README*", "LICEN[CS]E*", "COPYING*", "CHANGE*", "docs", "molecule", "tests"),
    *("client.py", "meta/state.yml", "meta/.galaxy_install_info", "tasks/reset.yml"),
)
_BACKUPS = ("*~", ".*.sw?", "#*#", ".#*", "*.bak", "*.orig", "*.rej")
_AFTER_INSTALL = ("tasks/configure.yml", "tasks/load.yml", "files/*", "templates/*")
_COMPUTES_A_NAME = re.compile(
    r"\b(src|script|cmd)['\"]?[:=]\s*(['\"]?\.?/?['\"]?(\s|$)|\.\.|(?!['\"]?(/|\w+://))[^\n]*{{)|role_path"
    r"|\b(lookup|query|q)\((?!\W(ansible\.builtin\.)?env\W)|with_(file|first_found|template)"
    r"|{%-?\s*(include|import|from|extends)\b"
)
# With one of these, a role can read a file whose name is written nowhere.
_READS_ANY_FILE = re.compile(r"fileglob|filetree|include_vars:\s+dir:|role_path(?!\s*}}/\w)")
# A collection's manifest, tests and change log are full of file names, and no play reads them.
_COLLECTION_WITHOUT_TASKS = re.compile(r"/ansible_collections/[^/]+/[^/]+/(?!roles/|playbooks/)")
_PROSE = re.compile(r"(?m)^\s*(#|- name:).*")
_ANSIBLE_SUFFIXES = (".yml", ".yaml", ".j2", ".json")
_LARGEST_SEARCHED = 1 << 20


def digest_of(stack: Stack, install_only: bool = False) -> str:
    """A hash of what the stack's sources can do to a node, or to the image."""
    unused = (*_NOT_RUN, *(_AFTER_INSTALL if install_only else ()))
    parts = {source: _parts(source, unused) for source in stack.sources}
    used = {source: by_name.pop("", []) for source, by_name in parts.items()}
    texts = {source: "\n".join(map(_text, files)) for source, files in used.items()}

    def wanted() -> Iterator[tuple[Path, str]]:
        """A task may still copy or include any of the other parts. It then names it, or computes a name."""
        text = "\n".join([str(stack.vars), *texts.values()])
        computes_names = _COMPUTES_A_NAME.search(text)
        for source, by_name in parts.items():
            reads_any = _READS_ANY_FILE.search(texts[source])
            for name in by_name:
                if name.startswith(("files/", "templates/")) and not _is_a_backup(name):
                    is_wanted = computes_names or name.partition("/")[2] in text
                else:
                    is_wanted = _is_named(name, text)
                if is_wanted or (reads_any and name != "meta/state.yml"):
                    yield source, name

    while found := list(wanted()):
        for source, name in found:
            used[source] += (files := parts[source].pop(name))
            texts[source] += "".join(f"\n{_text(file)}" for file in files)
    return digest(
        sorted(
            (source.name, str(file.relative_to(source)), bool(file.stat().st_mode & 0o100), digest(file))
            for source, files in used.items()
            for file in files
        )
    )


def without_own_scripts(scenario: Scenario) -> Stack:
    """Ordinary Ansible may use any file of the folder. A fault's script counts only if Ansible names it."""
    stack, written = scenario.stack, scenario_file(scenario.folder)
    loose = [s for s in stack.after_install if s.suffix not in _ANSIBLE_SUFFIXES and s.is_file()]
    if not (loose and written):
        return stack
    ours, theirs = _text(written), str(stack.vars)
    theirs += "\n".join(_text(file) for source in stack.sources for file in files_under(source))
    scripts = {file for file in loose if _is_named(file.name, ours) and file.name not in theirs}
    return replace(stack, sources=tuple(source for source in stack.sources if source not in scripts))


def install_steps(stack: Stack) -> dict[str, str]:
    """A hash of each role's tasks/install.yml."""
    return {
        role.name: digest(role.folder / "tasks/install.yml") for role in stack.roles if role.has("install")
    }


def leaves_churn_open(stack: Stack) -> bool:
    """Whether it has a playbook, or a role without meta/state.yml. Such a bundled role has no churn."""
    roles = [*(role.folder for role in stack.roles), *(s for s in stack.sources if (s / "tasks").is_dir())]
    own = (r for r in roles if not (r.is_relative_to(paths.PLAYBOOKS) or r.is_relative_to(paths.SCENARIOS)))
    return bool(stack.project.playbook) or not all(find(role, "meta/state.yml") for role in own)


def _parts(source: Path, unused: Collection[str]) -> dict[str, list[Path]]:
    """The source's files, by the name of the part that Ansible does not read by itself. The rest is ""."""
    is_a_role = (source / "tasks").is_dir() or (source / "meta").is_dir()
    parts: dict[str, list[Path]] = {}
    for file in files_under(source):
        name = _part_of(file.relative_to(source), unused) if is_a_role else ""
        parts.setdefault(name, []).append(file)
    return parts


def _part_of(file: Path, unused: Collection[str]) -> str:
    top, second = file.parts[0], "/".join(file.parts[:2])
    if any(fnmatchcase(top, pattern) for pattern in unused):
        return top
    if _is_a_backup(second):
        return second
    return second if second in unused or f"{top}/*" in unused else ""


def _is_a_backup(name: str) -> bool:
    """A task may copy all of `files`, or a folder further down, with the backups in it."""
    return not name.startswith("files/") and any(fnmatchcase(Path(name).name, one) for one in _BACKUPS)


def _is_named(part: str, text: str) -> bool:
    name = Path(part).name
    if re.search(rf"tasks_from\W+{re.escape(Path(part).stem)}\b", text):
        return True
    # In a longer path, such as a URL or /usr/share/docs, the name is not this role's file.
    before = r"(?:(?<![\w./-])|(?<=}}/)|(?<=\./)|(?<=tasks/)|(?<=meta/))"
    return name in text and bool(re.search(rf"{before}{re.escape(name)}(?![\w.-])", text))


def _text(file: Path) -> str:
    is_read = file.suffix in _ANSIBLE_SUFFIXES or not {"templates", "group_vars", "host_vars"}.isdisjoint(
        file.parts
    )
    if not is_read or _COLLECTION_WITHOUT_TASKS.search(str(file)) or file.stat().st_size > _LARGEST_SEARCHED:
        return ""
    return _PROSE.sub("", file.read_text("utf-8", "replace"))
