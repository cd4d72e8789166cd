"""A list of boxes to tick, which may be thousands long."""

from collections.abc import Sequence

import streamlit as st

from safe_text import literal

_AT_ONCE = 50


def show(lines: Sequence[str], key: str, *, ticked: bool) -> set[int]:
    """Returns the places of the lines that are ticked. Those not yet touched are as `ticked`."""
    # Streamlit forgets a box that is out of sight, so the person's changes are kept here.
    changes: dict[int, bool] = st.session_state.setdefault(f"{key}_changes", {})
    found, page = list(range(len(lines))), 1

    def set_all(value: bool) -> None:
        changes.update(dict.fromkeys(found, value))

    def flip(at: int) -> None:
        changes[at] = st.session_state[f"{key}_{at}"]

    if len(lines) > 8:
        with st.container(horizontal=True, vertical_alignment="center"):
            word = st.text_input(
                "Filter", key=f"{key}_filter", placeholder="Filter", label_visibility="collapsed"
            )
            found = [at for at in found if word.strip().casefold() in lines[at].casefold()]
            for label, value in (("Tick", True), ("Untick", False)):
                name = f"{label} all {len(found):,}"
                st.button(name, f"{key}_{label}", type="tertiary", on_click=set_all, args=[value])
    rows = st.container(gap=None, height=280 if len(found) > 8 else "content")
    if (pages := -(-len(found) // _AT_ONCE)) > 1:
        page = st.number_input(f"Page, of {pages:,}", 1, pages, key=f"{key}_of_{pages}", width=150)
    for at in found[(page - 1) * _AT_ONCE : page * _AT_ONCE]:
        st.session_state[f"{key}_{at}"] = changes.get(at, ticked)
        rows.checkbox(literal(lines[at]), key=f"{key}_{at}", on_change=flip, args=[at])
    return {at for at in range(len(lines)) if changes.get(at, ticked)}
