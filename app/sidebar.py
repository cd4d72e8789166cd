"""The sidebar: who is talking, the pages, and that person's chats."""

import streamlit as st

import access
import chat_list
import dialogs
import session
from memory_tools import User, limits
from memory_tools.serve import sign_in
from safe_text import literal, show_note

_MOST_USERS = 1_000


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
    with st.container(key="places", gap=None):
        _link("New chat", ":material/edit_square:", user, "chat")
        _link("Temporary chat", ":material/timer:", user, "temporary")
        _link("Memories", ":material/bookmarks:", user, "memories")
        _link("Import and export", ":material/swap_vert:", user, "transfer")
        _link("Model", ":material/memory:", user, "model")
    chat_list.show(user)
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
