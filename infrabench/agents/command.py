"""`cmd:`, any program on the controller, in a sandbox."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from infrabench.agents import briefing, installed, process, reported_usage, stop_reasons
from infrabench.agents.agent import AgentContext
from infrabench.agents.deployment import FILE_VARIABLES
from infrabench.agents.events import Stopped
from infrabench.agents.sandbox import HOME, Sandbox
from infrabench.agents.settings import Settings
from infrabench.core.credentials import secrets_in_command
from infrabench.core.errors import InputError
from infrabench.core.text import last_lines, shorten
from infrabench.results.model import AgentRun

_INTERPRETERS = re.compile(r"(python|node|ruby|perl|bash|sh|dash|zsh|deno|bun|ansible-playbook)[\d.]*")
# Any of these outside single quotes, or a leading assignment, makes it a line for the shell.
_SHELL_SYNTAX = re.compile(r"[|&;<>$`(){}*?\n]|^\w+=")
_ENDS_A_COMMAND = re.compile(r"[|&;()]+")
_REMEDY = "check its path, and that it is executable"


class Command:
    def __init__(self, line: str, settings: Settings) -> None:
        line = re.sub(r"(?<!\S)~(?=/)", lambda _: shlex.quote(str(Path.home())), line.strip())
        try:
            words = shlex.split(line)
            tokens = _tokens(line)
        except ValueError as error:
            raise InputError(f"--agent: cmd: {error}; quote the command as for a shell") from None
        if not words:
            raise InputError("--agent: cmd: has no command; write it like 'cmd:python3 agent.py'")
        _refuse_secrets(line)
        cwd = self._cwd = settings.cwd
        if _SHELL_SYNTAX.search(re.sub(r"'[^']*'", "", line)):
            first = (
                []
                if "=" in words[0] or not installed.exists(words[0], cwd)
                else [installed.find(words[0], cwd, _REMEDY)]
            )
            self._argv = ["/bin/sh", "-c", line]
        else:
            first = [installed.find(words[0], cwd, _REMEDY)]
            self._argv = [str(first[0]), *words[1:]]
        programs = [
            *first,
            *(installed.find(word, cwd, _REMEDY) for word in tokens if _is_program(word, cwd)),
        ]
        self._sandbox = Sandbox.around(programs, settings, list(_scripts(tokens, cwd)))
        self._files = settings.deployment.files
        self.secrets = self._sandbox.secrets

    def act(self, context: AgentContext) -> AgentRun:
        prompt = briefing.compose(context.brief, context.endpoint, context.seconds, "ssh")
        context.transcript.prompt = prompt
        variables = {FILE_VARIABLES[name]: str(HOME / name) for name in self._files}
        with self._sandbox.launch(
            self._argv, context, prompt, cwd=self._cwd, variables=variables, files=self._files
        ) as launch:
            run = process.run(launch, context)
        reported_usage.read_file(context)
        if run.exit_code != os.EX_TEMPFAIL:
            return run
        # The command has reported its provider's error, as a Python class does with `ProviderError`.
        said = shorten(last_lines((context.logs / "agent.log").read_text(errors="replace"), 1), 1000)
        stopped = stop_reasons.of_error(said) or Stopped("provider-failed", said)
        return AgentRun(stopped.ending, run.exit_code, detail=stopped.detail)


def named_files(line: str, cwd: Path) -> list[Path]:
    """Return the scripts in a command line, and the programs that it names by a relative path."""
    try:
        tokens = _tokens(line)
    except ValueError:
        return []
    programs = [
        word for at, word in enumerate(tokens) if word.startswith("./") or (not at and "/" in word[1:])
    ]
    return [
        *_scripts(tokens, cwd),
        *(Path(word) for word in programs if word[0] != "/" and (cwd / word).is_file()),
    ]


def _tokens(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(lexer)


def _refuse_secrets(line: str) -> None:
    """The command line is stored in every result, as the agent's name."""
    if name := secrets_in_command(line):
        raise InputError(
            f"--agent: cmd: the value of {name} would be kept in the results; "
            "export it, and pass it with --env"
        )


def _is_interpreter(word: str) -> bool:
    return bool(_INTERPRETERS.fullmatch(word.rpartition("/")[2]))


def _is_program(word: str, cwd: Path) -> bool:
    return (_is_interpreter(word) or word.startswith("./")) and bool(installed.exists(word, cwd))


def _scripts(tokens: Sequence[str], cwd: Path) -> Iterator[Path]:
    """The first file, or local Python module, after each interpreter."""
    wanted = False
    for before, word in zip(["", *tokens], tokens, strict=False):
        if _is_interpreter(word) or _ENDS_A_COMMAND.fullmatch(word):
            wanted = _is_interpreter(word)
        elif wanted:
            top = word.partition(".")[0]
            for name in (f"{top}.py", top) if before == "-m" else (word,):
                if name and os.access(cwd / name, os.R_OK) and (before == "-m" or (cwd / name).is_file()):
                    wanted = False
                    yield Path(os.path.abspath(cwd / name))
