"""Reads a verifier's scripts to find the programs, folders and modules that it will use on its node."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from infrabench.core import python_source
from infrabench.grading.risk import shell
from infrabench.grading.risk.invocation import UNKNOWN, Context, Invocation
from infrabench.tasks.package.files import is_script, uploaded

TESTS = "/tests"
PYTEST = re.compile(r"py\.?test(-?[\d.]+)?")
PYTHON = re.compile(rf"(python|pypy|pip)[\d.]*|{PYTEST.pattern}|uvx?|pipx|tox|nox|poetry|coverage|conda")

_MOST_READ = 1 << 20
_SPAWNS = ("run", "call", "check_call", "check_output", "Popen", "system", "popen", "getoutput")
_INTERPRETERS = re.compile(r"(ba|da)?sh|python[\d.]*|node|ruby|perl")
# These programs run another program that their arguments name.
_LAUNCHERS = ("uv", "uvx", "pipx", "poetry", "conda", "coverage", "npx", "npm", "yarn", "pnpm", "bundle")
_BUILTINS = {
    *("[", "[[", ".", ":", "cd", "command", "echo", "eval", "exec", "exit", "export", "false", "kill"),
    *("local", "printf", "pwd", "read", "return", "set", "shift", "source", "test", "trap", "true", "wait"),
}
# The shell parser skips these wrappers, and reports only the command that they run.
_WRAPPERS = re.compile(r"\b(env|timeout|sudo|su|runuser|ssh|xargs|nohup|setsid|stdbuf)\b")


@dataclass(frozen=True)
class Usage:
    """A path may be relative to the working folder, or start with `~`."""

    # Program names and paths.
    programs: frozenset[str]
    # The packages that the verifier installs itself: the words after `install` or `add`.
    installs: frozenset[str]
    sourced: frozenset[str]
    # The folders that it adds to PATH, and to Python's search path.
    program_folders: frozenset[str]
    module_folders: frozenset[str]
    # The folders in which it works or finds tests.
    folders: frozenset[str]
    # Whether pytest may collect tests outside /tests, and so read the project's settings.
    tests_the_project: bool
    # Whether Python finds modules in the working folder first, as with `-m` and `-c`.
    imports_from_workdir: bool
    imports: frozenset[str]
    lines: frozenset[str]

    def calls(self, pattern: str | re.Pattern[str]) -> bool:
        return any(re.fullmatch(pattern, posixpath.basename(program)) for program in self.programs)


def read(folders: Iterable[Path], variables: Mapping[str, str]) -> Usage:
    """`folders` are the package's tests/ folders."""
    texts = {file: text_of(file) for folder in folders for file in uploaded(folder) if is_script(file)}
    known = {"TEST_DIR": TESTS, **variables}
    calls = [call for file, text in texts.items() for call in invocations(file, text, known)]
    whole = "\n".join(texts.values())
    programs = {"bash", "sh", "timeout", *_WRAPPERS.findall(whole)}
    programs |= {name for call in calls for name in _programs(call)}
    programs |= set(re.findall(r"(?m)\A#! ?(?:/usr/bin/env +)?([\w./-]+)", whole))
    runs = [call for call in calls if "install" not in call.argv and any(map(_is_pytest, call.argv))]
    if runs or re.search(r"\bpytest\.main\(", whole):
        programs.add("pytest")
    sourced = {
        call.path(call.operands[0]) for call in calls if call.program in (".", "source") and call.operands
    }
    operands = [call.path(word.partition("::")[0]) for call in runs for word in call.operands if "/" in word]
    return Usage(
        programs=_known(programs - _BUILTINS),
        installs=frozenset(
            re.split(r"[=<>@]", word)[0]
            for call in calls
            if {"install", "add"} & set(call.arguments)
            for word in call.operands
        ),
        sourced=_known(sourced),
        # `activate` and uv's `env` add the folder that holds them to PATH.
        program_folders=_known(
            {posixpath.dirname(file) for file in sourced if file.endswith(("/activate", "/env"))}
            | _listed("PATH", whole)
            | ({".venv/bin"} if programs & {"uv", "poetry"} else set())
            | ({"node_modules/.bin"} if programs & {"npm", "npx", "yarn", "pnpm"} else set())
        ),
        module_folders=_known(_listed("PYTHONPATH", whole)),
        folders=_known({".", *(call.context.cwd for call in calls), *operands}),
        tests_the_project=not runs or not all(map(_stays_in_tests, runs)),
        imports_from_workdir=any(
            re.fullmatch(r"python[\d.]*", posixpath.basename(word)) and after in ("-m", "-c", "-", "")
            for call in calls
            for word, after in zip(call.argv, [*call.arguments, ""], strict=False)
        ),
        imports=frozenset(
            name
            for names in re.findall(
                r"\b(?:import|from|-m) +(\w+(?: *, *\w+)*)", whole.replace(" -m ", " import ")
            )
            for name in re.findall(r"\w+", names)
        ),
        lines=frozenset(line.strip() for line in whole.splitlines()),
    )


