"""Takes a list's lines apart: what is layout, what is a date, and what is left to be the fact."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from memory_tools.base.limits import MAX_FACT
from memory_tools.transfer.dates import NO_DATE, is_a_date

_FENCE = re.compile(r"(```|~~~)[^`]*")
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*\n(?:.*\n){0,50}?---\n")
_RULE_OR_COMMENT = re.compile(r"[-=*_>#\s]+|<!--.*-->")
_HEADING = re.compile(r"#{1,6}\s+")
_EMPHASISED = re.compile(r"(\*\*|\*|_)([^*_\s][^*_]*)\1")
_BULLET = re.compile(r"(?:>\s+)?(?:(?:[-*+–—]\s|[•◦▪‣·]|\d{1,6}[.)]\s)\s*(?:\[[ xX]\]\s+)?)?")
_BOLD = re.compile(r"(?<![\w*])\*\*(\S.{0,200}?)\*\*(?![\w*])")

_TAG = re.compile(r"\[(stated|inferred|observed)\]\s*", re.I)  # how Claude came by a fact
_LINK = re.compile(r"\[\[(?:[^\[\]|]{1,200}\|)?([^\[\]|]{1,200})\]\]")
_SETTING = re.compile(r"\w[\w ]{1,30}=\S+")

_SEPARATOR = r"(?:[.:,|]\s|\s{0,3}[-–—:|]{1,3}\s|\s{0,3}[–—])"
_DATED = [
    re.compile(rf"[\[(](?:saved |date: ?)?([^\[\]()]{{1,40}})[\])]{_SEPARATOR}?\s*(.+)", re.I),
    # With no brackets it must be a whole date: in "May 5 - Mum's birthday", it is the fact.
    re.compile(
        rf"({NO_DATE}|\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}(?:[T ]\d\d?:[\d:.+Z]{{0,20}}[\dZ])?"
        rf"|(?:\w+\.? \d\d?\w*|\d\d?\w* \w+\.?),? \d{{4}}){_SEPARATOR}\s*(.+)",
        re.I,
    ),
]
_WRAPS_AFTER = 60


@dataclass(eq=False)
class Line:
    number: int
    indent: int
    text: str
    date: str = ""
    bulleted: bool = False
    fenced: bool = False
    heading: bool = False
    emphasised: bool = False
    """All of it is bold or italic, so it may be a heading."""
    metadata: bool = False
    """It is about the list or the item above, as front matter and "Confidence=high" are.

    Or it is struck out.
    """
    inferred: bool = False
    after_a_blank: bool = False

    @property
    def marked(self) -> bool:
        """Something sets it apart as an item of the list."""
        return self.bulleted or self.fenced or bool(self.date)


def lines_of(text: str) -> list[Line]:
    """The lines that say something. A fact that was too long for one line is joined again."""
    joined: list[Line] = []
    above: Line | None = None
    for line in _each_line(text):
        line.after_a_blank = bool(above and line.number > above.number + 1)
        if above and _SETTING.fullmatch(line.text) and _is_below_an_item(line, joined[-1]):
            joined.append(replace(line, metadata=True))
        elif above and not line.after_a_blank and _continues(above, line, joined[-1]):
            joined[-1].text += f" {line.text}"
        else:
            joined.append(line)
        above = line
    return joined


def _each_line(text: str) -> Iterator[Line]:
    raw, front = text.split("\n"), _FRONT_MATTER.match(text)
    for at in range(front[0].count("\n") if front else 0):
        if raw[at].strip("- "):
            yield Line(at + 1, 0, raw[at].strip(), metadata=True)
        raw[at] = ""
    fenced = False
    for number, (line, below) in enumerate(zip(raw, [*raw[1:], ""], strict=True), 1):
        bare, indent = line.strip(), len(line) - len(line.lstrip())
        if _FENCE.fullmatch(bare):
            fenced = not fenced
        elif not bare or _RULE_OR_COMMENT.fullmatch(bare):
            continue
        elif _HEADING.match(bare) or below.startswith("=="):
            yield Line(number, indent, bare.strip("#*_ "), heading=True)
        elif whole := _EMPHASISED.fullmatch(bare):
            date, fact = _split_date(whole[2].strip())
            yield Line(number, indent, fact, date, fenced=fenced, emphasised=not date)
        elif item := _BULLET.sub("", bare, count=1):
            tag = _TAG.match(item)
            words = item[tag.end() :] if tag else item
            date, fact = _split_date(_LINK.sub(r"\1", _BOLD.sub(r"\1", words)))
            guess = bool(tag and tag[1].lower() == "inferred")
            if fact.startswith("~~") and fact.endswith("~~"):
                yield Line(number, indent, fact, metadata=True)
            elif fact:
                yield Line(number, indent, fact, date, words != bare, fenced, inferred=guess)


def _split_date(item: str) -> tuple[str, str]:
    """What is not surely a date stays in the fact, as in "[Work] Uses Python"."""
    for pattern in _DATED:
        if (found := pattern.fullmatch(item)) and is_a_date(found[1].strip()):
            return found[1].strip(), found[2]
    return "", item


def _is_below_an_item(line: Line, above: Line) -> bool:
    is_an_item_too = line.bulleted and line.indent < above.indent + (not above.metadata)
    return not is_an_item_too and not above.text.endswith(":")


def _continues(above: Line, line: Line, first: Line) -> bool:
    starts_anew = line.marked or line.heading or above.heading or above.text.endswith(":")
    if (
        starts_anew or line.metadata or first.metadata or len(first.text) > MAX_FACT
    ):  # too long already, and joining on is slow
        return False
    if first.marked and line.indent > first.indent:
        return True
    mid_sentence = above.text[-1] not in ".!?" and line.text[0].islower()
    return mid_sentence and len(above.text) >= _WRAPS_AFTER and not first.text.islower()
