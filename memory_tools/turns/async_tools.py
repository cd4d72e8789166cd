"""Lets a turn, which runs on a thread, call tools that are only async, as MCP's are."""

import asyncio
import functools
import inspect
from contextvars import ContextVar
from typing import Any

from langchain_core.tools import StructuredTool, tool

callers_loop: ContextVar[asyncio.AbstractEventLoop] = ContextVar("callers_loop")
"""Set by `aask` and `astream`. A tool's connections belong to that loop, so it runs there."""


def callable_from_a_thread(given: Any) -> Any:
    given = tool(given) if inspect.iscoroutinefunction(given) else given
    if not isinstance(given, StructuredTool) or given.func or not (coroutine := given.coroutine):
        return given

    @functools.wraps(coroutine)
    def run(*args: Any, **kwargs: Any) -> Any:
        call: Any = coroutine(*args, **kwargs)
        if (loop := callers_loop.get(None)) and loop.is_running():
            return asyncio.run_coroutine_threadsafe(call, loop).result()
        return asyncio.run(call)

    return given.model_copy(update={"func": run})
