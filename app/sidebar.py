"""The sidebar: who is talking, the pages, and that person's chats."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

import forget_form
import session
from background import progress_bar
from memory_tools import (
    ForgetPlan,
    Message,
    RemembrancerError,
    Thread,
    UncleanError,
    User,
    counted,
    limits,
    load_settings,
)
from memory_tools.serve import sign_in
from safe_text import literal, show_error, show_note, without_markup

_THREADS_AT_ONCE = 25
_MOST_USERS = 1_000
_A_TURNS_MESSAGES = 20


def show(user: User) -> None:
    st.logo(session.FOLDER / "icon.svg", size="large")
    if sign_in.required():
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.text(st.user.get("name") or st.user.get("email") or user.id, width="stretch")
            st.button("Sign out", type="tertiary", on_click=st.logout)
    else:
        _user_switcher(user)
    with st.container(key="places", gap=None):
        _link("New chat", ":material/edit_square:", user, "chat")
        _link("Temporary chat", ":material/timer:", user, "temporary")
        _link("Memories", ":material/bookmarks:", user, "memories")
        _link("Import and export", ":material/swap_vert:", user, "transfer")
        _link("Model", ":material/memory:", user, "model")
    _threads(user)
    settings = load_settings()
    if settings.uses_embedded_model and (settings.model or settings.allow_download):
        show_note("The embedded model is small. See Model for a better one.")


def _link(label: str, icon: str, user: User, page: str) -> None:
    here = session.page() == page and session.thread() is None
    st.button(
        label,
        icon=icon,
        type="secondary" if here else "tertiary",
        width="stretch",
        on_click=session.go,
        args=[user.id],
        kwargs={"page": None if page == "chat" else page},
    )


def _user_switcher(user: User) -> None:
    # Someone who has stored nothing yet exists only in this tab.
    seen = st.session_state.setdefault("users_seen", set())
    seen.add(user.id)
    names = sorted({*session.assistant().users()[:_MOST_USERS], *seen}, key=str.casefold)
    st.session_state["user"] = user.id
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        st.selectbox("User", names, key="user", on_change=_switch_user)
        if st.button("", icon=":material/person_add:", help="Add a user", key="add_user"):
            _add_user()


def _switch_user() -> None:
    session.go(st.session_state["user"], page=st.query_params.get("page"))


@st.dialog("Add a user")
def _add_user() -> None:
    with st.form("add_user_form", border=False):
        name = st.text_input("Name", max_chars=limits.MAX_NAME, placeholder="Anna")
        st.caption("Each user has separate memories and chats. There are no passwords.")
        if st.form_submit_button("Add", type="primary"):
            try:
                session.go(session.assistant().user(name.strip()).id)
                st.rerun()
            except RemembrancerError as error:
                show_error(str(error))


def _threads(user: User) -> None:
    threads = user.threads.all()
    if not threads:
        return
    shown = st.session_state.get("threads_shown", _THREADS_AT_ONCE)
    hint, key = session.search_hint(user, "chats"), f"search_chats_{user.id}"
    query = st.text_input(
        hint, key=key, type="search", placeholder=hint, label_visibility="collapsed"
    )
    if user.threads.backlog().waiting > _A_TURNS_MESSAGES:
        _embedding(user)
    if query.strip():
        _found(user, query, threads)
        return
    with st.container(key="threads", gap=None):
        for at, thread in enumerate(threads):
            if at < shown or thread.id == session.thread():
                _thread_row(user, thread)
    if len(threads) > shown and st.button("Show older chats", type="tertiary"):
        st.session_state["threads_shown"] = shown + _THREADS_AT_ONCE
        st.rerun()


@st.fragment(run_every=5)
def _embedding(user: User) -> None:
    backlog = user.threads.backlog()
    if backlog.failure:
        show_note(f"Some chats can be found only by keyword for now. {backlog.failure}.")
    elif backlog.waiting:
        share = 1 - backlog.waiting / backlog.total
        st.progress(share, f"Keywords work. Preparing search by meaning: {int(100 * share)}%")


def _found(user: User, query: str, threads: list[Thread]) -> None:
    """The chats with that in their title, then those that match best, each with its message."""
    best: dict[str, Message] = {}
    with session.reporting_errors(), progress_bar():
        for message in user.threads.search(query, limit=100):
            best.setdefault(message.thread, message)
    by_id = {thread.id: thread for thread in threads}
    titled = [t.id for t in threads if query.strip().casefold() in t.title.casefold()]
    found = [by_id[id] for id in dict.fromkeys([*titled, *best]) if id in by_id]
    with st.container(key="threads", gap=None):
        for thread in found[:_THREADS_AT_ONCE]:
            _thread_row(user, thread)
            if thread.id in best:
                show_note(without_markup(best[thread.id].text[:1_000])[:200], "excerpt")


def _thread_row(user: User, thread: Thread) -> None:
    is_open = thread.id == session.thread()
    with st.container(horizontal=True, wrap=False, gap=None, vertical_alignment="center"):
        st.button(
            literal(thread.title),
            key=f"open_{thread.id}",
            type="secondary" if is_open else "tertiary",
            width="stretch",
            wrap=False,
            on_click=session.go,
            args=[user.id],
            kwargs={"thread": thread.id},
        )
        if not is_open:
            return
        if st.button("", icon=":material/edit:", help="Rename", key="rename", type="tertiary"):
            _rename(user, thread)
        if st.button("", icon=":material/delete:", help="Delete", key="delete", type="tertiary"):
            _delete(user, thread)


@st.dialog("Rename this chat")
def _rename(user: User, thread: Thread) -> None:
    with st.form("rename_form", border=False):
        title = st.text_input("Title", thread.title, max_chars=limits.MAX_NAME)
        if st.form_submit_button("Rename", type="primary"):
            try:
                user.threads.rename(thread.id, title)
                st.rerun()
            except RemembrancerError as error:
                show_error(str(error))


@st.dialog("Delete this chat?", width="medium")
def _delete(user: User, thread: Thread) -> None:
    def delete(plan: ForgetPlan | None = None) -> None:
        with session.reporting_errors():
            with suppress(*[UncleanError] if plan else []):  # forgetting will meet it too
                user.threads.delete(thread.id)
            session.go(user.id)
            session.tell(f"Deleted, and forgot {user.forget(plan)}." if plan else "Deleted.")
        st.rerun()

    st.text(thread.title)
    learned = [memory.id for memory in user.memories.learned_in(thread.id)]
    label = f"Also forget the {counted(len(learned), 'memory', 'memories')} learned in it"
    if learned and st.toggle(label):
        plan = user.plan_forget(learned)
        elsewhere = tuple(mention for mention in plan.mentions if mention.thread != thread.id)
        forget_form.show(
            replace(plan, mentions=elsewhere),
            delete,
            st.rerun,
            "delete_chat",
            ("Delete and forget", "Cancel"),
        )
    elif st.button("Delete chat", type="primary"):
        delete()
