"""Who is calling an agent server, and what they may reach. Anything not allowed here is refused."""

import hmac
from typing import Any

from langgraph_sdk import Auth

from memory_tools.base.errors import SettingsError
from memory_tools.context import Context
from memory_tools.serve.caller import settings

auth = Auth()


def _users_by_token() -> dict[str, str]:
    pairs = [entry.strip().partition("=") for entry in settings.tokens.split(",")]
    users = {token: user for user, _, token in pairs}
    if len(users) < len(pairs) or any(len(token) < 16 or not user for token, user in users.items()):
        raise SettingsError(
            "REMEMBRANCER_TOKENS is missing or wrong. Write user=token pairs with commas between "
            "them, each token different and of 16 characters or more."
        )
    return users


_USERS = _users_by_token()


@auth.authenticate
async def authenticate(headers: dict[Any, Any]) -> Auth.types.MinimalUserDict:
    """To use your identity provider instead, verify its token here and return the subject."""
    # LangGraph's server gives us bytes, and Aegra strings.
    header = headers.get(b"authorization") or headers.get("authorization", "").encode()
    scheme, _, given = header.partition(b" ")
    for token, user in _USERS.items():
        if scheme.lower() == b"bearer" and hmac.compare_digest(given, token.encode()):
            return {"identity": user, "is_authenticated": True}
    raise Auth.exceptions.HTTPException(401, "Send a valid token as `Authorization: Bearer …`.")


@auth.on
async def anything_else(ctx: Auth.types.AuthContext, value: Any) -> bool:
    return False


@auth.on.assistants
async def reading_assistants(ctx: Auth.types.AuthContext, value: Any) -> bool:
    return ctx.action in ("read", "search")


@auth.on.threads
async def own_threads(ctx: Auth.types.AuthContext, value: Any) -> dict[str, str]:
    """Stamps what is written with its owner, and returns the filter for what is read."""
    owner = {"owner": ctx.user.identity}
    if ctx.action in ("create", "update", "create_run"):
        if value.get("metadata") is None:
            value["metadata"] = {}
        value["metadata"].update(owner)
    return owner


@auth.on.store
async def own_memories(ctx: Auth.types.AuthContext, value: Any) -> bool:
    """Reading only: a change has to go through the tools, which keep the records consistent."""
    asked = tuple(value.get("namespace") or value.get("namespace_prefix") or ())
    own = settings.layout.namespace(Context(ctx.user.identity, settings.tenant), "memories")
    return ctx.action in ("get", "search") and asked == own
