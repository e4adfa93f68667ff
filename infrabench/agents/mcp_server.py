"""An MCP server that offers a session's brief and tools, on standard input and output or over HTTP."""

import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from infrabench.agents import tools
from infrabench.agents.api import Session
from infrabench.core.version import VERSION

# The client's model sees it, so it names neither the scenario nor the benchmark.
NAME = "on-call"
PATH = "/mcp"

_BRIEF_TOOL = types.Tool(
    name="brief",
    description="The incident that you are paged for. Read it first.",
    input_schema={"type": "object", "properties": {}},
)
_BRIEF_RESOURCE = types.Resource(uri="incident://brief", name="brief", mime_type="text/markdown")
# It is for the program around the model, so it is not in the list of tools.
_USAGE_TOOL = "report_usage"
_SHUTDOWN_S = 5


def serve_stdio(session: Session) -> None:
    """Returns when the client closes standard input."""
    server = _server(session)

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


@contextmanager
def serving_http(
    session: Session, listener: socket.socket, token: str, report_usage: Callable[[object], None]
) -> Iterator[None]:
    """Serve streamable HTTP in a thread. Requests that are in progress at the end are still answered."""
    # A web page cannot know the token, so there is no need to check the Host header against DNS rebinding.
    # That check would also refuse a client that comes through a reverse proxy.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = _server(session, report_usage).streamable_http_app(
        streamable_http_path=PATH, json_response=True, stateless_http=True, transport_security=any_host
    )

    async def authenticate(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if not (secrets.compare_digest(given.encode(), token.encode()) and scheme.lower() == "bearer"):
                refusal = "the token is missing or wrong; use the one in this trial's mcp.json\n"
                await PlainTextResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
                return
        await app(scope, receive, send)

    config = uvicorn.Config(
        authenticate, ws="none", log_config=None, log_level="critical", timeout_graceful_shutdown=_SHUTDOWN_S
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2 * _SHUTDOWN_S)


def _server(session: Session, report_usage: Callable[[object], None] | None = None) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        offered = [
            types.Tool(name=tool["name"], description=tool["description"], input_schema=tool["parameters"])
            for tool in tools.schemas(session)
        ]
        return types.ListToolsResult(tools=[_BRIEF_TOOL, *offered])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        text, is_error = session.brief, False
        try:
            if call.name == _USAGE_TOOL and report_usage:
                report_usage(call.arguments or {})
                text = "Noted."
            elif call.name != _BRIEF_TOOL.name:
                text = await anyio.to_thread.run_sync(tools.use, session, call.name, call.arguments or {})
        except (ValueError, OverflowError) as error:
            text, is_error = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    async def list_resources(*_: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[_BRIEF_RESOURCE])

    async def read_resource(_: object, request: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if request.uri != _BRIEF_RESOURCE.uri:
            raise MCPError(types.INVALID_PARAMS, f"there is no such resource; read {_BRIEF_RESOURCE.uri}")
        brief = types.TextResourceContents(uri=request.uri, mime_type="text/markdown", text=session.brief)
        return types.ReadResourceResult(contents=[brief])

    return Server(
        NAME,
        version=VERSION,
        instructions=session.brief,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )
