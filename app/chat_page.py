"""The chat: its history, the reply being written, and the box to type in."""

import time
from collections.abc import Callable
from dataclasses import replace
from html import escape

import streamlit as st

import background
import chat_box
import dialogs
import forget_form
import messages
import model_page
import session
import welcome
from memory_tools import ForgetPlan, Message, NotFoundError, Turn, User
from safe_text import literal, show_error, show_note

_MESSAGES_AT_ONCE = 60
_DOUBLE_CLICK = 2


def show(user: User, greet: Callable[[User, welcome.Send], None] = welcome.show) -> None:
    if not model_page.ready():
        return
    thread = session.thread()
    running, failure = background.state_of(user, thread) if thread else (None, None)
    if thread and not _exists(user, thread):
        if session.page() == "temporary":  # stay here: an ordinary chat would start saving
            session.go(user.id, page="temporary")
            st.toast("That temporary chat is gone. This is a new one.")
        else:
            session.go(user.id)
            show_error("There is no such chat. Pick another, or start anew.")
        thread = None
    chat_box.show(user, thread, running[0] if running else None)
    with st.container():
        if thread is None:
            greet(user, _suggest)
            return
        _conversation(user, thread, running, failure)


def _exists(user: User, thread: str) -> bool:
    try:
        return bool(user.threads.get(thread))
    except NotFoundError:
        return False


def show_temporary(user: User) -> None:
    if session.thread():
        show_note("Temporary chat: no memory is read, and it is gone when you leave.")
    show(session.temporary(user), welcome.show_temporary)


def _suggest(user: User, text: str, first: Callable[[], object] | None) -> None:
    """Start a chat with a button's text. A double click starts only one."""
    last, at, thread = st.session_state.get("suggested", (None, 0, None))
    with session.reporting_errors():
        if last != (user.owner, text) or time.monotonic() > at + _DOUBLE_CLICK:
            if first:
                first()
            thread = chat_box.start(user, lambda: user.start(text)).thread
            st.session_state["suggested"] = ((user.owner, text), time.monotonic(), thread)
        session.go(user.id, thread=thread)


def _continue(user: User, start: Callable[[], Turn]) -> None:
    with session.reporting_errors():
        chat_box.start(user, start)


def _conversation(
    user: User, thread: str, running: tuple[Turn, background.Job] | None, failure: str | None
) -> None:
    history = user.threads.messages(thread)
    last = history[-1] if history else None
    if last and last.role == "assistant" and (running or not _shows_something(last)):
        history.pop()  # a reply that is being written or replaced is drawn live
    if running and history and (edited := st.session_state.get(f"edited_{history[-1].id}")):
        history[-1] = replace(history[-1], text=edited)
    linked = st.query_params.get("message")
    at = next((at for at, m in enumerate(history) if linked in (m.id, *m.steps)), None)
    shown = st.session_state.get(f"shown_{thread}", _MESSAGES_AT_ONCE)
    shown = shown if at is None else max(shown, len(history) - at + 2)
    if len(history) > shown and st.button("Show earlier messages", type="tertiary"):
        st.session_state[f"shown_{thread}"] = shown + _MESSAGES_AT_ONCE
        st.rerun()
    asked = next((message for message in reversed(history) if message.role == "user"), None)
    plan = None if running else user.pending_forget(thread)
    clicks, message, words = st.session_state.get("found", (0, None, ()))
    place = escape(f"{thread} {linked} {clicks} {asked and asked.id} {bool(plan)}")
    st.container(key="place").html(f'<span data-place="{place}"></span>')  # for page.js to follow
    found = None if at is None else history[at]
    messages.show_history(user, history, shown, found, words if message == linked else ())

    with st.container():
        if running:
            messages.show_live(user, *running)
        elif plan:
            _question(user, thread, plan)
        elif asked:
            _offer_again(user, history, asked, failure)


def _shows_something(reply: Message) -> bool:
    forgot = reply.forgot and reply.forgot.erased_anything
    return bool(reply.finished or reply.text or reply.changed or reply.refused or forgot)


def _question(user: User, thread: str, plan: ForgetPlan) -> None:
    def answer(approve: bool | ForgetPlan) -> None:
        _continue(user, lambda: user.start_confirm(thread, approve))
        st.rerun()

    with st.container(border=True, key="question"):
        st.subheader("Forget this?", anchor=False)
        forget_form.show(plan, answer, lambda: answer(False), key=f"forget_{thread}")


def _offer_again(user: User, history: list[Message], asked: Message, failure: str | None) -> None:
    last, thread = history[-1], asked.thread
    answered = last.role == "assistant" and last.finished
    if failure:
        show_error(failure)
    elif not (answered or last.stopped):
        st.caption("This message has no reply yet.")
    if f"edited_{asked.id}" in st.session_state:
        st.caption("Your edit got no reply, so nothing was replaced. Its text is kept under Edit.")

    def regenerate() -> Turn:
        st.session_state.pop(f"edited_{asked.id}", None)
        return user.start_again(thread, message=asked.id)

    with st.container(horizontal=True, key="again"):
        st.button(
            "Regenerate" if answered else "Retry",
            icon=":material/refresh:",
            type="tertiary" if answered else "secondary",
            on_click=_continue,
            args=[user, regenerate],
        )
        if st.button("Edit my message", icon=":material/edit:", type="tertiary"):
            _edit(user, asked)
        if failure:
            model_page.link()


@dialogs.dialog("Edit and send again", width="medium")
def _edit(key: str, user: User, asked: Message) -> None:
    taught = [m for m in user.memories.all(include_expired=True) if m.source.is_message(asked.id)]
    draft = st.session_state.get(f"edited_{asked.id}", asked.text)
    with st.form(key, border=False):
        text = st.text_area("Your message", draft, key=f"{key}_text", height="content")
        undo = [
            memory.id
            for memory in taught
            if st.checkbox(
                f"Undo {'ending ' * memory.ended}“{literal(memory.fact)}”",
                True,
                f"{key}_{memory.id}",
            )
        ]
        st.caption("The old message and its reply are replaced, once there is a new reply.")
        if st.form_submit_button("Send", type="primary"):
            chat_box.start(
                user, lambda: user.start_again(asked.thread, text, message=asked.id, undo=undo)
            )
            st.session_state[f"edited_{asked.id}"] = text
            dialogs.close()
