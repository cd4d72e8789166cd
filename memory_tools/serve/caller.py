"""On a server the client writes the run's context, so the user must come from somewhere else."""

from dataclasses import replace
from typing import Any

from memory_tools.base.errors import InputError, SettingsError
from memory_tools.context import Context
from memory_tools.middleware import MemoryMiddleware
from memory_tools.settings import load_settings
from memory_tools.store.store import Store
from memory_tools.user_memory import UserMemory

settings = load_settings()
"""The server's, read once, so that the graph and `auth` agree on where a caller's data is."""


class CallersMemory(MemoryMiddleware):
    """Gives each run the memory of the authenticated caller, whatever its context says."""

    def _memory_of(self, runtime: Any) -> UserMemory:
        return UserMemory.of(_as_caller(runtime))

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        return super().wrap_tool_call(
            replace(request, runtime=_as_caller(request.runtime)), handler
        )

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        request = replace(request, runtime=_as_caller(request.runtime))
        return await super().awrap_tool_call(request, handler)


def _as_caller(runtime: Any) -> Any:
    if isinstance(runtime.context, Context):
        return runtime  # only we can have put that there: a client sends JSON
    server = runtime.server_info
    if not (server and server.user and server.user.is_authenticated):
        raise SettingsError("The server did not say who is calling. Add `auth` to its config file.")
    caller, claimed = Context(server.user.identity, settings.tenant), runtime.context or {}
    for field in ("user_id", "tenant_id"):
        if claimed.get(field, getattr(caller, field)) != getattr(caller, field):
            raise InputError(f"The context's {field} is not your token's. Leave it out.")
    store = None if runtime.store is None else Store(runtime.store)
    if store:
        store.layout = settings.layout
    return replace(runtime, context=caller, store=store)
