"""The sidebar: who is talking, the pages, and that person's chats."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

import access
import background
import dialogs
import forget_form
import projects_page
import session
from memory_tools import ForgetPlan, Match, Thread, UncleanError, User, clock, limits
from memory_tools.base.receipt import counted
from memory_tools.serve import sign_in
from safe_text import literal, show_note

_MOST_USERS = 1_000
_CHATS_AT_ONCE = 25
_A_TURNS_MESSAGES = 20
_AGES = {"Today": 0, "Yesterday": 1, "Previous 7 days": 7, "Previous 30 days": 30}


def show(user: User) -> None:
    st.logo(session.FOLDER / "icon.svg", size="large")
    if sign_in.required():
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.text(access.name_of(user), width="stretch")
            st.button(
                "Sign out", type="tertiary", on_click=access.sign_out, args=[session.assistant()]
            )
    else:
        _user_switcher(user)
    projects_page.picker(user)
    with st.container(key="places", gap=None):
        _link("New chat", ":material/edit_square:", user, "chat")
        _link("Temporary chat", ":material/timer:", user, "temporary")
        _link("Memories", ":material/bookmarks:", user, "memories")
        _link("Projects and groups", ":material/folder:", user, "projects")
        _link("Review", ":material/rule:", user, "review")
        _link("Import and export", ":material/swap_vert:", user, "transfer")
        _link("Model", ":material/memory:", user, "model")
    _chats(user)
    settings = session.settings()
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
    names = sorted({*session.assistant().users()[:_MOST_USERS], user.id}, key=str.casefold)
    st.session_state["user"] = user.id
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False, gap="xsmall"):
        st.selectbox("User", names, key="user", on_change=_switch_user)
        session.icon_button("Add", "a user", "person_add", "add_user", _add_user)


def _switch_user() -> None:
    session.go(st.session_state["user"], page=st.query_params.get("page"))


@dialogs.dialog("Add a user")
def _add_user(key: str) -> None:
    with st.form(key, border=False):
        name = st.text_input("Name", "", limits.MAX_NAME, f"{key}_name", placeholder="Anna").strip()
        st.caption("Each user has separate memories and chats. There are no passwords.")
        if not st.form_submit_button("Add", type="primary"):
            return
    users = session.assistant().users()
    if name not in users and (alike := [u for u in users if u.casefold() == name.casefold()]):
        _ask_which(name, alike[0])
        st.rerun()
    _become(name)


@dialogs.dialog("Is it the same person?")
def _ask_which(key: str, name: str, existing: str) -> None:
    st.markdown(f"There is a user **{literal(existing)}** already.")
    if st.button(f"Go to {literal(existing)}", type="primary"):
        _become(existing)
    if st.button(f"Add {literal(name)} as another user"):
        _become(name)


def _become(name: str) -> None:
    session.go(session.assistant().add_user(name).id)
    dialogs.close()


def _chats(user: User) -> None:
    """By date, or those that a search finds."""
    if not (threads := user.threads.all()):
        return
    hint, key = session.search_hint(user, "chats"), f"search_chats_{user.id}"
    query = st.text_input(
        hint, key=key, type="search", placeholder=hint, label_visibility="collapsed"
    ).strip()
    with st.container():
        if user.threads.backlog().waiting > _A_TURNS_MESSAGES:
            _embedding(user)
    with st.container(key="threads", gap=None):
        if query:
            _found(user, query, threads, bool(user.projects.all()))
        else:
            _by_date(user, threads, bool(user.projects.all()))


@st.fragment(run_every=5)
def _embedding(user: User) -> None:
    backlog = user.threads.backlog()
    if backlog.failure:
        show_note(f"Some chats can be found only by keyword for now. {backlog.failure}.")
    elif backlog.waiting:
        share = 1 - backlog.waiting / backlog.total
        st.progress(share, f"Keywords work. Preparing search by meaning: {int(100 * share)}%")


def _by_date(user: User, threads: list[Thread], has_projects: bool) -> None:
    shown = st.session_state.get(key := f"threads_shown_{user.id}", _CHATS_AT_ONCE)
    threads = sorted(threads, key=lambda thread: not thread.pinned)
    listed = threads[:shown] + [t for t in threads[shown:] if t.id == session.thread()]
    for age, group in groupby(listed, key=_age):
        show_note(age, "group")
        for thread in group:
            _row(user, thread, has_projects)
    if len(threads) > shown and st.button("Show older chats", type="tertiary"):
        st.session_state[key] = shown + _CHATS_AT_ONCE
        st.rerun()


def _age(thread: Thread) -> str:
    if thread.pinned:
        return "Pinned"
    day = clock.local_day(thread.updated_at)
    days = (clock.today() - day).days
    return next((name for name, most in _AGES.items() if days <= most), f"{day:%B %Y}")


def _found(user: User, query: str, threads: list[Thread], has_projects: bool) -> None:
    """The chats with that in their title or their words; then any guesses."""
    matches: dict[str, Match] = {}
    with session.reporting_errors(), background.progress_bar():
        matches = {
            match.message.thread: match for match in user.search_chats(query, _CHATS_AT_ONCE)
        }
    by_id = {thread.id: thread for thread in threads}
    titled = [thread.id for thread in threads if query.casefold() in thread.title.casefold()]
    exact = dict.fromkeys([*titled[:_CHATS_AT_ONCE], *(id for id in matches if matches[id].exact)])
    near = [id for id in matches if id not in exact]
    if not exact:
        show_note("No chat has those words.", "group")
    for id in (id for id in [*exact, *near] if id in by_id):
        if near and id == near[0]:
            show_note("Guesses", "group")
        match = matches.get(id)
        _row(user, by_id[id], has_projects, match)
        if match:
            place = f"{match.message.place}: " if match.message.place else ""
            show_note(place + match.excerpt, "excerpt")


def _row(user: User, thread: Thread, has_projects: bool, match: Match | None = None) -> None:
    def open() -> None:
        message, words = (match.message.id, match.words) if match else (None, ())
        clicks = st.session_state.get("found", [0])[0] + 1  # so that a second click goes there too
        st.session_state["found"] = (clicks, message, words)
        session.go(user.id, thread=thread.id, message=message)

    def act() -> None:
        with session.reporting_errors():
            actions[st.session_state[f"menu_{thread.id}"]]()

    actions: dict[str, Callable[[], object]] = {
        "Rename": partial(_rename, user, thread),
        "Unpin" if thread.pinned else "Pin": lambda: user.threads.pin(thread.id, not thread.pinned),
        **({"Move": partial(projects_page.move_chat, user, thread.id)} if has_projects else {}),
        "Delete": partial(_delete, user, thread),
    }
    title = literal(thread.title)
    with st.container(horizontal=True, wrap=False, gap=None, vertical_alignment="center"):
        kind: Any = "secondary" if thread.id == session.thread() else "tertiary"
        st.button(title, f"open_{thread.id}", on_click=open, type=kind, width="stretch", wrap=False)
        st.menu_button(
            f"More for {title}",
            actions,
            key=f"menu_{thread.id}",
            on_click=act,
            type="tertiary",
            icon=":material/more_horiz:",
        )


@dialogs.dialog("Rename this chat")
def _rename(key: str, user: User, thread: Thread) -> None:
    with st.form(key, border=False):
        title = st.text_input("Title", thread.title, limits.MAX_NAME, f"{key}_title")
        if st.form_submit_button("Rename", type="primary"):
            user.threads.rename(thread.id, title)
            dialogs.close()


@dialogs.dialog("Delete this chat?", width="medium")
def _delete(key: str, user: User, thread: Thread) -> None:
    def delete(plan: ForgetPlan | None = None) -> None:
        background.stop_turn(user, thread.id)
        with session.reporting_errors():
            with suppress(*[UncleanError] if plan else []):  # forgetting will meet it too
                user.threads.delete(thread.id)
            if session.thread() == thread.id:
                session.go(user.id)
            session.tell(f"Deleted, and forgot {user.forget(plan)}." if plan else "Deleted.")
        dialogs.close()

    st.text(thread.title)
    learned = [memory.id for memory in user.memories.learned_in(thread.id)]
    label = f"Also forget the {counted(len(learned), 'memory', 'memories')} learned in it"
    if learned and st.toggle(label, key=f"{key}_also"):
        plan = user.plan_forget(learned)
        plan = replace(plan, mentions=tuple(m for m in plan.mentions if m.thread != thread.id))
        forget_form.show(plan, delete, dialogs.close, key, ("Delete and forget", "Cancel"))
    elif st.button("Delete chat", type="primary"):
        delete()
