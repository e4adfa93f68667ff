"""A program that follows a playbook or roles, and prints each module, role and file that is missing.

`ansible-playbook --syntax-check` stops at the first error, and does not follow `include_tasks`.
Ansible reads its settings when it is imported, so this runs in a process of its own.
"""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import yaml
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.handler import Handler
from ansible.playbook.task import Task
from ansible.plugins import loader
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata

from infrabench.core.files import files_under
from infrabench.core.text import shorten

_KEYWORDS = {*Task.fattributes, *Handler.fattributes, "local_action", "static"}
_BLOCKS = ("block", "rescue", "always")
_SECTIONS = ("pre_tasks", "tasks", "post_tasks", "handlers")
_PLUGIN_USES = {
    "filter": re.compile(r"\|\s*([a-z]\w*(?:\.\w+\.\w+)?)(?![\w./-])"),
    "lookup": re.compile(r"\b(?:lookup|query|q)\(\s*[\"']([\w.]+)"),
}
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Scope:
    """Where a task stands."""

    base: Path
    role: Path | None = None
    collections: tuple[str, ...] = ()
    # True in a file that is included only under a condition, such as the tasks for another distribution.
    optional: bool = False


def keys(node: yaml.Node | None) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return {}
    return {str(key.value): value for key, value in node.value if key.value != "<<"}


def items(node: yaml.Node | None) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def text(node: yaml.Node | None, *names: str) -> str:
    """A scalar, or the first of these keys of a mapping or of the form `key=value`."""
    if isinstance(node, yaml.ScalarNode):
        pairs = dict(word.split("=", 1) for word in node.value.split() if "=" in word)
        return str(next((pairs[name] for name in names if name in pairs), node.value))
    return next((text(value) for name in names if (value := keys(node).get(name))), "")


def place_of(node: yaml.Node) -> str:
    return f"{node.start_mark.name}:{node.start_mark.line + 1}"


def folders(variable: str) -> list[Path]:
    return [Path(folder) for folder in os.environ.get(variable, "").split(os.pathsep) if folder]


