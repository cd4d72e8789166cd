"""Shows text that a user or a model wrote, so that it stays text.

Streamlit reads Markdown almost everywhere, even in labels. It would load an image from any
address, which lets a reply send data out, and it would typeset "$5 to $10" as a formula.
"""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from reply_html import copy_button, html_of, marked


def show_reply(text: str, words: Sequence[str] = ()) -> None:
    """`words` are those that a search has found in it."""
    st.html(f'<div class="reply" dir="auto">{marked(html_of(text), words)}</div>')


def show_text(text: str, words: Sequence[str] = ()) -> None:
    if words:
        st.html(f'<div class="plain" dir="auto">{marked(escape(text), words)}</div>')
    else:
        st.text(text)


def show_copy_button(text: str) -> None:
    st.html(copy_button(text, "Copy this reply"), width="content")


def show_note(text: str, kind: str = "quiet", link: tuple[str, str] | None = None) -> None:
    """A small line of plain text, then any (label, address). `kind` is its class in style.css."""
    anchor = f'<a href="{escape(link[1])}" target="_self">{escape(link[0])}</a>' if link else ""
    st.html(f'<div class="note {kind}" dir="auto">{escape(text)}{anchor}</div>')


def show_error(text: str) -> None:
    parts = text.split("`")  # our messages quote commands this way
    shown = (
        f"`{part}`" if n % 2 and n < len(parts) - 1 else literal(part)
        for n, part in enumerate(parts)
    )
    st.error("".join(shown), icon=":material/error:")


def literal(text: str) -> str:
    """For labels, which have no plain mode. An invisible joiner breaks :codes: and bare links."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"\\[:@]|www(?=\\\.)|\\-(?=\\[->])", "\\g<0>\N{WORD JOINER}", escaped)
