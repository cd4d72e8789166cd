"""The official SDK's client, talking to the real command over stdio."""

import os
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from helpers import COMMAND


@contextmanager
def mcp_client(user):
    server = StdioServerParameters(
        command=COMMAND, args=["mcp", "--user", user], env=dict(os.environ)
    )
    with start_blocking_portal() as loop, loop.wrap_async_context_manager(Client(server)) as client:
        yield SimpleNamespace(
            tools=lambda: {tool.name: tool for tool in loop.call(client.list_tools).tools},
            call=lambda name, **arguments: loop.call(partial(client.call_tool, name, arguments)),
        )
