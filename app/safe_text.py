"""Shows text that a user or a model wrote, so that it stays text.

Streamlit reads Markdown almost everywhere, even in labels. It would load an image from any
address, which lets a reply send data out, and it would typeset "$5 to $10" as a formula.
"""

import re
from html import escape, unescape

import streamlit as st
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, image


def _image_as_typed(state: StateInline, silent: bool) -> bool:
    start = state.pos
    if not image(state, True):
        return False
    if not silent:
        state.pending += state.src[start : state.pos]
    return True


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
_markdown.enable(["table", "strikethrough"])
_markdown.inline.ruler.at("image", _image_as_typed)


def show_reply(text: str) -> None:
    """Ordinary Markdown, with no images, raw HTML or formulas."""
    html = _markdown.render(text).replace("<a href=", '<a target="_blank" rel="noreferrer" href=')
    st.html(f'<div class="reply" dir="auto">{html}</div>')


def without_markup(text: str) -> str:
    """A reply's words on one line, for an excerpt."""
    return " ".join(unescape(re.sub(r"<[^>]*>", "", _markdown.render(text))).split())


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
