"""Who a run belongs to, and where that person's data lives in the store."""

import os
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from memory_tools.limits import MAX_NAME, checked

Namespace = tuple[str, ...]


def default_tenant() -> str:
    return os.environ.get("REMEMBRANCER_TENANT") or "users"


@dataclass(frozen=True)
class Context:
    """The user of one run. Your code sets it; the model neither sees nor chooses it."""

    user_id: str
    tenant_id: str = field(default_factory=default_tenant)

    def __post_init__(self) -> None:
        checked(self.user_id, "user id", MAX_NAME)
        checked(self.tenant_id, "tenant id", MAX_NAME)


def namespace(owner: Context, kind: str) -> Namespace:
    """Where one kind of record lives, such as ("users", "u42", "memories")."""
    return (encode(owner.tenant_id), encode(owner.user_id), kind)


def encode(name: str) -> str:
    """Any text as a namespace label. Stores refuse dots, and some read `*` as "everyone"."""
    if name == "langgraph":  # reserved as a first label
        return "%6Canggraph"
    return quote(name, safe="").replace(".", "%2E")


def decode(label: str) -> str:
    return unquote(label)
