"""A server and a client on the official Python SDK. `../index.ts` describes the modes.

Each mode imports only its own half of the SDK, as a real program would.
"""

import asyncio
import sys

mode, *target = sys.argv[1:]
if mode in ("stdio", "http"):
    import server

    server.serve_stdio() if mode == "stdio" else server.serve_http()
else:
    import client

    asyncio.run(client.run({"client": client.call_every_tool, "tour": client.tour}[mode], target))