def text_of(file: Path) -> str:
    with file.open("rb") as content:
        return content.read(_MOST_READ).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def invocations(file: Path, text: str, variables: Mapping[str, str]) -> list[Invocation]:
    """Return the commands of a shell script, or the commands that a Python script starts."""
    if file.suffix == ".py" or re.match(r"#!.*python", text):
        return [call for command in _spawned(text) for call in shell.parse(command)]
    text = re.sub(r"\$HOME\b|\$\{HOME\}", "/~", text)
    text = re.sub(r"""\$\(dirname "?\$(0|\{BASH_SOURCE(\[0\])?\})"?\)""", TESTS, text)
    text = re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda m: _plain(variables.get(m[1] or m[2])) or m[0], text)
    return shell.parse(text, Context(cwd="."))


def _plain(value: str | None) -> str:
    return value if value and re.fullmatch(r"[\w./-]+", value) else ""


def _spawned(source: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = python_source.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args and ast.unparse(node.func).rpartition(".")[2] in _SPAWNS:
            first = node.args[0]
            parts = (
                first.elts if isinstance(first, ast.List | ast.Tuple) else getattr(first, "values", [first])
            )
            yield " ".join(str(part.value) if isinstance(part, ast.Constant) else "$_" for part in parts)


def _programs(call: Invocation) -> Iterator[str]:
    if not call.argv or "=" in call.program:
        return
    yield call.path(call.argv[0]) if "/" in call.argv[0] else call.program
    if _INTERPRETERS.fullmatch(call.program) and call.arguments[:1] == tuple(call.operands[:1]) != ():
        yield posixpath.join(".", call.path(call.operands[0]))
    if call.program in _LAUNCHERS and not {"install", "add"} & set(call.arguments):
        yield from (word for word in call.operands if re.fullmatch(r"python3?|jest|mocha|vitest|rspec", word))
    if PYTHON.fullmatch(call.program):
        yield from ("python", "python3")
    if call.program in ("npx", "npm", "yarn", "pnpm", "jest", "mocha", "vitest"):
        yield from ("node", "jest", "mocha", "vitest")


def _is_pytest(word: str) -> bool:
    return bool(PYTEST.fullmatch(posixpath.basename(word)))


def _stays_in_tests(run: Invocation) -> bool:
    paths = [run.path(word) for word in run.operands if ".py" in word or word.startswith(TESTS)]
    inside = [f"{path}/".startswith(f"{TESTS}/") for path in paths or [run.context.cwd]]
    return all(inside) and not run.has("", "-c", "--config-file", "--rootdir", "--confcutdir")


def _listed(variable: str, text: str) -> set[str]:
    values = re.findall(rf"""\b{variable}=["']?([^\s"';]+)""", re.sub(r"\$HOME\b|\$\{HOME\}", "~", text))
    return {folder for value in values for folder in value.split(":")}


def _known(paths: set[str]) -> frozenset[str]:
    """Drop paths with unknown parts. Restore `~`, which `invocations` wrote as `/~` for $HOME."""
    found = {re.sub(r"^/~", "~", path) for path in paths}
    return frozenset(path for path in found if path and UNKNOWN not in path and not re.search(r"[$\s]", path))
