"""A list of boxes to tick, which may be thousands long."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import streamlit as st

from safe_text import literal, show_note

_AT_ONCE = 50
_FOLDED = 3
_SHORT = 8
"""A longer list scrolls, and can be filtered."""


class Box(NamedTuple):
    id: str
    text: str
    ticked: bool
    """Until the person changes it."""
    label: str = ""
    """Markdown to show in place of the text."""
    heading: str = ""
    """Shown above the first of the boxes that share it."""


def show(boxes: Sequence[Box], key: str, height: int = 260, folded: bool = False) -> set[str]:
    """Returns the ids of those that are ticked. A `folded` list shows a few until it is opened."""
    # Streamlit forgets a box that is out of sight, so the person's changes are kept here.
    changes: dict[str, bool] = st.session_state.setdefault(f"{key}_changes", {})
    found, page = boxes, 1

    def set_all(value: bool) -> None:
        changes.update({box.id: value for box in found})

    def flip(box: Box) -> None:
        changes[box.id] = st.session_state[f"{key}_{box.id}"]

    is_folded = folded and len(boxes) > _FOLDED and not st.session_state.get(f"{key}_open")
    if len(boxes) > (1 if folded else _SHORT):
        with st.container(key=f"ticks_{key}", horizontal=True, vertical_alignment="center"):
            if is_folded:
                opening: Any = {
                    "on_click": st.session_state.__setitem__,
                    "args": [f"{key}_open", 1],
                }
                st.button(f"Show all {len(boxes):,}", f"{key}_show", type="tertiary", **opening)
            elif len(boxes) > _SHORT:
                word = st.text_input(
                    "Filter",
                    key=f"{key}_filter",
                    placeholder="Filter",
                    label_visibility="collapsed",
                )
                found = [box for box in boxes if word.strip().casefold() in box.text.casefold()]
            for label, value in (("Tick", True), ("Untick", False)):
                name = f"{label} all {len(found):,}"
                st.button(name, f"{key}_{label}", type="tertiary", on_click=set_all, args=[value])
    listed = found[:_FOLDED] if is_folded else found
    rows = st.container(gap=None, height=height if len(listed) > _SHORT else "content")
    if (pages := math.ceil(len(listed) / _AT_ONCE)) > 1:
        page = st.number_input(f"Page, of {pages:,}", 1, pages, key=f"{key}_of_{pages}", width=150)
    heading = ""
    with rows:
        for box in listed[(page - 1) * _AT_ONCE : page * _AT_ONCE]:
            if box.heading != heading:
                heading = box.heading
                show_note(heading, "chat-name")
            st.session_state[f"{key}_{box.id}"] = changes.get(box.id, box.ticked)
            label = box.label or literal(box.text)
            st.checkbox(label, key=f"{key}_{box.id}", on_change=flip, args=[box])
    return {box.id for box in boxes if changes.get(box.id, box.ticked)}


def reset(key: str) -> None:
    """Drop the person's changes, so that the list can be used for another question."""
    for part in ("changes", "filter", "open"):
        st.session_state.pop(f"{key}_{part}", None)
