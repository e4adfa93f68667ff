"""A lab's brief and tools, for any MCP client."""

from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from infrabench.agents import tools
from infrabench.agents.api import Session
from infrabench.core.version import VERSION


def serve(session: Session) -> None:
    """On standard input and output, until the client leaves. Nothing here names the scenario."""
    server = MCPServer("on-call", instructions=session.brief, version=VERSION, log_level="ERROR")

    def use(name: str, **arguments: object) -> str:
        try:
            return tools.use(session, name, arguments)
        except ValueError as error:
            raise ToolError(str(error)) from None

    @server.tool(description="The incident that you are paged for. Read it first.", structured_output=False)
    def brief() -> str:
        return session.brief

    @server.tool(description=f"{tools.SHELL} Nodes: {', '.join(session.nodes)}.", structured_output=False)
    def shell(command: str, node: str = session.nodes[0], timeout: float | None = None) -> str:
        return use("shell", command=command, node=node, timeout=timeout)

    def finish(claim: Literal["resolved", "escalate"], note: str = "") -> str:
        return use("finish", claim=claim, note=note)

    def telemetry(
        signal: Literal["logs", "metrics", "traces", "alerts"],
        subject: str = "",
        service: str = "",
        node: str = "",
        grep: str = "",
        errors: bool = False,
        slower: float = 0,
        since: float = 0,
        until: float = 0,
    ) -> str:
        filters = {"service": service, "node": node, "grep": grep, "errors": errors, "slower": slower}
        return use("telemetry", signal=signal, subject=subject, since=since, until=until, **filters)

    def submit(answer: str) -> str:
        return use("submit", answer=answer)

    for tool, text in ((telemetry, tools.TELEMETRY), (submit, tools.SUBMIT), (finish, tools.FINISH)):
        if tool.__name__ in tools.names(session):
            server.add_tool(tool, description=text, structured_output=False)

    server.resource("incident://brief", name="brief", mime_type="text/markdown")(brief)
    server.run()
