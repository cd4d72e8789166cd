"""Joins a turn, which runs on a thread, to a caller and to tools that live on an event loop."""

import asyncio
import functools
import inspect
from collections.abc import AsyncGenerator, Callable
from concurrent import futures
from contextvars import ContextVar
from typing import Any

from langchain_core.tools import StructuredTool, Tool, tool

from memory_tools.assistant.events import Event
from memory_tools.assistant.turn import Turn
from memory_tools.base.errors import SettingsError

_caller: ContextVar[tuple[asyncio.AbstractEventLoop, futures.Future[Any]]] = ContextVar("caller")
"""Within a turn: the loop that awaits it, and a future that ends when the caller leaves."""


async def events_of(start: Callable[[], Turn]) -> AsyncGenerator[Event, None]:
    """Start a turn and give its events. Leaving stops it, even while it is still starting."""
    loop, left = asyncio.get_running_loop(), futures.Future[None]()

    def begin() -> Turn:
        _caller.set((loop, left))
        turn = start()
        left.add_done_callback(lambda _: turn.stop())
        return turn

    try:
        async for event in (await asyncio.to_thread(begin)).aevents():
            yield event
    finally:
        left.set_result(None)


def fit_for_a_turn(given: Any) -> Any:
    """The tool, callable from a thread even if it is only async, as MCP's are."""
    given = tool(given) if inspect.iscoroutinefunction(given) else given
    if getattr(given, "return_direct", False):
        raise SettingsError(
            f"The tool {given.name} has return_direct=True, and a turn ends only with the model's "
            "reply. Turn that off, or mount MemoryMiddleware on an agent of your own."
        )
    if not isinstance(given, StructuredTool | Tool) or given.func or not given.coroutine:
        return given
    coroutine: Any = given.coroutine

    @functools.wraps(coroutine)
    def run(*args: Any, **kwargs: Any) -> Any:
        if (caller := _caller.get(None)) is None:
            return asyncio.run(coroutine(*args, **kwargs))
        loop, left = caller  # the tool's connections belong to this loop
        call = asyncio.run_coroutine_threadsafe(coroutine(*args, **kwargs), loop)
        futures.wait([call, left], return_when=futures.FIRST_COMPLETED)
        call.cancel()  # if it is unfinished, the caller has left and their loop may never run it
        return call.result()

    return given.model_copy(update={"func": run})
