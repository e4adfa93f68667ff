"""A lab's brief and shell, for any MCP client."""

from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

import infrabench
from infrabench.agents import tools
from infrabench.agents.api import Session


def serve(session: Session) -> None:
    """On standard input and output, until the client leaves. Nothing here names the scenario."""
    server = MCPServer(
        "on-call", instructions=session.brief, version=infrabench.__version__, log_level="ERROR"
    )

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

    @server.tool(description=tools.FINISH, structured_output=False)
    def finish(claim: Literal["resolved", "escalate"], note: str = "") -> str:
        return use("finish", claim=claim, note=note)

    server.resource("incident://brief", name="brief", mime_type="text/markdown")(brief)
    server.run()
