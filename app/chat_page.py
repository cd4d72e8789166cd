"""The chat: its history, the reply being written, and the box to type in."""

import time
from collections.abc import Callable
from dataclasses import replace
from html import escape

import streamlit as st

import background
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
    box = _box(user, thread)
    if thread and (unsent := background.unsent(user, thread)):
        st.session_state[box] = unsent.result
        show_error(str(unsent.error))
    st.chat_input("Message Remembrancer", key=box, on_submit=_send_typed, args=[user, thread, box])
    with st.container():
        if thread is None:
            greet(user, _suggest)
            return
        try:
            _conversation(user, thread)
        except NotFoundError:
            if session.page() == "temporary":  # stay here: an ordinary chat would start saving
                session.go(user.id, page="temporary")
                session.tell("That temporary chat is gone. This is a new one.")
            else:
                session.go(user.id)
                st.session_state["error"] = "There is no such chat. Pick another, or start anew."
            st.rerun()


def show_temporary(user: User) -> None:
    if session.thread():
        show_note("Temporary chat: no memory is read, and it is gone when you leave.")
    show(session.temporary(user), welcome.show_temporary)


def _box(user: User, thread: str | None) -> str:
    """Each chat has its own, so that a draft stays where it was typed."""
    return f"message_{session.page()}_{session.key_of(user).encode().hex()}_{thread}"


def _send_typed(user: User, thread: str | None, box: str) -> None:
    st.session_state[box] = text = st.session_state[box]  # if it cannot be sent, it stays there
    with session.reporting_errors():
        if thread and background.state_of(user, thread)[0]:
            background.queue_turn(user, thread, text)
        else:
            _start(user, lambda: user.start(text, thread))
        del st.session_state[box]


def _suggest(user: User, text: str) -> None:
    """Start a chat with a button's text. A double click starts only one."""
    last, at, thread = st.session_state.get("suggested", (None, 0, None))
    with session.reporting_errors():
        if last != (user.owner, text) or time.monotonic() > at + _DOUBLE_CLICK:
            thread = _start(user, lambda: user.start(text)).thread
            st.session_state["suggested"] = ((user.owner, text), time.monotonic(), thread)
        session.go(user.id, thread=thread)


def _start(user: User, start: Callable[[], Turn]) -> Turn:
    turn = background.start_turn(user, start)
    session.go(user.id, page=st.query_params.get("page"), thread=turn.thread)
    return turn


def _continue(user: User, start: Callable[[], Turn]) -> None:
    with session.reporting_errors():
        _start(user, start)


def _conversation(user: User, thread: str) -> None:
    running, failure = background.state_of(user, thread)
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
    place = escape(f"{thread} {linked} {asked and asked.id}")
    st.container(key="place").html(f'<span data-place="{place}"></span>')  # for page.js to follow
    messages.show_history(user, history, shown, None if at is None else history[at])

    with st.container():
        if running:
            messages.show_live(user, *running)
        elif plan := user.pending_forget(thread):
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
            _start(user, lambda: user.start_again(asked.thread, text, message=asked.id, undo=undo))
            st.session_state[f"edited_{asked.id}"] = text
            dialogs.close()
