"""The paragraphs that tell an agent of a task's MCP servers, its skills and its further steps."""

import shlex
from collections.abc import Iterator, Sequence

from infrabench.tasks.package import values
from infrabench.tasks.package.model import Step
from infrabench.tasks.package.toml import Table

NEXT_STEP = "next-step"


def describe(environment: Table, node: str) -> Iterator[tuple[str, str]]:
    """Yield each paragraph for the brief, with the substitution that it is."""
    if servers := [_server(table) for table in environment.tables("mcp_servers")]:
        paragraph = "\n".join([f"This task has MCP servers, which you can call from {node}:", "", *servers])
        yield paragraph, "MCP servers as the agent's tools: their addresses, in the brief"
    if folder := values.absolute_path(environment, "skills_dir"):
        paragraph = f"This task has skills. Each is described by a SKILL.md below {folder} on {node}."
        yield paragraph, "skills as the agent's own: their folder, in the brief"


def brief_of(steps: Sequence[Step], at: int, node: str) -> str:
    """A step's brief, with the way to the next step."""
    if len(steps) == 1:
        return steps[at].brief
    end = "It is the last one."
    if at + 1 < len(steps):
        end = (
            f"When it is done, run `{NEXT_STEP} {at + 2}` on {node}. That grades this step for good, and "
            "prints the next one. If the command times out, run it again."
        )
    return f"{steps[at].brief.rstrip()}\n\nThis is step {at + 1} of {len(steps)}. {end}\n"


def _server(table: Table) -> str:
    name = values.required(table, "name")
    transport = table.choice("transport", ("stdio", "sse", "streamable-http", "http")) or "sse"
    if transport == "stdio":
        return f"- {name}: stdio, `{shlex.join([values.required(table, 'command'), *table.texts('args')])}`"
    if not isinstance(headers := table.get("headers") or {}, dict) or "${" in str(headers):
        raise table.error("headers", "no node gets the controller's variables; write a table of plain text")
    sent = "".join(f", with the header `{key}: {value}`" for key, value in headers.items())
    return f"- {name}: {transport} at {values.required(table, 'url')}{sent}"
