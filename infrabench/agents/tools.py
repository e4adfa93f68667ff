"""The two tools that a model gets, in the built-in loop and over MCP."""

from collections.abc import Mapping
from typing import Any

from infrabench.agents.api import DEFAULT_TIMEOUT_S, Session
from infrabench.results.model import CLAIMS

SHELL = (
    "Run a bash command on a node, and get its output and exit code. Each call is a new shell,"
    " with no terminal and no input. Long output is cut in the middle. A nohup job runs on."
)
FINISH = "End your work, with a claim and a handover note for whoever takes over."


def schemas(session: Session) -> list[dict[str, Any]]:
    """Each has a name, a description and its parameters' JSON Schema."""
    shell = {
        "command": {"type": "string"},
        "node": {
            "type": "string",
            "enum": list(session.nodes),
            "description": f"Default: {session.nodes[0]}",
        },
        "timeout": {
            "type": "number",
            "description": f"Seconds until it is killed. Default: {DEFAULT_TIMEOUT_S}",
        },
    }
    finish = {"claim": {"type": "string", "enum": list(CLAIMS)}, "note": {"type": "string"}}
    return [
        {
            "name": name,
            "description": text,
            "parameters": {"type": "object", "properties": given, "required": needed},
        }
        for name, text, given, needed in (
            ("shell", SHELL, shell, ["command"]),
            ("finish", FINISH, finish, ["claim", "note"]),
        )
    ]


def use(session: Session, name: str, arguments: object) -> str:
    """The tool's answer. A malformed call raises `ValueError`, with a message for the model."""
    if name not in ("shell", "finish"):
        raise ValueError(f"there is no tool {name[:40]!r}; use shell or finish")
    if not isinstance(arguments, Mapping):
        raise ValueError("the arguments must be a JSON object")
    if name == "finish":
        claim: Any = str(arguments.get("claim")).lower()
        session.finish(claim, str(arguments.get("note") or ""))
        return "Noted."
    command, node, timeout = (arguments.get(key) for key in ("command", "node", "timeout"))
    if not isinstance(command, str) or not isinstance(node or "", str):
        raise ValueError("command is required, and it and node must be strings")
    if not isinstance(timeout or 0, int | float | str):
        raise ValueError("timeout must be a number")
    return session._run(command, node, float(timeout) if timeout else None).text()