class Walk:
    def __init__(self, inventory: InventoryManager, variables: Sequence[str]) -> None:
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.reaches_a_node = False
        self._inventory = inventory
        self._variables = variables
        self._seen: set[tuple[Path, bool]] = set()
        self._walked: set[tuple[yaml.Node, bool]] = set()
        self._modules: list[tuple[str, str, Scope]] = []

    def playbook(self, file: Path) -> None:
        scope = Scope(file.parent)
        loader.add_all_plugin_dirs(str(file.parent))
        for entry in self._list_in(file, scope, "plays"):
            play = keys(entry)
            if imported := next((v for k, v in play.items() if k.endswith("import_playbook")), None):
                if "{{" in text(imported) or (text(imported).count(".") > 1 and "/" not in text(imported)):
                    self.reaches_a_node = True  # its name is computed, or it may be in a collection
                    if (file.parent / text(imported)).is_file():
                        self.playbook(file.parent / text(imported))
                elif found := self._file(imported, text(imported), [file.parent], scope):
                    self.playbook(found)
            elif "hosts" in play:
                self._play(play, replace(scope, collections=tuple(map(text, items(play.get("collections"))))))
            else:
                self._report(place_of(entry), "this play has no `hosts`; name a playbook, not tasks", scope)

    def _play(self, play: dict[str, yaml.Node], scope: Scope) -> None:
        pattern = ",".join(map(text, items(play["hosts"]) or [play["hosts"]]))
        if "{{" in pattern or self._inventory.get_hosts(pattern):
            self.reaches_a_node = True
        else:
            self.warnings.append(
                f"{place_of(play['hosts'])}: no node is in {shorten(pattern, 60)!r}, so this play is "
                "skipped; to run it, add that name to a node's `groups`"
            )
        for prompt in items(play.get("vars_prompt")):
            if (name := text(prompt, "name")) not in self._variables:
                self._report(place_of(prompt), f"nobody can answer a prompt; set {name} in stack.vars", scope)
        for entry in items(play.get("roles")):
            self.role(place_of(entry), text(entry, "role", "name"), scope)
        for section in _SECTIONS:
            self._tasks(items(play.get(section)), scope)

    def role(self, place: str, name: str, scope: Scope, start: str = "main") -> None:
        if "{{" in name:
            return
        folder, collection = next(((f, c) for f, c in _role_folders(name, scope) if f.is_dir()), (None, ""))
        if not folder:
            remedy = f"copy it to roles/{name}/, or list it in requirements.yml"
            if name.count(".") == 2:
                remedy = _collection_remedy(name)
            self._report(place, f"there is no role {shorten(name, 100)!r}; {remedy}", scope)
            return
        loader.add_all_plugin_dirs(str(folder))
        scope = replace(scope, role=folder, collections=(collection,) if collection else ())
        if (meta := _yaml_file(folder / "meta/main")) and (document := self._read(meta, scope)):
            listed = map(text, items(keys(document).get("collections")))
            scope = replace(scope, collections=(*scope.collections, *listed))
            for entry in items(keys(document).get("dependencies")):
                self.role(place_of(entry), text(entry, "role", "name", "src"), scope)
        for file in (
            file for part in ("defaults", "vars", "templates") for file in files_under(folder / part)
        ):
            self._expressions(file)
        if start == "main" and not _yaml_file(folder / "tasks/main") and any(folder.glob("tasks/*")):
            self.warnings.append(f"{place}: the role {name!r} has no tasks/main.yml, so it does nothing here")
        for file in filter(None, map(_yaml_file, (folder / "tasks" / start, folder / "handlers/main"))):
            self._tasks(self._list_in(file, scope, "tasks"), scope)

    def _tasks(self, tasks: Sequence[yaml.Node], scope: Scope, conditional: bool = False) -> None:
        for node in tasks:
            if (node, scope.optional or conditional) in self._walked:  # a YAML alias
                continue
            self._walked.add((node, scope.optional or conditional))
            task = keys(node)
            is_conditional = conditional or "when" in task
            if task.keys() & _BLOCKS:
                for part in _BLOCKS:
                    self._tasks(items(task.get(part)), scope, is_conditional)
                continue
            own = replace(scope, collections=(*map(text, items(task.get("collections"))), *scope.collections))
            for key, value in task.items():
                if key in ("action", "local_action"):
                    self._modules.append((place_of(node), text(value, "module").partition(" ")[0], own))
                elif key not in _KEYWORDS and not key.startswith("with_"):
                    key_node = next(found for found, _ in node.value if found.value == key)
                    self._modules.append((place_of(key_node), key, own))
                    self._follow(key.rpartition(".")[2], value, scope, is_conditional)

    def _follow(self, action: str, argument: yaml.Node, scope: Scope, conditional: bool) -> None:
        if action.startswith("include_") and conditional:
            scope = replace(scope, optional=True)
        if action in ("include_role", "import_role"):
            start = text(keys(argument).get("tasks_from")) or "main"
            self.role(place_of(argument), text(argument, "name", "role"), scope, start)
        elif action in ("include_tasks", "import_tasks"):
            name, beside = text(argument, "file"), Path(argument.start_mark.name).parent
            parents = [beside, *([scope.role / "tasks", scope.role] if scope.role else ()), scope.base]
            if "{{" in name:  # any file that fits the fixed parts of the name may be meant
                scope, first, last = replace(scope, optional=True), name.split("{{")[0], name.split("}}")[-1]
                found = sorted(beside.rglob("*.y*ml")) if scope.role else []
                files = [f for f in found if str(f).startswith(f"{beside}/{first}") and f.name.endswith(last)]
            else:
                files = list(filter(None, [self._file(argument, name, parents, scope)]))
            for file in files:
                self._tasks(self._list_in(file, scope, "tasks"), scope)

    def resolve_modules(self) -> None:
        """This comes last, because any role's library/ serves all the others."""
        for place, name, scope in self._modules:
            if "{{" in name:
                continue
            searched = [*scope.collections, "ansible.legacy"] if scope.collections else None
            try:
                found = [
                    plugins.find_plugin_with_context(name, collection_list=searched)
                    for plugins in (loader.module_loader, loader.action_loader)
                ]
            except AnsibleError as error:  # Ansible has removed the module, and says what replaces it
                self._report(place, str(error), scope)
                continue
            if not any(context.resolved for context in found):
                full = next((n for n in reversed([name, *found[0].redirect_list]) if n.count(".") > 1), "")
                remedy = "correct the name, or add the collection that has it to requirements.yml"
                if full and not full.startswith(("ansible.builtin.", "ansible.legacy.")):
                    remedy = _collection_remedy(full)
                self._report(place, f"there is no module {shorten(name, 100)!r}; {remedy}", scope)

    def _expressions(self, file: Path) -> None:
        """Warn of filters and lookups from a missing collection. Their expression may never be evaluated."""
        moved = _get_collection_metadata("ansible.builtin")["plugin_routing"]
        for number, line in enumerate(file.read_text("utf-8", "replace").splitlines(), 1):
            for kind, use in _PLUGIN_USES.items() if not line.lstrip().startswith("#") else ():
                for name in use.findall(line):
                    full = moved[kind].get(name, {}).get("redirect", name)
                    collection = ".".join(full.split(".")[:2])
                    is_ours = full.count(".") < 2 or collection in ("ansible.builtin", "ansible.legacy")
                    if not is_ours and not _collection_folders(collection):
                        remedy = _collection_remedy(full)
                        self.warnings.append(f"{file}:{number}: there is no {kind} {name!r}; {remedy}")

    def _file(self, node: yaml.Node, name: str, parents: Sequence[Path], scope: Scope) -> Path | None:
        found = next((parent / name for parent in parents if (parent / name).is_file()), None)
        if not found:
            self._report(place_of(node), f"there is no file {shorten(name, 100)!r}; add it", scope)
        return found and found.resolve()

    def _list_in(self, file: Path, scope: Scope, what: str) -> list[yaml.Node]:
        document = self._read(file, scope)
        if document and document.value and not isinstance(document, yaml.SequenceNode):
            self._report(
                place_of(document), f"this file must hold a list of {what}; start each with '-'", scope
            )
        return items(document)

    def _read(self, file: Path, scope: Scope) -> yaml.Node | None:
        """Returns None for a file that was read before, or that is encrypted."""
        if {(file, False), (file, scope.optional)} & self._seen:
            return None
        self._seen.add((file, scope.optional))
        self._expressions(file)
        try:
            with file.open("rb") as stream:
                document: yaml.Node | None = yaml.compose(stream, _PARSER)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = f"not valid YAML: {getattr(error, 'problem', 'it is not UTF-8')}; correct it"
            self._report(f"{file}:{mark.line + 1 if mark else 1}", problem, scope)
            return None
        return None if text(document).startswith("$ANSIBLE_VAULT") else document

    def _report(self, place: str, problem: str, scope: Scope) -> None:
        if scope.optional:
            self.warnings.append(f"{place}: if a node runs this file, it fails: {problem}")
        else:
            self.errors.append(f"{place}: {problem}")


