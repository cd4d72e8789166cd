"""The question before forgetting, wherever it is asked."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import streamlit as st

import ticks
from memory_tools import ForgetPlan, Memory, Mention, Wordings
from memory_tools.base.receipt import counted
from safe_text import literal, show_note

Part = TypeVar("Part", bound=Memory | Wordings | Mention)

_HEADINGS = {
    "memory": "These memories will be deleted:",
    "doubtful": "Perhaps you mean these memories. Tick any that should go:",
    "sure": "These sentences will be cut from your chats:",
    "near": "These are doubtful. Tick any that should go:",
    "related": "These memories use the same words. Tick any that should go, with their mentions:",
}
_MOST_RELATED = 5
_KINDS: tuple[Literal["primary", "secondary"], ...] = ("primary", "secondary")
_WHO = {
    "user": "You",
    "assistant": "Reply",
    "title": "Title",
    "instructions": "You",
    "file": "File",
}


def show(
    plan: ForgetPlan,
    on_yes: Callable[[ForgetPlan], None],
    on_no: Callable[[], None],
    key: str,
    labels: tuple[str, str] = ("Forget", "Keep"),
) -> None:
    if st.session_state.get(f"{key}_plan") != plan.request:
        st.session_state[f"{key}_plan"] = plan.request
        for name in _HEADINGS:
            ticks.reset(f"{key}_{name}")
    top, buttons = st.container(gap="xxsmall"), st.container(horizontal=True)
    going: list[Memory | Wordings] = [*plan.memories, *plan.wordings]
    kept = _flipped(going, key, "memory", ticked=True)
    meant = _flipped(plan.doubtful, key, "doubtful", ticked=False)
    plan = plan.tick(*meant).untick(*kept)  # which changes the sentences on offer
    spared = _flipped([m for m in plan.mentions if m.ticked], key, "sure", ticked=True)
    added = _flipped([m for m in plan.mentions if not m.ticked], key, "near", ticked=False)
    plan = plan.untick(*spared).tick(*added)
    plan = plan.tick(*_flipped(plan.related[:_MOST_RELATED], key, "related", ticked=False))
    answer = st.session_state.pop(f"{key}_answer", None)
    with top:
        _summary(plan)
    with buttons:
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
        with buttons, st.spinner("Forgetting", show_time=True):
            on_yes(plan) if answer == "yes" else on_no()


def _summary(plan: ForgetPlan) -> None:
    """What goes, as the boxes now stand."""
    asked = plan.request
    first, *others = plan.facts or [*asked.descriptions] or [m.fact for m in asked.memories] or [""]
    if text := first or (asked.message and asked.message.text[:200]):
        st.markdown(f"**{literal(text)}**" + (f" and {len(others):,} more" if others else ""))
    cut = [mention for mention in plan.mentions if mention.ticked]
    chats = {mention.thread for mention in cut if mention.role != "instructions"}
    memories = f"{counted(len(plan.ids), 'memory', 'memories')} and " if plan.ids else ""
    counts = memories + counted(len(cut), "mention")
    left = len(plan.mentions) - len(cut) + len(plan.doubtful)
    doubts = f" {left:,} more will stay unless you tick them." if left else ""
    show_note(f"{counts} in {counted(len(chats), 'chat')} will go.{doubts}", "counts")


def _flipped(parts: Sequence[Part], key: str, name: str, *, ticked: bool) -> list[Part]:
    """Shows a box for each part, and returns those whose box the person has changed."""
    if not parts:
        return []
    show_note(_HEADINGS[name])
    chosen = ticks.show([_box(part, ticked) for part in parts], f"{key}_{name}", folded=True)
    return [part for part in parts if (part.id in chosen) != ticked]


def _box(part: Memory | Wordings | Mention, ticked: bool) -> ticks.Box:
    if isinstance(part, Mention):
        label = f":gray[{_WHO[part.role]}:] {literal(part.text)}"
        place = (
            "your standing instructions"
            if part.role == "instructions"
            else f"“{part.thread_title}”"
        )
        return ticks.Box(part.id, part.text, ticked, label, f"In {place}")
    if isinstance(part, Wordings):
        text, aside = "; ".join(part.facts), "a wording"
    else:
        before = "; ".join(wording.fact for wording in part.history)
        text, aside = part.fact, before and f"before: {literal(before)}"
    label = literal(text) + (f" :gray[({aside})]" if aside else "")
    return ticks.Box(part.id, text, ticked, label)
