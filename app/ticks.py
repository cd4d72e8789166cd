"""A list of boxes to tick, which may be thousands long."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from safe_text import literal, show_note

_AT_ONCE = 50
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


def show(boxes: Sequence[Box], key: str, height: int = 260) -> set[str]:
    """Returns the ids of those that are ticked."""
    # Streamlit forgets a box that is out of sight, so the person's changes are kept here.
    changes: dict[str, bool] = st.session_state.setdefault(f"{key}_changes", {})
    found, page = boxes, 1

    def set_all(value: bool) -> None:
        changes.update({box.id: value for box in found})

    def flip(box: Box) -> None:
        changes[box.id] = st.session_state[f"{key}_{box.id}"]

    if len(boxes) > _SHORT:
        with st.container(horizontal=True, vertical_alignment="center"):
            word = st.text_input(
                "Filter", key=f"{key}_filter", placeholder="Filter", label_visibility="collapsed"
            )
            found = [box for box in boxes if word.strip().casefold() in box.text.casefold()]
            for label, value in (("Tick", True), ("Untick", False)):
                name = f"{label} all {len(found):,}"
                st.button(name, f"{key}_{label}", type="tertiary", on_click=set_all, args=[value])
    rows = st.container(gap=None, height=height if len(found) > _SHORT else "content")
    if (pages := math.ceil(len(found) / _AT_ONCE)) > 1:
        page = st.number_input(f"Page, of {pages:,}", 1, pages, key=f"{key}_of_{pages}", width=150)
    heading = ""
    with rows:
        for box in found[(page - 1) * _AT_ONCE : page * _AT_ONCE]:
            if box.heading != heading:
                heading = box.heading
                show_note(heading, "chat-name")
            st.session_state[f"{key}_{box.id}"] = changes.get(box.id, box.ticked)
            label = box.label or literal(box.text)
            st.checkbox(label, key=f"{key}_{box.id}", on_change=flip, args=[box])
    return {box.id for box in boxes if changes.get(box.id, box.ticked)}


def reset(key: str) -> None:
    """Drop the person's changes, so that the list can be used for another question."""
    for part in ("changes", "filter"):
        st.session_state.pop(f"{key}_{part}", None)
