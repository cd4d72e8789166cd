"""The chat: its history, the reply being written, and the box to type in."""

from collections.abc import Callable

import streamlit as st

import background
import forget_form
import messages
import model_page
import session
import welcome
from memory_tools import ForgetPlan, Message, NotFoundError, RemembrancerError, Turn, User
from safe_text import show_error, show_note

_MESSAGES_AT_ONCE = 60


def show(user: User, greet: Callable[[User, welcome.Send], None] = welcome.show) -> None:
    if not model_page.ready():
        return
    st.chat_input("Message Remembrancer", key=_box(user), on_submit=_send_typed, args=[user])
    thread = session.thread()
    with st.container():
        if thread is None:
            greet(user, send)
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


def send(user: User, text: str, thread: str | None = None) -> None:
    st.session_state[_box(user)] = text  # if it cannot be sent, it goes back into the box
    with session.reporting_errors():
        turn = background.start_turn(user, lambda: user.start(text, thread))
        del st.session_state[_box(user)]
        session.go(user.id, page=st.query_params.get("page"), thread=turn.thread)


def _box(user: User) -> str:
    return f"message_{user.id}"  # so that one user's draft is not left in another's box


def _send_typed(user: User) -> None:
    send(user, st.session_state[_box(user)], session.thread())


def _continue(user: User, start: Callable[[], Turn]) -> None:
    with session.reporting_errors():
        background.start_turn(user, start)


def _conversation(user: User, thread: str) -> None:
    turn, progress = background.turns().get((user.id, thread), (None, None))
    running = turn is not None and turn.running
    history = user.threads.messages(thread)
    if history and not history[-1].finished and (running or not _shows_something(history[-1])):
        history.pop()
    shown = st.session_state.get(f"shown_{thread}", _MESSAGES_AT_ONCE)
    if len(history) > shown and st.button("Show earlier messages", type="tertiary"):
        st.session_state[f"shown_{thread}"] = shown + _MESSAGES_AT_ONCE
        st.rerun()
    messages.show_history(user, history, shown)

    if turn and progress and running:
        messages.show_live(turn, progress)
        st.rerun()
    elif plan := user.pending_forget(thread):
        _question(user, thread, plan)
    elif history and (history[-1].role == "user" or not history[-1].finished):
        _offer_retry(user, thread, turn)
    else:
        background.turns().pop((user.id, thread), None)


def _shows_something(reply: Message) -> bool:
    return bool(
        reply.text
        or reply.saved
        or reply.refused
        or (reply.forgot and reply.forgot.erased_anything)
    )


def _question(user: User, thread: str, plan: ForgetPlan) -> None:
    def answer(approve: bool | ForgetPlan) -> None:
        _continue(user, lambda: user.start_confirm(thread, approve))
        st.rerun()

    with st.container(border=True, key="question"):
        st.subheader("Forget this?", anchor=False)
        forget_form.show(plan, on_yes=answer, on_no=lambda: answer(False))


def _offer_retry(user: User, thread: str, turn: Turn | None) -> None:
    try:
        if turn:
            turn.reply()
        st.caption("This message has no reply yet.")
    except RemembrancerError as error:
        show_error(str(error))
    st.button(
        "Retry",
        icon=":material/refresh:",
        on_click=_continue,
        args=[user, lambda: user.start_retry(thread)],
    )
