"""The dialogs that change or forget something."""

from collections.abc import Callable
from typing import Any

import streamlit as st

import access
import dialogs
import forget_form
import session
from memory_tools import TOPICS, ForgetPlan, Memory, User, clock, limits
from safe_text import literal, show_note


@dialogs.dialog("Edit this memory")
def edit(key: str, user: User, memory: Memory) -> None:
    ends, day = memory.expires, memory.last_day
    with st.form(key, border=False):
        fact = st.text_area("Fact", memory.fact, max_chars=limits.MAX_FACT, key=f"{key}_fact")
        pinned = st.checkbox("Pinned: give it to the model every time", memory.pinned, f"{key}_pin")
        topic = st.selectbox(
            "Topic", TOPICS, TOPICS.index(memory.topic), str.capitalize, f"{key}_topic"
        )
        st.caption("Health, identity, home, family and style go with every message, up to a limit.")
        # Streamlit's box for dates would drop a half-typed one without a word.
        label = "Its last day, if it has one"
        until = st.text_input(label, str(day or ""), 10, f"{key}_day", placeholder="YYYY-MM-DD")
        saving = st.form_submit_button("Save", type="primary")
        version = _earlier_wordings(key, user, memory)
    if not saving and version is None:
        return
    expires = ends if until == str(day) else until.strip().replace("/", "-") or None
    twin = user.memories.find(fact if version is None else memory.history[version].fact)

    def save() -> Memory:
        if version is not None:
            return user.memories.restore(memory.id, version, was=memory)
        options: dict[str, Any] = {"pinned": pinned, "expires": expires, "merge": bool(twin)}
        edited = user.memories.edit(memory.id, fact, was=memory, **options)
        return edited if topic == memory.topic else user.memories.move(memory.id, topic)

    if twin and twin.id != memory.id:
        _merge(twin, save)
        st.rerun()
    save()
    session.tell("Saved.")
    dialogs.close()


def _earlier_wordings(key: str, user: User, memory: Memory) -> int | None:
    """Returns the version that is to be restored, if any."""
    restored = None
    if memory.earlier:
        show_note("Earlier wordings", "chat-name")
    for version, old in reversed(memory.earlier.items()):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            with st.container(gap=None):
                st.text(old.fact)
                show_note(f"{clock.local_day(old.at):%d %b %Y}")
            if st.form_submit_button("Restore", key=f"{key}_restore_{version}"):
                restored = version
            if st.form_submit_button("Forget", key=f"{key}_forget_{version}"):
                forget(user, user.plan_forget(about=old.fact))
                st.rerun()
    return restored


@dialogs.dialog("Make them one memory?")
def _merge(key: str, twin: Memory, save: Callable[[], Memory]) -> None:
    st.markdown(f"Another memory already says **{literal(twin.fact)}**.")
    st.caption("Together they keep both histories, and a pin. Merging ends neither.")
    with st.container(horizontal=True):
        if st.button("Merge", type="primary"):
            save()
            session.tell("Merged.")
            dialogs.close()
        if st.button("Cancel"):
            dialogs.close()


@dialogs.dialog("Forget this?", width="medium")
def forget(key: str, user: User, plan: ForgetPlan) -> None:
    def go_ahead(chosen: ForgetPlan) -> None:
        with session.reporting_errors():
            session.tell(f"Forgot {user.forget(chosen)}.")
        dialogs.close()

    if plan.found_anything:
        forget_form.show(plan, on_yes=go_ahead, on_no=dialogs.close, key=key)
    else:
        st.markdown("Nothing about that was found. Try the words that you used then.")


@dialogs.dialog("Save it anyway?")
def overrule(key: str, user: User, fact: str, reason: str) -> None:
    st.text(fact)
    show_note(reason)
    if st.button("Save it anyway"):
        user.memories.save(fact, allow_secret=True)
        session.tell("Saved.")
        dialogs.close()


@dialogs.dialog("Erase everything?")
def erase_everything(key: str, user: User) -> None:
    name = literal(access.name_of(user))
    st.markdown(
        f"All memories and all chats of **{name}** go, in every project. It cannot be undone."
    )
    st.caption("To keep a copy, download one from Import and export first.")
    sure = st.checkbox("I understand", key=key)
    if st.button("Erase everything", type="primary", disabled=not sure):
        with session.reporting_errors(), st.spinner("Erasing"):
            session.tell(f"Erased {user.erase_everything()}.")
            session.go(user.id, project=None, page="memories")
        dialogs.close()
