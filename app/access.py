"""Whose data this tab may use."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any, cast

import streamlit as st

from memory_tools import Assistant, RemembrancerError, User, limits
from memory_tools.serve import sign_in

_COOKIES_LAST = timedelta(days=30)  # Streamlit's
_TRUSTED_FOR = 1
"""Seconds for which a session is not looked up again, in case another instance has ended it."""

_ended_here: set[str] = set()


class SignedOutError(RemembrancerError):
    pass


class _WhileSignedIn:
    """A `User` that works only as long as its session. Callbacks and dialogs outlive their page."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant, self._user = assistant, _in_place(assistant, str(st.user["sub"]))
        self._session, self._checked = _session(), float("-inf")
        self._ends = _began().timestamp() + 3600 * assistant.settings.session_hours

    def __getattr__(self, name: str) -> Any:
        self.check()
        return getattr(self._user, name)

    def check(self) -> None:
        if time.monotonic() > self._checked + _TRUSTED_FOR:
            if self._assistant.access.has_ended(self._session):
                _ended_here.add(self._session)
            self._checked = time.monotonic()
        if self._session in _ended_here or time.time() > self._ends:
            raise SignedOutError("Your session has ended. Sign in again.")


def user(assistant: Assistant) -> User:
    if not sign_in.required():
        sign_in.refuse_guarded_data(assistant)
        return _in_place(assistant, st.query_params.get("user") or assistant.settings.user)
    if not st.user.is_logged_in:
        raise SignedOutError
    assistant.access.guard()
    (signed_in := _WhileSignedIn(assistant)).check()
    return cast(User, signed_in)


def _in_place(assistant: Assistant, id: str) -> User:
    """The URL picks among this user's own projects. It has no say in their groups."""
    person, project = (
        assistant.user(id, groups=assistant.groups_of(id)),
        st.query_params.get("project"),
    )
    return (
        person.within(person.projects.get(limits.checked(project, "project", limits.MAX_NAME)).id)
        if project
        else person
    )


def name_of(user: User) -> str:
    given = sign_in.required() and (st.user.get("name") or st.user.get("email"))
    return str(given or user.id)


def sign_out(assistant: Assistant) -> None:
    _ended_here.add(_session())
    assistant.access.end(_session(), _began() + _COOKIES_LAST)
    st.logout()


@st.fragment(run_every=3)
def watch(user: User) -> None:
    """Clears a tab that is left open, once its session has ended."""
    try:
        _ = user.id
    except SignedOutError:
        st.rerun()


def _session() -> str:
    """The same in every tab that has this sign-in's cookie."""
    return repr([st.user.get(claim) for claim in ("sub", "iat", "nonce")])


def _began() -> datetime:
    return datetime.fromtimestamp(float(str(st.user.get("iat") or 0)), UTC)
