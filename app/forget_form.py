"""The question before forgetting, wherever it is asked."""

from collections.abc import Callable, Sequence

import streamlit as st

from memory_tools import ForgetPlan, Mention
from safe_text import literal, show_note

_MENTIONS_AT_ONCE = 50
_WHO = {"user": "You", "assistant": "Reply", "title": "Title"}


def show(
    plan: ForgetPlan,
    on_yes: Callable[[ForgetPlan], None],
    on_no: Callable[[], None],
    key: str = "forget",
    labels: tuple[str, str] = ("Forget", "Keep"),
) -> None:
    with st.container(gap=None, height=260 if len(plan.memories) > 7 else "content"):
        kept = [
            memory
            for memory in plan.memories
            if not st.checkbox(f"**{literal(memory.fact)}**", True, key=f"{key}_memory_{memory.id}")
        ]
    plan = plan.untick(*kept)
    sure = [mention for mention in plan.mentions if mention.ticked]
    near = [mention for mention in plan.mentions if not mention.ticked]
    spared = _changed("These sentences will be cut from your chats", sure, f"{key}_sure")
    added = _changed("These are only near in meaning. Tick any that should go", near, f"{key}_near")
    if plan.related:
        facts = "; ".join(memory.fact for memory in plan.related[:5])
        show_note(f"Other memories use the same words, and will stay: {facts}")
    with st.container(horizontal=True):
        yes = st.button(labels[0], type="primary", key=f"{key}_yes", disabled=not plan.memories)
        no = st.button(labels[1], key=f"{key}_no")
    if yes:
        on_yes(plan.untick(*spared).tick(*added))
    elif no:
        on_no()


def _changed(heading: str, mentions: Sequence[Mention], key: str) -> list[Mention]:
    """Shows a box for each mention, and returns those whose box the person has flipped."""
    if not mentions:
        return []
    show_note(f"{heading}:")
    if len(mentions) > _MENTIONS_AT_ONCE and not st.toggle(f"Show all {len(mentions)}", key=key):
        mentions = mentions[:_MENTIONS_AT_ONCE]
    flipped, thread = [], None
    with st.container(gap=None, height=260 if len(mentions) > 7 else "content"):
        for mention in mentions:
            if mention.thread != thread:
                show_note(f"In “{mention.thread_title}”", "chat-name")
                thread = mention.thread
            label = f":gray[{_WHO[mention.role]}:] {literal(mention.text[:400])}"
            if st.checkbox(label, mention.ticked, key=f"{key}_{mention.id}") != mention.ticked:
                flipped.append(mention)
    return flipped
