"""The official Python SDK, on `MCPServer`. It takes the arguments that `../workload.js` describes,
and serves the same tools.
"""

import socket
import sys
from inspect import Parameter, Signature

import uvloop
from mcp.server.mcpserver import MCPServer
from pydantic import StrictFloat

transport, tool_count, *flags = sys.argv[1:]


async def length(text: str) -> str:
    return str(len(text))


# A plain `float` would take a string for a number.
async def add(a: StrictFloat, b: StrictFloat) -> str:
    return f"{a + b:.15g}"


def lookup(index: int):
    async def run(**_arguments) -> str:
        return "Nothing."

    # The SDK makes a tool's schema from its signature.
    fields = {f"key_{index}": str, "limit": StrictFloat}
    run.__name__ = f"lookup_{index}"
    run.__signature__ = Signature(
        [Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind) for name, kind in fields.items()]
    )
    return run


called, options = [length, add], {}
if "realistic" in flags:
    import realistic

    called += realistic.TOOLS
    options = realistic.SERVER_OPTIONS

server = MCPServer("bench", version="1.0.0", log_level="ERROR", **options)
# The SDK traces every request unless this middleware is taken out.
server.middleware[:] = [
    each for each in server.middleware if type(each).__name__ != "OpenTelemetryMiddleware"
]
for tool in [*map(lookup, range(int(tool_count) - len(called))), *called]:
    name = tool.__name__
    server.add_tool(tool, description=f"The tool {name}.", structured_output=name == "quote")


async def serve_http():
    import uvicorn

    # It is slower with event streams, without sessions, and on h11 and asyncio's own loop.
    config = uvicorn.Config(
        server.streamable_http_app(json_response=True),
        http="httptools",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        # Connections stay idle while the other subjects are measured, and must not time out.
        timeout_keep_alive=3600,
    )
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    await uvicorn.Server(config).serve([listener])


uvloop.run(serve_http() if transport == "http" else server.run_stdio_async())
