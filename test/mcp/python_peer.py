"""The official Python SDK as a server (`serve FILE`), or as a client (`call MODE TARGET TOOL ARGS`)."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer


def serve(path):
    server = MCPServer("notes")

    @server.tool()
    def append(text: str) -> str:
        with open(path, "a") as file:
            file.write(text)
        return "appended"

    server.run()


async def call(mode, target, tool, args):
    """Repeats the call while it has not run yet, and prints every answer. TARGET is a URL or a command, in JSON."""
    target = json.loads(target)
    server = target if isinstance(target, str) else StdioServerParameters(command=target[0], args=target[1:])
    async with Client(server, mode=mode) as client:
        print(client.protocol_version, [each.name for each in (await client.list_tools()).tools], flush=True)
        while True:
            text = (await client.call_tool(tool, json.loads(args))).content[0].text
            print(text, flush=True)
            if "has not run yet" not in text:
                return


if sys.argv[1] == "serve":
    serve(sys.argv[2])
else:
    asyncio.run(call(*sys.argv[2:]))
