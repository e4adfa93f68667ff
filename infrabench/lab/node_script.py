"""A bash or Python script, and the one way to run it on a node."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from infrabench.core.errors import ToolError
from infrabench.lab.runner import Completed, Runner

# The exit status of a Python script that the kernel killed for lack of memory.
OUT_OF_MEMORY = 250
# Bash reads the whole script first, so no command in the script can read the rest as its input.
_BASH = "bash -c " + shlex.quote('eval "$(cat)"')
# The kernel counts the processes that it kills for memory. Any other SIGKILL may come from the agent.
_DETECT_OUT_OF_MEMORY = (
    'kills() {{ while read -r key n; do [ "$key" != oom_kill ] || echo "$n"; done </proc/vmstat; }}; '
    "before=$(kills); {}; status=$?; "
    '[ $status = 137 ] && [ "$before" != "$(kills)" ] && exit {}; exit $status'
)
_TITLE = Path(__file__).with_name("on_node") / "title.py"


@dataclass(frozen=True)
class NodeScript:
    """Create a script with `NodeScript.bash` or `NodeScript.python`.

    The source, variables, arguments and input are all sent on standard input. So none of them is in a file or
    in an argument list on the node, and they may hold secrets.
    """

    # The script's name in error messages.
    name: str
    interpreter: Literal["bash", "python"]
    # It includes the variables and arguments, so `NodeScript.bash(source)` is the same script again.
    source: str = field(repr=False)
    stdin: bytes = field(default=b"", repr=False)

    @classmethod
    def bash(
        cls,
        script: str | Path,
        *arguments: str,
        variables: Mapping[str, object] | None = None,
        unexported: Mapping[str, object] | None = None,
    ) -> Self:
        """`script` is the text or its file. Large values go in `unexported`: the environment has a limit."""
        lines = [f"{name}={shlex.quote(str(value))}" for name, value in (unexported or {}).items()]
        lines += [f"export {name}={shlex.quote(str(value))}" for name, value in (variables or {}).items()]
        if arguments:
            lines.append(f"set -- {shlex.join(arguments)}")
        name, text = (script.name, script.read_text()) if isinstance(script, Path) else ("script", script)
        return cls(name, "bash", "\n".join([*lines, text]))

    @classmethod
    def python(cls, script: Path, stdin: bytes = b"", *, include: Sequence[Path] = ()) -> Self:
        """The files in `include` run first, in the script's namespace. A node cannot import our modules."""
        return cls(script.name, "python", "".join(file.read_text() for file in (*include, script)), stdin)

    def titled(self, name: str, purpose: str) -> Self:
        """Give a long-running Python script its own name in `ps`, so that `pkill python3` misses it."""
        return replace(self, source=f"{_TITLE.read_text()}set_title({name!r}, {purpose!r})\n{self.source}")

    def run(self, runner: Runner, *, seconds: float = 60, check: bool = True) -> Completed:
        """With `check`, a failure raises `NodeError`, or `ToolError` if Python ran out of memory."""
        command, stdin = self.invocation(runner)
        if self.interpreter == "python":
            command = _DETECT_OUT_OF_MEMORY.format(command, OUT_OF_MEMORY)
        done = runner.run(command, stdin=stdin, seconds=seconds)
        if check:
            if self.interpreter == "python" and done.status == OUT_OF_MEMORY:
                raise ToolError(f"{runner.name}: our {self.name} ran out of memory; raise memory_mb")
            runner.require(done, f"our {self.name}")
        return done

    def invocation(self, runner: Runner) -> tuple[str, bytes]:
        """The command that starts the interpreter, and that command's input."""
        source = self.source.encode(errors="surrogateescape")
        if self.interpreter == "bash":
            return _BASH, source
        loader = shlex.quote(f"import sys; exec(sys.stdin.buffer.read({len(source)}))")
        return f"{runner.interpreter} -ISBc {loader}", source + self.stdin
