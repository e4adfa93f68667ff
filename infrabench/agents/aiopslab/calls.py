"""The one call in a model's reply. It is parsed, and never evaluated."""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import Any

_LONGEST = 100_000
_FENCED = re.compile(r"```(?:\w*[ \t]*\n)?(.*?)```", re.DOTALL)
# Models often leave the quotes inside a command unescaped.
_LOOSE_SHELL = re.compile(r"exec_shell\(\s*(?:command\s*=\s*)?([\"'])(.*)\1\s*\)", re.DOTALL)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: list[Any]
    keywords: dict[str, Any]


def parse(reply: object) -> Call:
    """A mistake raises `ValueError`, with a message for the model."""
    if not isinstance(reply, str) or len(reply) > _LONGEST:
        raise ValueError(f"a reply is text of at most {_LONGEST} characters")
    blocks = [block.strip() for block in _FENCED.findall(reply.replace("\r\n", "\n"))]
    if len(blocks) != 1:
        raise ValueError(f"the reply has {len(blocks)} code blocks; write exactly one, with one call in it")
    try:
        with warnings.catch_warnings(action="ignore"):  # ignore warnings about the shell's backslashes
            call = ast.parse(blocks[0], mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
            return Call(call.func.id, [ast.literal_eval(argument) for argument in call.args], keywords)
    except SyntaxError:
        if loose := _LOOSE_SHELL.fullmatch(blocks[0]):
            return Call("exec_shell", [loose[2]], {})
    except (ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise ValueError('write one call whose arguments are plain values, such as exec_shell("uptime")')
