"""Everything that is remembered about the user, to read, search, add to and forget."""

import math

import streamlit as st

import forget_form
import session
from background import progress_bar
from memory_tools import ForgetPlan, Memory, User, clock
from memory_tools.limits import MAX_FACT
from safe_text import counted, show_note

_PER_PAGE = 20


def show(user: User) -> None:
    st.title("Memories", anchor=False)
    everything = user.memories.all()
    show_note(f"{counted(len(everything), 'memory', 'memories')} of {user.id}")
    with st.form("add_memory", border=False), st.container(horizontal=True, wrap=False):
        st.text_input(
            "New memory",
            key="new_fact",
            placeholder="Add a memory, such as “Allergic to nuts”",
            max_chars=MAX_FACT,
            label_visibility="collapsed",
        )
        st.form_submit_button("Add", type="primary", on_click=_add, args=[user])
    if not everything:
        st.caption("Nothing yet. Add a memory here, or just mention something in a chat.")
        return

    query = st.text_input(
        "Search",
        key="search_memories",
        type="search",
        placeholder="Search by meaning or keyword",
        label_visibility="collapsed",
    )
    if query.strip():
        with progress_bar():
            shown = user.memories.recall(query, limit=_PER_PAGE)
        st.caption("Best matches first.")
    else:
        pages = math.ceil(len(everything) / _PER_PAGE)
        start = (st.pagination(pages) - 1) * _PER_PAGE if pages > 1 else 0
        shown = everything[start : start + _PER_PAGE]
    with st.container(gap="xsmall"):
        for memory in shown:
            _row(user, memory)


def _add(user: User) -> None:
    with session.reporting_errors(), progress_bar():
        fact = st.session_state["new_fact"]
        known = fact.strip() and user.memories.find(fact)
        user.memories.save(fact)
        st.session_state["new_fact"] = ""
        session.tell("Already known." if known else "Saved.")


def _row(user: User, memory: Memory) -> None:
    with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
        with st.container(gap=None):
            st.text(memory.fact)
            show_note(f"{clock.local_day(memory.updated_at):%d %b %Y}")
        if st.button("Forget", key=f"forget_{memory.id}", type="tertiary"):
            _ask_to_forget(user, user.plan_forget([memory.id]))


@st.dialog("Forget this?")
def _ask_to_forget(user: User, plan: ForgetPlan) -> None:
    def forget(chosen: ForgetPlan) -> None:
        with session.reporting_errors():
            user.forget(chosen)
            session.tell("Forgotten.")
        st.rerun()

    forget_form.show(plan, on_yes=forget, on_no=st.rerun)
