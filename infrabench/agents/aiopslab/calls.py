"""The one call in a model's reply. It is parsed, and never evaluated."""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import Any

_LONGEST = 100_000
_FENCED = re.compile(r"```(?:\w*[ \t]*\n)?(.*?)```", re.DOTALL)
# AIOpsLab does not read a command as a Python string. It takes the text between the outer quotes, in which
# only a quote can be escaped. So quotes may be unescaped, and every other backslash reaches the shell.
_SHELL = re.compile(
    r"""exec_shell\s*\(\s*(?:command\s*=\s*)?(?P<quote>"{3}|'{3}|"|')(?P<command>.*)(?P=quote)"""
    r"\s*(?:,\s*(?:timeout\s*=\s*)?(?P<timeout>\d{1,9}(?:\.\d+)?)\s*)?(?:,\s*)?\)",
    re.DOTALL,
)
_ESCAPED_QUOTE = re.compile(r"""\\(["'])""")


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
    if shell := _SHELL.match(blocks[0]):
        timeout = {"timeout": float(shell["timeout"])} if shell["timeout"] else {}
        return Call("exec_shell", [_ESCAPED_QUOTE.sub(r"\1", shell["command"])], timeout)
    try:
        with warnings.catch_warnings(action="ignore"):  # ignore warnings about backslashes
            call = ast.parse(blocks[0], mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
            return Call(call.func.id, [ast.literal_eval(argument) for argument in call.args], keywords)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise ValueError('write one call whose arguments are plain values, such as exec_shell("uptime")')
