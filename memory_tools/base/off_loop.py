"""Runs our blocking code for an async agent.

It has threads of its own. An async store embeds on the loop's threads, so if we filled those with
callers that wait for the store, nothing would ever finish.
"""

import functools
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from langchain_core.runnables.config import ContextThreadPoolExecutor, run_in_executor
from langchain_core.tools import BaseTool, StructuredTool

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = ContextThreadPoolExecutor(max_workers=32)


def off_loop(function: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    @functools.wraps(function)
    async def on_a_thread(*args: P.args, **kwargs: P.kwargs) -> T:
        return await run_in_executor(_THREADS, function, *args, **kwargs)

    return on_a_thread


def also_async(tool: BaseTool) -> BaseTool:
    assert isinstance(tool, StructuredTool) and tool.func
    tool.coroutine = off_loop(tool.func)
    return tool
