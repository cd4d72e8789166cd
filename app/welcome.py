"""What an empty chat offers."""

from collections.abc import Callable

import streamlit as st

import passages_choice
import session
from memory_tools import User
from memory_tools.serve import sign_in
from safe_text import show_note

Send = Callable[[User, str, Callable[[], object] | None], None]
"""Starts a chat with a text, once anything else that it is given has run."""

_IDEAS = {
    "I'm learning Spanish and I have a cat called Miso.": ":material/bookmark_add:",
    "What do you know about me?": ":material/search:",
    "Forget that I have a cat.": ":material/ink_eraser:",
}
_CHATS_TO_KNOW_IT = 10
_DEMO_FACTS = {"demo-anna": "Lives in Kazan", "demo-bob": "Lives in Lisbon"}
_SIGN_IN_NEWS = {
    "out": "You have signed out.",
    "unreachable": "The sign-in provider cannot be reached. Try again in a moment.",
    "refused": "The provider did not sign you in. Try again, or ask whoever runs this app.",
}
_DEMO_QUESTION = "Which city do I live in?"


def show(user: User, send: Send) -> None:
    st.title("What should I remember?", anchor=False)
    st.caption(
        "Tell me about yourself and I will know it in your next chat. "
        "You can see all that I know, and I forget when you ask."
    )
    if project := user.current_project:
        show_note(f"In {project.name}: what you say stays in this project.")
        passages_choice.ask_once(user)
        return
    is_asking = passages_choice.ask_once(user)
    if len(user.threads.all()) >= _CHATS_TO_KNOW_IT:
        return
    with st.container(key="ideas", gap="xsmall"):
        for idea, icon in () if is_asking else _IDEAS.items():  # there is no room for both
            st.button(idea, icon=icon, width="stretch", on_click=send, args=[user, idea, None])
    if sign_in.required():
        return
    with st.container(border=True):
        st.markdown("**Two users, one question**")
        st.caption(
            f"This starts two demo users afresh with a city each, and asks “{_DEMO_QUESTION}” as "
            "one of them. Then come back with New chat and ask as the other."
        )
        with st.container(horizontal=True):
            for name in _DEMO_FACTS:
                st.button(f"Ask as {name}", on_click=_demo, args=[name, send])


def show_sign_in(news: str) -> None:
    st.title("Remembrancer", anchor=False)
    st.caption("An assistant that remembers you. Sign in, so that it knows whose memories to open.")
    if news := _SIGN_IN_NEWS.get(st.query_params.get("sign_in", ""), news):
        st.info(news)
    st.button("Sign in", type="primary", icon=":material/login:", on_click=st.login)


def show_temporary(user: User, send: Send) -> None:
    st.title("Temporary chat", anchor=False)
    st.caption(
        "It reads no memory and writes nothing to disk. It is gone when you leave or reload. "
        "A hosted model's provider still sees what you send."
    )


def _demo(name: str, send: Send) -> None:
    def start_clean() -> None:
        for other, fact in _DEMO_FACTS.items():
            user = session.assistant().user(other)
            if other == name or [memory.fact for memory in user.memories.all()] != [fact]:
                user.erase_everything()
                user.memories.save(fact)

    send(session.assistant().user(name), _DEMO_QUESTION, start_clean)
