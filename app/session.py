"""Where this browser tab is. The URL holds all of that, so a reload keeps it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import streamlit as st

import access
from memory_tools import Assistant, RemembrancerError, Settings, User, load_settings
from memory_tools.cli import terminal
from memory_tools.serve import sign_in
from safe_text import literal, show_error

FOLDER = Path(__file__).parent


@st.cache_resource(show_spinner=False, on_release=Assistant.close)
def assistant() -> Assistant:
    """One for all tabs, with the options that `remembrancer` was started with."""
    return Assistant.open(settings=load_settings(**terminal.flags))


def settings() -> Settings:
    return assistant().settings


def user() -> User:
    return access.user(assistant())


def key_of(user: User) -> str:
    """For what belongs to one user in one project."""
    project = getattr(user.owner, "project", "")
    return f"{user.id}_{project}" if project else user.id


def page() -> str:
    return st.query_params.get("page", "chat")


def thread() -> str | None:
    return st.query_params.get("thread") or None


def go(user: str, **where: str | None) -> None:
    """To a `page`, or to a `thread` and perhaps a `message` in it."""
    st.query_params.from_dict(_place(user, where))


def url(user: str, **where: str | None) -> str:
    return "?" + urlencode(_place(user, where))


def _place(user: str, where: dict[str, str | None]) -> dict[str, str]:
    """It stays in the project, unless it names another or leads to another user."""
    is_same = sign_in.required() or user == (st.query_params.get("user") or settings().user)
    project = st.query_params.get("project") if is_same else None
    place = {"user": None if sign_in.required() else user, "project": project, **where}
    return {name: value for name, value in place.items() if value}


def icon_button(
    verb: str, what: str, icon: str, key: str, action: Callable[..., object], *args: object
) -> None:
    """style.css shows only its icon. A screen reader says the verb and what it acts on."""

    def act() -> None:
        with reporting_errors():
            action(*args)

    label = f"{verb} {literal(what[:60])}"
    with st.container(key=f"icon_{key}", width="content"):
        st.button(label, key, verb, act, icon=f":material/{icon}:", type="tertiary")


def one_line_form(
    key: str, label: str, hint: str, limit: int, button: str, *, clears: bool, **on_submit: Any
) -> None:
    """A box and its button, side by side. What is typed is in the session state, under `key`."""
    with st.form(f"{key}_form", clears, border=False), st.container(horizontal=True, wrap=False):
        st.text_input(label, "", limit, key, placeholder=hint, label_visibility="collapsed")
        st.form_submit_button(button, **on_submit)


def temporary(user: User) -> User:
    """This tab's temporary chat. It ends when the tab shows anything else, a new one too."""
    handle: User | None = st.session_state.get("temporary")
    if not handle or handle.id != user.id or (not thread() and handle.threads.all()):
        handle = st.session_state["temporary"] = user.temporary()
    return handle


def search_hint(user: User, what: str) -> str:
    return f"Search {what}" + (", by keyword only" if user.memories.by_keyword_only else "")


def tell(news: str) -> None:
    """Show a line of good news when the page is next drawn."""
    st.session_state["news"] = news


@contextmanager
def reporting_errors() -> Iterator[None]:
    """For callbacks, which run before the page exists: keep the error until it does."""
    try:
        yield
    except RemembrancerError as error:
        st.session_state["error"] = str(error)


def show_notices() -> None:
    if "memory" in (settings().store, settings().checkpointer):
        st.warning(
            "Storage is set to `memory`, so what you say here is lost when the app stops. "
            "Remove that setting to keep it.",
            icon=":material/warning:",
        )
    if error := st.session_state.pop("error", None):
        with st.bottom:  # in view, however long the page
            show_error(error)
    if news := st.session_state.pop("news", None):
        st.toast(literal(news), icon=":material/check:")
