"""A model's Markdown as HTML: no image or HTML of its own, and no price taken for a formula."""

import re
from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any
from urllib.parse import quote

import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, image
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_DISPLAYED = r"(?<!\$)\$\$(?P<a>[^$]{1,3000})\$\$(?!\$)|\\\[(?P<b>(?!\d+\\\]).{1,3000}?)\\\]"
_FORMULA = re.compile(
    rf"{_DISPLAYED}|\\\((?P<c>.{{1,1000}}?)\\\)"
    r"|(?<!\$)\$(?!(?<=[A-Z]\$)\d)(?P<d>[^\s$][^$\n]{0,300})(?<!\s)\$(?![\w{($])",
    re.S,
)
_BLOCK_FORMULA = re.compile(rf"(?:{_DISPLAYED})[ \t]*(?=\n|\Z)", re.S)
_SURELY_MATHS = re.compile(r"\\[a-zA-Z{]|\^|\A_|\A\s*[^\W\d][^=]*=|\A\n.*\n\Z", re.S)
_LIKE_MATHS = re.compile(r"[-(|\[{]*\w(?:.*[\w)|\]}'!*][.,]?)?", re.S)
_NOT_MATHS = re.compile(
    r"""(?:^|\s)[^\W\d_]{2,}\s+\w   # two words in a row
      | ^[^(\[]*\)                  # a bracket that was opened before the dollar
      | ^\d.*(?:/[A-Z]|\()[A-Z]+$   # another country's dollar""",
    re.VERBOSE,
)
_PRODUCT = re.compile(r"(?<=[0-9A-Za-z)])\*(?=[0-9A-Za-z(])|(?<=\d)\*\*(?=\d)")
_BREAK = re.compile(r"<br ?/?>", re.I)


def html_of(text: str) -> str:
    html: str = _markdown.render(text)
    return html.replace("<a href=", '<a target="_blank" rel="noreferrer" href=')


def marked(html: str, words: Sequence[str]) -> str:
    """With each of these words highlighted, outside the tags and the entities."""
    wanted = "|".join(re.escape(escape(word, quote=False)) for word in words)
    pattern = rf"(<[^<>]*>)|({wanted})|(&#?\w+;)"
    mark = partial(re.sub, pattern, lambda it: f"<mark>{it[2]}</mark>" if it[2] else it[0])
    return str(mark(html, flags=re.IGNORECASE)) if words else html


def _is_a_formula(found: re.Match[str]) -> bool:
    """Between dollars may stand prices too: "$$–$$$", or "($$) and Ramiro ($$)"."""
    tex = found[str(found.lastgroup)]
    if found.lastgroup in ("b", "c") or _SURELY_MATHS.search(tex):
        return True
    return not _NOT_MATHS.search(tex) and bool(_LIKE_MATHS.fullmatch(tex.strip()))


def _literal(state: StateInline, silent: bool) -> bool:
    """What Markdown would take for something else: an image, a product, a formula, a break."""
    start, source = state.pos, state.src
    if source[start] == "!" and image(state, True):
        end = state.pos
    elif found := _PRODUCT.match(source, start):
        end = found.end()
    elif found := _BREAK.match(source, start) or _FORMULA.match(source, start, state.posMax):
        if found.re is _FORMULA and not _is_a_formula(found):
            return False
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
    if not state.src.startswith(("$$", "\\["), state.bMarks[line] + state.tShift[line]):
        return False
    found = _BLOCK_FORMULA.match(state.getLines(line, min(last, line + 200), 0, False).lstrip())
    if not (found and _is_a_formula(found)):
        return False
    if not silent:
        state.push("html_block", "", 0).content = _math(found)
        state.line = line + found[0].count("\n") + 1
    return True


def _math(found: re.Match[str]) -> str:
    """page.js has KaTeX typeset it. Until then, and if that fails, it reads as it was written."""
    kind = "displayed" if found.lastgroup in ("a", "b") else "inline"
    tex = quote(found[str(found.lastgroup)])
    return f'<span class="formula {kind}" data-tex="{tex}">{escape(found[0])}</span>'


def _code(_: Any, tokens: Any, at: int, *__: Any) -> str:
    code, language = tokens[at].content, tokens[at].info.strip().partition(" ")[0]
    try:
        html = pygments.highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        html = escape(code)
    top = f'<span class="language">{escape(language[:30])}</span>{copy_button(code, "Copy code")}'
    return f'<div class="code"><div class="top">{top}</div><pre><code>{html}</code></pre></div>'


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
