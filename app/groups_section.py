"""The groups that a user is in, and the facts that are shared with each."""

import streamlit as st

import session
from memory_tools import User, limits
from memory_tools.serve import sign_in
from safe_text import literal, show_note

_MOST_SHOWN = 200


def show(user: User) -> None:
    st.subheader("Groups", anchor=False)
    st.caption(
        "Members read the facts that are shared with a group, and never each other's chats. "
        "Share one on the Memories page."
    )
    if not sign_in.required():
        hint = "A name, such as “Home”. Each member joins it"
        box = ("new_group", "Group", hint, limits.MAX_NAME)
        session.one_line_form(*box, "Join", clears=True, on_click=_join, args=[user])
    elif not user.groups:
        st.caption("You are in none. Whoever runs this app sets the groups.")
    joined = session.assistant().local_groups(user.id).all()
    for number, name in enumerate(user.groups):
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                st.markdown(f"**{literal(name)}**", width="stretch")
                if name in joined:
                    session.icon_button(
                        "Leave", name, "logout", f"leave_{number}", _leave, user, name
                    )
            facts = session.assistant().group(name).memories.all()
            for memory in facts[:_MOST_SHOWN]:
                st.text(memory.fact)
                show_note(
                    f"Shared by {memory.shared_by}" if memory.shared_by else "Added by a program"
                )
            if not facts or len(facts) > _MOST_SHOWN:
                show_note(
                    f"And {len(facts) - _MOST_SHOWN:,} more." if facts else "Nothing is shared yet."
                )


def _join(user: User) -> None:
    with session.reporting_errors():
        session.assistant().local_groups(user.id).join(st.session_state["new_group"].strip())


def _leave(user: User, group: str) -> None:
    for part in map(user.within, user.projects.ids()):
        for memory in part.memories.all(include_expired=True):
            if group in memory.shared_with:
                part.unshare(memory.id, group)
    session.assistant().local_groups(user.id).leave(group)
    session.tell("You have left, and what you had shared is taken back.")
