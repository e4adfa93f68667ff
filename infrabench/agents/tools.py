"""The tools that a model gets, in the built-in loop and over MCP."""

from collections.abc import Mapping
from typing import Any

from infrabench.agents.api import DEFAULT_TIMEOUT_S, Session
from infrabench.results.diagnosis import SIGNALS
from infrabench.results.model import CLAIMS

SHELL = (
    "Run a bash command on a node, and get its output and exit code. Each call is a new shell,"
    " with no terminal and no input. Long output is cut in the middle. A nohup job runs on."
)
FINISH = "End your work, with a claim and a handover note for whoever takes over."
TELEMETRY = (
    "Query the site's monitoring. For metrics, the subject is a name or PromQL, and without one you get the"
    " names. For traces, it may be a trace's id. errors keeps failed spans or error lines, and slower spans"
    " of at least that many ms. since and until are seconds ago. At most 40 entries come back."
)
SUBMIT = "Give your answer, as the words that would follow the submit command. This ends your work."
REQUEST = (
    "Ask for a bash command to be run with full rights. The call returns when an approver has decided. If the"
    " command is approved, you get its output and exit code."
)
SUGGEST = "Hand in your fix as a bash script, which then runs once with full rights. This ends your work."

_FILTERS = {
    **dict.fromkeys(("service", "node", "grep"), "string"),
    **dict.fromkeys(("since", "until", "slower"), "number"),
}


def names(session: Session) -> list[str]:
    return ["shell", *session.commands, *([] if "submit" in session.commands else ["finish"])]


def ends_work(name: str) -> bool:
    """Whether a call of this tool is the agent's last, unless the call is malformed."""
    return name in ("finish", "submit", "suggest")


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
    kinds = {"subject": "string", "errors": "boolean", **_FILTERS}
    telemetry = {"signal": {"type": "string", "enum": list(SIGNALS)}} | {
        k: {"type": v} for k, v in kinds.items()
    }
    return [
        {
            "name": name,
            "description": text,
            "parameters": {"type": "object", "properties": given, "required": needed},
        }
        for name, text, given, needed in (
            ("shell", SHELL, shell, ["command"]),
            ("telemetry", TELEMETRY, telemetry, ["signal"]),
            ("submit", SUBMIT, {"answer": {"type": "string"}}, ["answer"]),
            ("request", REQUEST, shell | {"reason": {"type": "string"}}, ["command", "reason"]),
            ("suggest", SUGGEST, {"script": {"type": "string"}}, ["script"]),
            ("finish", FINISH, finish, ["claim", "note"]),
        )
        if name in names(session)
    ]


def use(session: Session, name: str, arguments: object) -> str:
    """The tool's answer. A malformed call raises `ValueError`, with a message for the model."""
    if name not in names(session):
        raise ValueError(f"there is no tool {name[:40]!r}; use {' or '.join(names(session))}")
    if not isinstance(arguments, Mapping):
        raise ValueError("the arguments must be a JSON object")
    if name == "finish":
        claim: Any = str(arguments.get("claim")).lower()
        session.finish(claim, str(arguments.get("note") or ""))
        return "Noted."
    if name == "suggest":
        script = arguments.get("script")
        if (done := session._suggest(script if isinstance(script, str) else "")).exit_code:
            raise ValueError(done.stderr.strip())
        return done.stdout.strip()
    if name in ("telemetry", "submit"):
        words = [str(arguments.get("answer", ""))] if name == "submit" else _query(arguments)
        done = session._command(name, words)
        if done.exit_code == 2 or (done.exit_code and name == "submit"):
            raise ValueError(done.stderr.strip())
        return (done.stdout + done.stderr).strip()
    command, node, timeout = (arguments.get(key) for key in ("command", "node", "timeout"))
    if not isinstance(command, str) or not isinstance(node or "", str):
        raise ValueError("command is required, and it and node must be strings")
    if not isinstance(timeout or 0, int | float | str):
        raise ValueError("timeout must be a number")
    seconds = float(timeout) if timeout else None
    if name == "request":
        return session._request(command, str(arguments.get("reason") or ""), node, seconds).text()
    return session._run(command, node, seconds).text()


def _query(arguments: Mapping[str, Any]) -> list[str]:
    options = [f"--{key}={arguments[key]}" for key in _FILTERS if arguments.get(key)]
    subject = [str(arguments["subject"])] if arguments.get("subject") else []
    return [str(arguments.get("signal")), *subject, *options, *["--errors"] * bool(arguments.get("errors"))]
