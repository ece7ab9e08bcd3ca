"""One tool, resource and prompt on the official Python SDK, over stdio."""

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("peer")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True, openWorldHint=False))
def echo(word: str) -> str:
    return word


@server.resource("note://first")
def note() -> str:
    return "A note."


@server.prompt()
def greet(who: str) -> str:
    return who


server.run()
