"""Who a run belongs to, and where that person's data lives in the store."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

from memory_tools.base.errors import InputError, SettingsError
from memory_tools.base.limits import MAX_GROUPS, MAX_NAME, checked

Namespace = tuple[str, ...]

DEFAULT_TEMPLATE = "{tenant_id}:{user_id}:memories"
GROUPS, PROJECT = "remembrancer:groups", "in:project"  # no encoded id has a colon
_TENANT, _USER = "{tenant_id}", "{user_id}"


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


@dataclass(frozen=True)
class InProject(Context):
    """A user within one project, whose records have one more label in their namespace."""

    project: str = ""
    """Its id, which stays when it is renamed."""


@dataclass(frozen=True)
class Group(Context):
    """The owner of facts that several users read. Its name stands as the `user_id`."""


@dataclass(frozen=True)
class Scope:
    """A run's project and groups, as the middleware tells its tools. No JSON can pass for one."""

    project: str
    groups: tuple[str, ...]


def within(owner: Context, project: str = "") -> Context:
    """The same person, in the project with that id or, with none, outside any."""
    ids = (owner.user_id, owner.tenant_id)
    return InProject(*ids, project) if project else Context(*ids)


def group_names(groups: Iterable[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([groups] if isinstance(groups, str) else groups))
    if len(names) > MAX_GROUPS:
        raise InputError(f"That is over the limit of {MAX_GROUPS} groups for a user. Name fewer.")
    return tuple(checked(name, "group's name", MAX_NAME) for name in names)


def project_of(owner: Context) -> str:
    return owner.project if isinstance(owner, InProject | ChatContext) else ""


@dataclass(frozen=True, eq=False)
class ChatContext(Context):
    """For a host whose `thread_id` is not the id of the chat. It equals its user's `Context`."""

    chat: str = ""
    project: str = ""
    groups: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        return Context(self.user_id, self.tenant_id) == other

    __hash__ = Context.__hash__


def owner_of(context: Any) -> Context:
    """The user that a run's context names: any object or mapping with a `user_id`."""
    if isinstance(context, Context):
        return within(context, project_of(context))
    user, tenant = (
        context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
        for name in ("user_id", "tenant_id")
    )
    if user is None:
        raise SettingsError(
            "Memory needs a user. Pass context=Context(user_id=...), or any object with a user_id, "
            "to each run and each call."
        )
    return Context(str(user), default_tenant() if tenant is None else str(tenant))


@dataclass(frozen=True)
class Layout:
    """How a store's namespaces are made. It belongs to the store, so a client has no say in it."""

    template: str
    tenant: str
    """The only one, if the template has no place for a tenant."""

    def __post_init__(self) -> None:
        template_labels(self.template)

    @classmethod
    def from_environment(cls) -> "Layout":
        return cls(os.environ.get("REMEMBRANCER_NAMESPACE") or DEFAULT_TEMPLATE, default_tenant())

    def namespace(self, owner: Context, kind: str) -> Namespace:
        """Where one kind of record lives, such as ("users", "u42", "memories")."""
        if isinstance(owner, Group):
            return (GROUPS, encode(owner.tenant_id), encode(owner.user_id), kind)
        if project := project_of(owner):
            return (*self.namespace(within(owner), PROJECT), project, kind)
        labels = self._labels(kind)
        if _TENANT not in labels and owner.tenant_id != self.tenant:
            raise SettingsError(f"REMEMBRANCER_NAMESPACE would mix tenants. Add {_TENANT} to it.")
        ids = {_TENANT: encode(owner.tenant_id), _USER: encode(owner.user_id)}
        return tuple(ids.get(label, label) for label in labels)

    def unencoded(self, owner: Context) -> Namespace | None:
        """Where code that does not encode ids keeps this user's memories, if that is elsewhere."""
        if type(owner) is not Context:
            return None
        plain = tuple(map(decode, self.namespace(owner, "memories")))
        # The plain id "a%40b" is also how we spell the user "a@b", whose memories those are.
        is_an_encoding = all(encode(decode(label)) == label for label in plain)
        return None if is_an_encoding or "." in "".join(plain) or plain[0] == "langgraph" else plain

    def before_user(self, kind: str) -> Namespace:
        """The labels that all of the tenant's users share. The next one is the user's."""
        anyone = self.namespace(Context("anyone", self.tenant), kind)
        return anyone[: self._labels(kind).index(_USER)]

    def _labels(self, kind: str) -> Namespace:
        labels = template_labels(self.template)
        if kind == "memories":
            return labels
        return (*labels[:-1], kind) if labels[-1] == "memories" else ("remembrancer", *labels, kind)


@cache
def template_labels(template: str) -> Namespace:
    labels = tuple(template.split(":"))
    ids = [label for label in labels if not re.fullmatch(r"[A-Za-z0-9_-]+", label)]
    if ids not in ([_USER], [_TENANT, _USER]):
        raise SettingsError(
            f"REMEMBRANCER_NAMESPACE must have {_USER} as a label of its own, or users would share "
            f"memories. Write it like {DEFAULT_TEMPLATE}, with plain words for other labels."
        )
    return labels


def encode(name: str) -> str:
    """Any text as a namespace label. Stores refuse dots, and some read `*` as "everyone"."""
    if name == "langgraph":  # reserved as a first label
        return "%6Canggraph"
    return quote(name, safe="").replace(".", "%2E")


def decode(label: str) -> str:
    return unquote(label)
