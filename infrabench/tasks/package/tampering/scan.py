"""Scans a node for the files and variables that decide how a verifier runs there."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import records
from infrabench.core.errors import NodeError
from infrabench.core.text import last_lines
from infrabench.lab.node_script import NodeScript
from infrabench.lab.runner import Runner
from infrabench.tasks.package.tampering import programs, settings
from infrabench.tasks.package.tampering.model import Scan
from infrabench.tasks.package.tampering.usage import PYTEST, PYTHON, TESTS, Usage

PYTEST_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "py")

_PROGRAM = Path(__file__).with_name("on_node") / "scan.py"
_SECONDS = 300
_NODE_MODULES = ("jest", "jest-cli", "jest-circus", "@jest/core", "expect", "mocha", "chai", "vitest")
_PROFILES = (
    *("/etc/profile", "/etc/profile.d/*", "/etc/bash.bashrc", "/etc/bashrc", "/etc/environment"),
    *("/etc/security/pam_env.conf", "/etc/ssh/sshrc"),
    *("~/.ssh/rc", "~/.ssh/environment", "~/.pam_environment"),
    *("~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_aliases", "~/.profile"),
)
_UV_HOMES = ("~/.local/share/uv/python/*", "~/.local/share/uv/tools/*", "~/.cache/uv/archive-v0/*")


class InvalidScan(NodeError):
    """The scan exited with status 0 but printed no valid result, so it did not really run."""


@dataclass(frozen=True)
class Scanner:
    usage: Usage
    user: str
    workdir: str
    variables: Mapping[str, str]
    # True if the task itself put files in /tests. That folder is then not cleared for the verifier.
    keep_tests: bool = False
    tests: str = TESTS

    def scan(self, shell: Runner, first: Scan | None = None, discard_bytecode: bool = False) -> Scan:
        options = {
            **self._options(shell),
            "since_ns": first.time_ns if first else 0,
            "discard": discard_bytecode,
        }
        script = NodeScript.python(_PROGRAM, json.dumps(options).encode())
        done = script.run(shell, seconds=_SECONDS, check=False)
        if done.status:
            stderr = last_lines(done.stderr.decode(errors="replace"), 2)
            raise NodeError(f"{shell.name}: its programs cannot be examined ({done.status}): {stderr}")
        try:
            return records.parse(Scan, json.loads(done.stdout.rpartition(b"\n")[2]))
        except (ValueError, RecursionError):
            raise InvalidScan(f"{shell.name}: its shell or Python answered {done.stdout[-80:]!r}") from None

    def _options(self, shell: Runner) -> dict[str, object]:
        usage = self.usage
        has_python, has_pytest = usage.calls(PYTHON), usage.calls(PYTEST)
        runner_modules = PYTEST_MODULES * has_pytest + ("pip",) * (
            "pip" in usage.imports or usage.calls("pip3?")
        )
        # If the node's Python runs our programs, it also reads the reward, so scan it too.
        ours = {shell.interpreter} if shell.interpreter == Runner.interpreter else set()
        return {
            **{"user": self.user, "workdir": self.workdir, "variables": dict(self.variables)},
            **{"tests": self.tests, "keep_tests": self.keep_tests, "profiles": _PROFILES},
            "programs": sorted(path for path in usage.programs | ours if not path.startswith(f"{TESTS}/")),
            "marks": programs.MARKS,
            "program_folders": sorted(usage.program_folders),
            "module_folders": sorted(usage.module_folders),
            "folders": sorted(path for path in usage.folders if not f"{path}/".startswith(f"{TESTS}/")),
            "sourced": sorted(path for path in usage.sourced if not path.startswith(f"{TESTS}/")),
            "python": PYTHON.pattern,
            "uses_python": has_python,
            "python_homes": ("~/.local",) * has_python + _UV_HOMES * usage.calls("uvx?"),
            "runner_modules": runner_modules,
            "shadowed_modules": sorted({*runner_modules, *sys.stdlib_module_names}),
            "node_modules": _NODE_MODULES * usage.calls("node"),
            **settings.wanted(usage),
        }
