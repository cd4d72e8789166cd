"""The box to type in, with its files and its Stop. What cannot be sent stays in it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

import background
import session
from memory_tools import NotFoundError, Turn, User, limits
from safe_text import show_error, show_note


def show(user: User, thread: str | None, running: Turn | None) -> None:
    box = _key(user, thread)
    if thread and (unsent := background.unsent(user, thread)):
        _keep(box, *unsent.result)
        show_error(str(unsent.error))
    with st.bottom.container(key="held", gap=None):
        for number, file in enumerate(held := st.session_state.get(f"files_{box}", [])):
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                show_note(f"To be sent with your message: {file.name}", "file")
                key = f"unattach_{number}"
                session.icon_button("Remove", file.name, "close", key, held.remove, file)
    st.chat_input(
        "Message Remembrancer",
        key=box,
        accept_file="multiple",
        max_upload_size=limits.MAX_FILE_BYTES // 10**6,
        on_submit=_submit,
        args=[user, thread],
    )
    if running:
        stop = partial(running.stop, keep=True)
        st.bottom.button("Stop", "stop", icon=":material/stop_circle:", on_click=stop)


def start(user: User, begin: Callable[[], Turn]) -> Turn:
    turn = background.start_turn(user, begin)
    session.go(user.id, page=st.query_params.get("page"), thread=turn.thread)
    return turn


def _key(user: User, thread: str | None) -> str:
    """Each chat has its own, so that a draft stays where it was typed."""
    return f"message_{session.page()}_{session.key_of(user).encode().hex()}_{thread}"


def _keep(box: str, text: str, files: list[Any]) -> None:
    st.session_state[box], st.session_state[f"files_{box}"] = text, files


def _submit(user: User, thread: str | None) -> None:
    typed = st.session_state[box := _key(user, thread)]
    text, files = typed.text, [*st.session_state.get(f"files_{box}", []), *typed.files]
    _keep(box, text, files)
    with session.reporting_errors():
        try:
            if thread and background.state_of(user, thread)[0]:
                background.queue_turn(user, thread, text, files)
            else:
                start(user, lambda: user.start(text, thread, files=files))
        except NotFoundError:  # another tab has deleted it, and the page will offer a new one
            _keep(_key(user, None), text, files)
        del st.session_state[box], st.session_state[f"files_{box}"]


def drop_files(page: str) -> None:
    """Those that wait in any box of that page."""
    for key in [key for key in st.session_state if str(key).startswith(f"files_message_{page}_")]:
        del st.session_state[key]