def _yaml_file(stem: Path) -> Path | None:
    names = (Path(f"{stem}{suffix}") for suffix in (".yml", ".yaml", ".json", ""))
    return next(filter(Path.is_file, names), None)


def _collection_folders(name: str) -> list[Path]:
    roots = [*folders("ANSIBLE_COLLECTIONS_PATH"), *map(Path, sys.path)]
    parents = [root if root.name == "ansible_collections" else root / "ansible_collections" for root in roots]
    return [folder for parent in parents if (folder := parent.joinpath(*name.split("."))).is_dir()]


def _collection_remedy(full_name: str) -> str:
    collection = ".".join(full_name.split(".")[:2])
    if _collection_folders(collection):
        return f"correct the name, or use a version of {collection} that has it"
    return f"list the collection {collection} in requirements.yml, or copy it to collections/"


def _role_folders(name: str, scope: Scope) -> Iterator[tuple[Path, str]]:
    """Yield where Ansible looks for a role, each with the name of its collection or ""."""
    collection, _, short = name.rpartition(".")
    for owner in [collection] if name.count(".") == 2 else () if collection else scope.collections:
        yield from ((folder / "roles" / short, owner) for folder in _collection_folders(owner))
    beside = [scope.role.parent] if scope.role else []
    for parent in (scope.base / "roles", *folders("ANSIBLE_ROLES_PATH"), *beside, scope.base):
        yield parent / name, ""


def main() -> None:
    request = json.load(sys.stdin)
    loader.init_plugin_loader()
    inventory = InventoryManager(DataLoader(), parse=False)
    for node, groups in request["groups"].items():
        for group in ("all", *groups):
            inventory.add_group(group)
            inventory.add_host(node, group)
    inventory.reconcile_inventory()
    walk = Walk(inventory, request["variables"])
    for place, name, start in request["roles"]:
        walk.role(place, name, Scope(Path(os.devnull)), start)
    if playbook := request["playbook"]:
        walk.playbook(Path(playbook))
        if not walk.reaches_a_node and not walk.errors:
            walk.errors.append(
                f"{playbook}:1: no play reaches a node; give the nodes the `groups` of its plays"
            )
    walk.resolve_modules()
    sys.stdout.write(json.dumps({"errors": walk.errors, "warnings": walk.warnings}))


if __name__ == "__main__":
    main()
