"""The digest of the code and the rules that decide a grade."""

from functools import cache
from pathlib import Path

from infrabench.core import paths
from infrabench.core.files import digest, files_under

_PACKAGE = Path(__file__).parent.parent
# The digest covers everything else, so a new module does not need to be listed. Scenarios and their roles
# are covered by `scenario_digest`, and the version is a separate key of the result.
_NO_PART_IN_A_GRADE = (
    "__init__.py",
    "__main__.py",
    "agents/aiopslab",
    "agents/clis",
    "agents/llm",
    "api.py",
    "backends/bug_report.py",
    "backends/health.py",
    "backends/smoke_tests.py",
    "bundled",
    "campaign",
    "cli",
    "harbor",
    "pytest_plugin.py",
    "report",
)
# The other playbooks build every node. A role is in the digest of each scenario that uses it.
_PLAYBOOKS_LEFT_OUT = ("cluster", "roles", "workers.yml")
# Temporary files that editors and tools leave in a checkout.
_TEMPORARY_SUFFIXES = ("~", ".bak", ".orig", ".pyc", ".rej", ".swp")


@cache
def grader_digest() -> str:
    """Computed once, because a running process keeps the code that it has loaded."""
    return digest_of(_PACKAGE, paths.VERIFIERS, paths.PLAYBOOKS)


def digest_of(package: Path, verifiers: Path, playbooks: Path) -> str:
    """The location of the folders does not matter, so a wheel and a checkout have the same digest."""
    code = [
        file
        for child in sorted(package.iterdir())
        if child.name not in (*_NO_PART_IN_A_GRADE, "__pycache__")
        for file in files_under(child)
        if not any(file.is_relative_to(package / name) for name in _NO_PART_IN_A_GRADE)
    ]
    node_setup = [
        file
        for child in playbooks.iterdir()
        if child.name not in _PLAYBOOKS_LEFT_OUT and not child.name.startswith(".")
        for file in files_under(child)
    ]
    checks = list(files_under(verifiers))
    return digest(_contents(package, code), _contents(verifiers, checks), _contents(playbooks, node_setup))


def _contents(top: Path, files: list[Path]) -> dict[str, str]:
    return {
        file.relative_to(top).as_posix(): digest(file)
        for file in files
        if not file.name.startswith((".", "#")) and not file.name.endswith(_TEMPORARY_SUFFIXES)
    }
