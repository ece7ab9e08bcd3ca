import socket
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("peer", version="1.0.0")
safe_tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))


class Sum(BaseModel):
    sum: int


class Person(BaseModel):
    name: str


@safe_tool
def add(a: int, b: int) -> Sum:
    """Add two integers."""
    return Sum(sum=a + b)


@safe_tool
def fail() -> str:
    """Always fail."""
    raise ToolError("It went wrong.")


@safe_tool
async def count(context: Context) -> str:
    """Count to three, and report each step."""
    for step in (1, 2, 3):
        await context.report_progress(step, 3)
    return "Counted to 3."


def ask_for_name() -> Elicit[Person]:
    return Elicit("What is your name?", Person)


# A resolver works in both eras, where `Context.elicit` needs a handshake.
@safe_tool
def ask(answer: Annotated[ElicitationResult[Person], Resolve(ask_for_name)]) -> str:
    """Ask for the user's name."""
    return f"Hello, {answer.data.name}." if answer.action == "accept" else "No answer."


@server.resource("note://text", name="text", mime_type="text/plain")
def text() -> str:
    return "Grüße, 世界"


@server.resource("note://bytes", name="bytes", mime_type="application/octet-stream")
def binary() -> bytes:
    return bytes([0, 255, 128])


@server.resource("note://days/{day}", name="day")
def notes_for(day: str) -> str:
    return f"Notes for {day}."


@server.prompt()
def greet(who: str) -> str:
    return f"Greet {who}."


def serve_stdio():
    server.run()


def serve_http():
    # The SDK's own runner does not say which port it got, so the socket is opened here.
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app())).run([listener])
