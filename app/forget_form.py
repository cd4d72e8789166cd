"""The question before forgetting, wherever it is asked."""

from collections.abc import Callable, Sequence
from typing import Literal

import streamlit as st

from memory_tools import ForgetPlan, Memory, Mention
from safe_text import literal, show_note

_MENTIONS_AT_ONCE = 50
_KINDS: tuple[Literal["primary", "secondary"], ...] = ("primary", "secondary")
_WHO = {"user": "You", "assistant": "Reply", "title": "Title"}


def show(
    plan: ForgetPlan,
    on_yes: Callable[[ForgetPlan], None],
    on_no: Callable[[], None],
    key: str,
    labels: tuple[str, str] = ("Forget", "Keep"),
) -> None:
    # Streamlit forgets a box that is out of sight, so the person's changes are kept here.
    if st.session_state.get(f"{key}_plan") != plan.request:
        st.session_state[f"{key}_plan"], st.session_state[f"{key}_ticks"] = plan.request, {}
    plan = _with_memories(plan, key)
    sure = [mention for mention in plan.mentions if mention.ticked]
    near = [mention for mention in plan.mentions if not mention.ticked]
    spared = _changed("These sentences will be cut from your chats", sure, key, "sure")
    added = _changed("These are doubtful. Tick any that should go", near, key, "near")
    plan = plan.untick(*spared).tick(*added)
    if plan.related:
        facts = "; ".join(memory.fact for memory in plan.related[:5])
        show_note(f"Other memories use the same words, and will stay: {facts}")
    answer = st.session_state.pop(f"{key}_answer", None)
    with st.container(horizontal=True):
        for name, label, kind in zip(("yes", "no"), labels, _KINDS, strict=True):
            st.button(
                label,
                f"{key}_{name}",
                type=kind,
                disabled=answer is not None or (name == "yes" and not plan.erases_anything),
                on_click=st.session_state.__setitem__,
                args=[f"{key}_answer", name],
            )
    if answer:
        del st.session_state[f"{key}_plan"]
        with st.spinner("Forgetting", show_time=True):
            on_yes(plan) if answer == "yes" else on_no()


def _with_memories(plan: ForgetPlan, key: str) -> ForgetPlan:
    def box(id: str, label: str, ticked: bool) -> bool:
        return st.checkbox(label, ticked, key=f"{key}_memory_{id}")

    with st.container(gap=None, height=260 if len(plan.memories) > 7 else "content"):
        kept = [memory for memory in plan.memories if not box(memory.id, _label(memory), True)]
        kept_wordings = [
            some
            for some in plan.wordings
            if not box(some.id, f"**{literal('; '.join(some.facts))}** :gray[(a wording)]", True)
        ]
        if plan.doubtful:
            show_note("Perhaps you mean these memories. Tick any that should go:")
        added = [memory for memory in plan.doubtful if box(memory.id, _label(memory), False)]
    return plan.tick(*added).untick(*kept, *kept_wordings)


def _label(memory: Memory) -> str:
    before = "; ".join(wording.fact for wording in memory.history)
    return f"**{literal(memory.fact)}**" + (
        f" :gray[(before: {literal(before)})]" if before else ""
    )


def _changed(heading: str, mentions: Sequence[Mention], key: str, part: str) -> list[Mention]:
    """Shows a box for each mention, and returns those whose box the person has flipped."""
    if not mentions:
        return []
    ticks: dict[str, bool] = st.session_state[f"{key}_ticks"]
    show_note(f"{heading}:")
    many = len(mentions) > _MENTIONS_AT_ONCE
    every = many and st.toggle(f"Show all {len(mentions):,}", key=f"{key}_{part}")
    thread = None
    with st.container(gap=None, height=260 if len(mentions) > 5 else "content"):
        for mention in mentions if every else mentions[:_MENTIONS_AT_ONCE]:
            if mention.thread != thread:
                show_note(f"In “{mention.thread_title}”", "chat-name")
                thread = mention.thread
            who, why = _WHO[mention.role], literal(mention.why)
            label = f":gray[{who}:] {literal(mention.text)} :gray[:small[({why})]]"
            before = ticks.get(mention.id, mention.ticked)
            ticks[mention.id] = st.checkbox(label, before, key=f"{key}_{mention.id}")
    return [
        mention for mention in mentions if ticks.get(mention.id, mention.ticked) != mention.ticked
    ]
