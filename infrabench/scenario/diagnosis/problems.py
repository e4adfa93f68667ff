"""The faults in a scenario's `problems/` folder, and which of them a seed draws."""

import fnmatch
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from infrabench.core.errors import InputError
from infrabench.core.text import suggest
from infrabench.scenario import variants
from infrabench.scenario.document import Document, read_document
from infrabench.scenario.folder import find
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import TaskOptions
from infrabench.scenario.schema import conform

_MAX_PROBLEMS = 256


@dataclass(frozen=True)
class Drawn:
    name: str
    target: str
    document: Document

    @property
    def values(self) -> dict[str, Any]:
        """The extra variants that only this problem's file can use."""
        return {"target": self.target, **self.document.data.get("targets", {}).get(self.target, {})}


class Problems:
    def __init__(self, folder: Path) -> None:
        directory = find(folder, "problems")
        paths = sorted(directory.iterdir()) if directory and directory.is_dir() else []
        self.files = {path.stem.lower(): path for path in paths if path.suffix.lower() in (".yaml", ".yml")}
        self._read: dict[str, Document] = {}
        if len(self.files) > _MAX_PROBLEMS:
            raise InputError(f"{directory}: over {_MAX_PROBLEMS} problems; split the scenario")

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        return cls(scenario.problems_from or scenario.folder)

    def draw(self, seed: int, task_options: TaskOptions) -> Drawn:
        """Consecutive seeds cycle through the faults. Each new cycle uses a fault's next target."""
        names = sorted(self._names(task_options), key=lambda name: variants.number(0, name))
        round_, place = divmod(seed - 1, len(names))
        targets = self._targets(names[place], task_options)
        return targets[(round_ + variants.number(1, names[place])) % len(targets)]

    def each(self, task_options: TaskOptions) -> Iterator[Drawn]:
        for name in self._names(task_options):
            yield from self._targets(name, task_options)

    def parts(self, drawn: Drawn, variant: Mapping[str, Any]) -> list[Document]:
        """Return the problem's file and the files that it combines, with all references filled in."""
        documents = [_filled(drawn, variant)]
        for at, label in enumerate(documents[0].data.get("combines", ())):
            name, _, target = label.lower().partition(":")
            known = (
                {option.target: option for option in self._targets(name, TaskOptions())}
                if name in self.files
                else {}
            )
            if not (part := known.get(target)) or "combines" in part.document.data:
                remedy = "write NAME:TARGET of a problem that combines no others"
                raise drawn.document.error(("combines", at), f"cannot use {label[:80]!r}; {remedy}")
            documents.append(_filled(part, variant))
        return documents

    def _names(self, task_options: TaskOptions) -> list[str]:
        chosen = set()
        for glob in task_options.problems or ("*",):
            wanted, _, target = glob.partition(":")
            if not (names := fnmatch.filter(self.files, wanted)):
                raise InputError(f"--problem: there is no {wanted[:80]!r}; {suggest(wanted, self.files)}")
            if target:
                known = {name: self._document(name).data.get("targets", {}) for name in names}
                if not (names := [name for name in names if fnmatch.filter(known[name], target)]):
                    remedy = suggest(target, {name for targets in known.values() for name in targets})
                    raise InputError(f"--problem: {wanted[:80]} has no target {target[:80]!r}; {remedy}")
            chosen |= set(names)
        return sorted(chosen)

    def _targets(self, name: str, task_options: TaskOptions) -> list[Drawn]:
        document = self._document(name)
        globs = [glob.partition(":") for glob in task_options.problems or ("*",)]
        return [
            Drawn(name, target, document)
            for target in document.data.get("targets", [""])
            if any(fnmatch.fnmatch(name, a) and fnmatch.fnmatch(target, b or "*") for a, _, b in globs)
        ]

    def _document(self, name: str) -> Document:
        if name not in self._read:
            document = conform(read_document(self.files[name]), "problem")
            if "combines" not in document.data and not {"faults", "truth"} <= document.data.keys():
                raise document.error((), "a problem needs faults and truth, or combines; add them")
            if targets := document.data.get("targets"):
                lowered = {target.lower(): values for target, values in targets.items()}
                document = replace(document, data=document.data | {"targets": lowered})
            self._read[name] = document
        return self._read[name]


def _filled(drawn: Drawn, variant: Mapping[str, Any]) -> Document:
    return conform(variants.apply(drawn.document, {**variant, **drawn.values}), "problem")
