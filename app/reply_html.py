"""A model's Markdown as HTML: no image or HTML of its own, and no price taken for a formula."""

import re
from contextlib import suppress
from html import escape, unescape
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element

import pygments
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, image
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_DISPLAYED = r"\$\$(?P<a>.{1,3000}?)\$\$|\\\[(?P<b>(?!\d+\\\]).{1,3000}?)\\\]"
_FORMULA = re.compile(
    rf"{_DISPLAYED}|\\\((?P<c>.{{1,1000}}?)\\\)"
    r"|\$(?P<d>[a-zA-Z]|(?=[^$]*[\\^_=])[^\s$][^$\n]{0,300}(?<!\s))\$(?![\w{(])",
    re.S,
)
_BLOCK_FORMULA = re.compile(rf"(?:{_DISPLAYED})[ \t]*(?=\n|\Z)", re.S)
_PRODUCT = re.compile(r"(?<=[0-9A-Za-z)])\*(?=[0-9A-Za-z(])|(?<=\d)\*\*(?=\d)")
_BREAK = re.compile(r"<br ?/?>", re.I)
_MATH_ATTRIBUTES = ("mathvariant", "stretchy", "linethickness", "columnalign", "accent", "width")


def html_of(text: str) -> str:
    html: str = _markdown.render(text)
    return html.replace("<a href=", '<a target="_blank" rel="noreferrer" href=')


def _literal(state: StateInline, silent: bool) -> bool:
    """What Markdown would take for something else: an image, a product, a formula, a break."""
    start, source = state.pos, state.src
    if source[start] == "!" and image(state, True):
        end = state.pos
    elif found := _PRODUCT.match(source, start):
        end = found.end()
    elif found := _BREAK.match(source, start) or _FORMULA.match(source, start, state.posMax):
        if not silent:
            state.push("html_inline", "", 0).content = (
                "<br>" if found.re is _BREAK else _math(found)
            )
        state.pos = found.end()
        return True
    else:
        return False
    state.pending += "" if silent else source[start:end]
    state.pos = end
    return True


def _block_formula(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """Its lines may look like a list's or a heading's."""
    found = _BLOCK_FORMULA.match(state.src, state.bMarks[line] + state.tShift[line])
    if not found or "$$" in found[0].strip()[2:-2] or line + found[0].count("\n") >= last:
        return False
    if not silent:
        state.push("html_block", "", 0).content = _math(found)
        state.line = line + found[0].count("\n") + 1
    return True


def _math(found: re.Match[str]) -> str:
    """Streamlit strips MathML, so it travels in an attribute, and page.js puts it in place."""
    display = "block" if found.lastgroup in ("a", "b") else "inline"
    with suppress(Exception):  # the converter's errors share no base class
        inner = "".join(map(_mathml, convert_to_element(found[str(found.lastgroup)])))
        math = f'<math display="{display}">{inner}</math>'
        return f'<span data-math="{escape(math)}">{escape(found[0])}</span>'
    return escape(found[0])


def _mathml(element: Element) -> str:
    """Written anew, since LaTeX can make links and styles too."""
    tag = (
        element.tag if re.fullmatch(r"m[a-z]+", element.tag) and element.tag != "mglyph" else "mrow"
    )
    kept = (f' {k}="{escape(v)}"' for k, v in element.items() if k in _MATH_ATTRIBUTES)
    inner = escape(unescape(element.text or "")) + "".join(map(_mathml, element))
    return f"<{tag}{''.join(kept)}>{inner}</{tag}>"


def _code(_: Any, tokens: Any, at: int, *__: Any) -> str:
    code, language = tokens[at].content, tokens[at].info.strip().partition(" ")[0]
    try:
        html = pygments.highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        html = escape(code)
    return f'<div class="code">{copy_button(code, "Copy code")}<pre><code>{html}</code></pre></div>'


def copy_button(text: str, name: str) -> str:
    """Percent-encoded, since Streamlit trims an attribute, and drops one with "-->" in it."""
    return f'<button type="button" data-copy="{quote(text)}" aria-label="{name}"></button>'


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True, "linkify": True})
_markdown.enable(["table", "strikethrough", "linkify"]).disable("image")
_markdown.inline.ruler.before("escape", "literal", _literal)
_markdown.block.ruler.before("fence", "formula", _block_formula, {"alt": ["paragraph"]})
for _kind in ("fence", "code_block"):
    _markdown.add_render_rule(_kind, _code)
assert _markdown.linkify
_markdown.linkify.tlds(["com", "org", "net", "edu", "gov"])  # or main.py would be an address
