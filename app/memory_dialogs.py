"""The dialogs that change or forget something."""

from datetime import datetime

import streamlit as st

import forget_form
import session
from memory_tools import ForgetPlan, Memory, RemembrancerError, User, clock, limits
from safe_text import literal, show_error, show_note


@st.dialog("Edit this memory")
def edit(user: User, memory: Memory) -> None:
    day = (
        clock.local_day(memory.expires) if isinstance(memory.expires, datetime) else memory.expires
    )
    with st.form("edit_memory", border=False):
        fact = st.text_area("Fact", memory.fact, max_chars=limits.MAX_FACT)
        pinned = st.checkbox("Pinned: give it to the model every time", memory.pinned)
        ends = st.checkbox("It stops being true", day is not None)
        until = st.date_input("Its last day, if so", day or clock.today())
        if st.form_submit_button("Save", type="primary"):
            try:
                user.memories.save(
                    fact, replaces=memory.id, pinned=pinned, allow_secret=fact == memory.fact
                )
                expiry = memory.expires if until == day else until
                picked_a_day = day is None and until != clock.today()  # as good as the tick
                user.memories.expire(memory.id, expiry if ends or picked_a_day else None)
                session.tell("Saved.")
                st.rerun()
            except RemembrancerError as error:
                show_error(str(error))
    if memory.history:
        show_note("Earlier wordings", "chat-name")
    for version, old in reversed(list(enumerate(memory.history))):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            with st.container(gap=None):
                st.text(old.fact)
                show_note(f"{clock.local_day(old.at):%d %b %Y}")
            if st.button("Restore", key=f"restore_{version}"):
                with session.reporting_errors():
                    user.memories.restore(memory.id, version)
                st.rerun()
            if st.button("Forget", key=f"forget_wording_{version}"):
                st.session_state["forget_about"] = old.fact  # one dialog cannot open another
                st.rerun()


@st.dialog("Forget this?", width="medium")
def forget(user: User, plan: ForgetPlan, key: str = "forget") -> None:
    def go_ahead(chosen: ForgetPlan) -> None:
        with session.reporting_errors():
            session.tell(f"Forgot {user.forget(chosen)}.")
        st.rerun()

    if plan.found_anything:
        forget_form.show(plan, on_yes=go_ahead, on_no=st.rerun, key=key)
    else:
        st.markdown("Nothing about that was found. Try the words that you used then.")


@st.dialog("Save it anyway?")
def overrule(user: User, fact: str, reason: str) -> None:
    st.text(fact)
    show_note(reason)
    if st.button("Save it anyway"):
        with session.reporting_errors():
            user.memories.save(fact, allow_secret=True)
            session.tell("Saved.")
            st.session_state["new_fact"] = ""
        st.rerun()


@st.dialog("Erase everything?")
def erase_everything(user: User) -> None:
    st.markdown(f"All memories and all chats of **{literal(user.id)}** go. It cannot be undone.")
    st.caption("To keep a copy, download one from Import and export first.")
    sure = st.checkbox("I understand")
    if st.button("Erase everything", type="primary", disabled=not sure):
        with session.reporting_errors():
            session.tell(f"Erased {user.erase_everything()}.")
        st.rerun()
