"""On the memories page: pausing, the use of past chats, and standing instructions."""

import streamlit as st

import session
from memory_tools import User, limits


def show(user: User) -> None:
    choices = user.preferences.get()

    def key(name: str) -> str:
        """It changes with the stored value, so a box never shows what another tab has replaced."""
        return f"{name}_{user.id}_{hash(getattr(choices, name))}"

    def keep(name: str) -> None:
        with session.reporting_errors():
            user.preferences.update(**{name: st.session_state[key(name)]})
            session.tell("Saved.")

    with st.expander("Preferences and standing instructions"):
        for name, label in (
            ("saving", "Save new memories from chats"),
            ("past_chats", "Let the assistant look at my other chats"),
        ):
            st.toggle(label, getattr(choices, name), key(name), on_change=keep, args=[name])
        with st.form("instructions", border=False):
            st.text_area(
                "Standing instructions, given to the model with every message",
                choices.instructions,
                key=key("instructions"),
                max_chars=limits.MAX_INSTRUCTIONS,
                placeholder="Use metric units. Skip the pleasantries.",
            )
            st.form_submit_button("Keep instructions", on_click=keep, args=["instructions"])
    if not choices.saving:
        st.info(
            "Saving is paused: nothing new is learned from your chats.", icon=":material/pause:"
        )
