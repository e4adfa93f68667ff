"""`cmd:`, any program on the controller, in a sandbox."""

import os
import re
import shlex
from pathlib import Path

from infrabench.agents import briefing, installed, process
from infrabench.agents.agent import Assignment
from infrabench.agents.sandbox import Sandbox
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.results.model import AgentRun

_INTERPRETERS = re.compile(r"(python|node|ruby|perl|bash|sh|dash|zsh|deno|bun|ansible-playbook)[\d.]*")
# Any of these outside quotes, or a leading assignment, makes it a line for the shell.
_SHELL_SYNTAX = re.compile(r"[|&;<>$`(){}*?\n]|^\w+=")


class Command:
    def __init__(self, line: str, settings: Settings) -> None:
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise InputError(f"--agent: cmd: {error}; quote the command as for a shell") from None
        if not words:
            raise InputError("--agent: cmd: has no command; write it like 'cmd:python3 agent.py'")
        for_shell = bool(_SHELL_SYNTAX.search(re.sub(r"'[^']*'", "", line.strip())))
        try:
            program = installed.find(
                re.sub("^~/", f"{Path.home()}/", words[0]), "check its path, and that it is executable"
            )
        except InputError:
            if not for_shell:
                raise
            program = Path("/bin/sh")  # a builtin, or a keyword
        script = next((word for word in words[1:] if not word.startswith("-")), "")
        is_script = (
            _INTERPRETERS.fullmatch(program.name) and os.access(script, os.R_OK) and Path(script).is_file()
        )
        self._sandbox = Sandbox.around(
            program, settings, [Path(os.path.abspath(script))] if is_script else []
        )
        self._argv = ["/bin/sh", "-c", line] if for_shell else [str(program), *words[1:]]
        self._cwd = Path.cwd()
        self.secrets = self._sandbox.secrets

    def act(self, assignment: Assignment) -> AgentRun:
        prompt = briefing.compose(assignment.brief, assignment.entrance, assignment.seconds, "ssh")
        assignment.transcript.prompt = prompt
        with self._sandbox.launch(self._argv, assignment, prompt, cwd=self._cwd) as launch:
            return process.run(launch, assignment)
