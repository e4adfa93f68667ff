"""The digest of the code and the rules that decide a grade."""

from functools import cache
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest, files_under

_PACKAGE = Path(__file__).parent.parent
# Everything else counts, so a new module is covered without being listed. Scenarios and their roles are in
# `scenario_digest`, and the version is recorded apart.
_NO_PART_IN_A_GRADE = (
    "__init__.py",
    "agents/aiopslab",
    "agents/clis",
    "agents/llm",
    "bundled",
    "campaign",
    "cli",
    "report",
)
# What editors and tools leave in a checkout.
_LITTER = ("~", ".bak", ".orig", ".pyc", ".rej", ".swp")


@cache
def grader_digest() -> str:
    """Read once, since a running process keeps the code that it has loaded."""
    return digest_of(_PACKAGE, paths.VERIFIERS)


def digest_of(package: Path, verifiers: Path) -> str:
    """It does not depend on where the two folders lie, so a wheel and a checkout agree."""
    code = [
        file
        for child in sorted(package.iterdir())
        if child.name not in (*_NO_PART_IN_A_GRADE, "__pycache__")
        for file in files_under(child)
        if not any(file.is_relative_to(package / name) for name in _NO_PART_IN_A_GRADE)
    ]
    return digest(_contents(package, code), _contents(verifiers, list(files_under(verifiers))))


def _contents(top: Path, files: list[Path]) -> dict[str, str]:
    return {
        file.relative_to(top).as_posix(): digest(file)
        for file in files
        if not file.name.startswith((".", "#")) and not file.name.endswith(_LITTER)
    }
