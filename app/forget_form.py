"""The question before forgetting, as the chat and the memories page both ask it."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from memory_tools import ForgetPlan
from safe_text import literal


def show(plan: ForgetPlan, on_yes: Callable[[ForgetPlan], None], on_no: Callable[[], None]) -> None:
    memories = tuple(
        memory
        for memory in plan.memories
        if st.checkbox(literal(memory.fact), value=True, key=f"forget_memory_{memory.id}")
    )
    with st.container(horizontal=True):
        yes = st.button("Forget", type="primary", key="forget_yes", disabled=not memories)
        no = st.button("Keep", key="forget_no")
    if yes:
        on_yes(replace(plan, memories=memories))
    elif no:
        on_no()
