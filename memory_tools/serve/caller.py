"""On a server the client writes the run's context, so the user must come from somewhere else."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from memory_tools.base.errors import InputError, SettingsError
from memory_tools.context import Context


class ActAsCaller(AgentMiddleware[Any, Context]):
    """Makes the authenticated caller the context of every model call and tool call."""

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(_as_caller(request))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await handler(_as_caller(request))

    wrap_tool_call, awrap_tool_call = wrap_model_call, awrap_model_call


def _as_caller(request: Any) -> Any:
    server = request.runtime.server_info
    if not (server and server.user and server.user.is_authenticated):
        raise SettingsError("The server did not say who is calling. Add `auth` to its config file.")
    caller, claimed = Context(server.user.identity), request.runtime.context or {}
    for field in ("user_id", "tenant_id"):
        if claimed.get(field, getattr(caller, field)) != getattr(caller, field):
            raise InputError(f"The context's {field} is not your token's. Leave it out.")
    return replace(request, runtime=replace(request.runtime, context=caller))
