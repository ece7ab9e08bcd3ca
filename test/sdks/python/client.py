import asyncio
import json

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


def defaults_of(schema):
    properties = schema.get("properties", {})
    return {key: one["default"] for key, one in properties.items() if "default" in one}


async def answer(_context, question):
    content = defaults_of(question.requested_schema)
    if "name" in question.requested_schema["properties"]:
        content["name"] = "Ada"
    return ElicitResult(action="accept", content=content)


async def all_tools(client):
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor is not None:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def call_every_tool(client):
    for tool in await all_tools(client):
        await client.call_tool(tool.name, defaults_of(tool.input_schema))


async def tour(client):
    reports = asyncio.Queue()

    async def on_progress(progress, total, _message):
        reports.put_nowait({"progress": progress, "total": total})

    seen = {
        "tools": await all_tools(client),
        "resources": (await client.list_resources()).resources,
        "templates": (await client.list_resource_templates()).resource_templates,
        "prompts": (await client.list_prompts()).prompts,
        "add": await client.call_tool("add", {"a": 2, "b": 3}),
        "fail": await client.call_tool("fail", {}),
        "count": await client.call_tool("count", {}, progress_callback=on_progress),
        "progress": [await reports.get() for _ in range(3)],
        "ask": await client.call_tool("ask", {}),
        "text": await client.read_resource("note://text"),
        "bytes": await client.read_resource("note://bytes"),
        "day": await client.read_resource("note://days/monday"),
        "greet": await client.get_prompt("greet", {"who": "Ada"}),
    }
    print(json.dumps(seen, default=lambda model: model.model_dump(by_alias=True, exclude_none=True)))


async def run(steps, target):
    first, *args = target
    server = first if first.startswith("http://") else StdioServerParameters(command=first, args=args)
    async with Client(server, elicitation_callback=answer) as client:
        await steps(client)
