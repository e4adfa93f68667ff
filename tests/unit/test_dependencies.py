"""pyproject.toml declares what the product imports, and nothing else."""

import ast
import re
import tomllib
from importlib.metadata import packages_distributions

from support import ROOT

import infrabench

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# It is run as a program, and not imported.
PROGRAMS = {"pip"}


def normal(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_by(paths):
    names = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module or "")
    owners = packages_distributions()
    return {normal(owner) for name in names for owner in owners.get(name.partition(".")[0], ())[:1]}


def test_the_dependencies_are_what_the_controller_imports():
    patterns = ("infrabench/**/*.py", "verifiers/*.py", "playbooks/roles/*/client.py", "scenarios/*/*.py")
    used = imported_by(path for pattern in patterns for path in ROOT.glob(pattern)) - {"infrabench"}
    extras = PROJECT["optional-dependencies"]
    assert used | PROGRAMS == set(map(normal, PROJECT["dependencies"] + extras["dask"] + extras["libvirt"]))


def test_the_version_is_the_projects():
    assert PROJECT["version"] == infrabench.__version__
