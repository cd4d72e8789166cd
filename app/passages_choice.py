"""Whether the model is given passages of other chats unasked. A hosted one needs a yes."""

import streamlit as st

import session
from memory_tools import Choices, User


def ask_once(user: User) -> bool:
    """True if it is asking."""
    choices, is_here = user.preferences.get(), session.assistant().model_is_on_this_machine
    if is_here or choices.passages is not None or not (choices.past_chats and user.threads.all()):
        return False
    with st.container(border=True):
        st.markdown("**Bring up earlier chats without being asked?**")
        st.caption(
            "With each message, up to four passages of your other chats would go to the model's "
            "provider. Each reply shows which. You can change this on the Memories page."
        )
        with st.container(horizontal=True):
            st.button("Yes, bring them up", type="primary", on_click=_keep, args=[user, True])
            st.button("No, only when asked", on_click=_keep, args=[user, False])
    return True


def toggle(user: User, choices: Choices) -> None:
    is_here = session.assistant().model_is_on_this_machine
    is_on = choices.wants_passages(by_default=is_here)
    # A yes for a model on this machine is not one for a provider that is connected later.
    other = False if is_on else None if is_here else True
    st.toggle(
        "Bring up other chats unasked",
        is_on,
        f"passages_{user.id}_{is_on}",
        on_change=_keep,
        args=[user, other],
        disabled=not choices.past_chats,
    )


def _keep(user: User, answer: bool | None) -> None:
    with session.reporting_errors():
        user.preferences.update(passages=answer)
        session.tell("Saved.")
