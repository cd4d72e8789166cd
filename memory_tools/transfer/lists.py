"""Reads a list in plain text or Markdown, as a person types it or an assistant writes it out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory_tools.errors import InputError
from memory_tools.transfer.dates import NO_DATE, read_date
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import Row, Rows, fields_of

_FENCE = re.compile(r"(```|~~~)[^`]*")
_FRONT_MATTER = re.compile(r"\A---\n(?:(?:\w+:| +).*\n)+---\n")
_LAYOUT = re.compile(r"#{1,6}(\s.*)?|\*\*[^*.]+\*\*:?|<!--.*-->|[-=*_>\s]*")  # headings and rules
_BULLET = re.compile(r"(?:>\s+)?(?:(?:[-*+–—]\s|[•◦▪‣·]|\d{1,6}[.)]\s)\s*(?:\[[ xX]\]\s+)?)?")
_BOLD = re.compile(r"(?<![\w*])\*\*(\S.{0,200}?)\*\*(?![\w*])")

_SEPARATOR = r"(?:[.:,|]\s|\s*[-–—:|]+\s|\s*[–—])"
_DATED = [
    re.compile(rf"[\[(](?:saved |date: ?)?([^\[\]()]{{1,40}})[\])]{_SEPARATOR}?\s*(.+)", re.I),
    # With no brackets it must be a whole date: in "1990 - born", the year is part of the fact.
    re.compile(
        rf"({NO_DATE}|\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}(?:[T ]\d\d?:[\d:.+Z]*[\dZ])?"
        rf"|(?:\w+\.? \d\d?\w*|\d\d?\w* \w+\.?),? \d{{4}}){_SEPARATOR}\s*(.+)",
        re.I,
    ),
]
# How an assistant introduces its list and signs off.
_REMARK = re.compile(
    r"\b(?:memories|entries|complete (?:list|set)|list is|let me know|stored|saved|remember)\b"
    r"|^(?:here|that|this|these)(?:['’]s| is| are) (?:all|every|what|the (?:full|whole))",
    re.I,
)


@dataclass
class _Line:
    number: int
    indent: int
    text: str
    date: str
    marked: bool
    """A bullet, a number, a date or a code block sets it apart as an item."""
    fenced: bool


def read(text: str) -> Rows:
    found = Rows("a list")
    lines = _unwrapped(_lines(text))
    marked = [line.number for line in lines if line.marked]
    has_block = any(line.fenced for line in lines)
    parent: _Line | None = None
    for line in lines:
        where = f"Line {line.number}"
        around_the_list = marked and not marked[0] <= line.number <= marked[-1]
        if parent and line.indent > parent.indent:  # "Allergies:", with each one indented under it
            found.rows.append(Row(where, f"{parent.text} {line.text}", line.date or parent.date))
            continue
        parent = line if line.text.endswith(":") else None
        if parent or (line is lines[0] and " " not in line.text and fields_of({line.text: ""})):
            continue  # a heading
        if around_the_list and (has_block or _REMARK.search(line.text)):
            reason = "It looks like a remark about the list. If it is a fact, start it with a dash."
            found.skipped.append(Skipped(where, reason, line.text))
        else:
            found.rows.append(Row(where, line.text, line.date))
    return found


def _lines(text: str) -> Iterator[_Line]:
    raw = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    fenced = False
    for number, (line, below) in enumerate(zip(raw, [*raw[1:], ""], strict=True), 1):
        bare = line.strip()
        if _FENCE.fullmatch(bare):
            fenced = not fenced
        elif not _LAYOUT.fullmatch(bare) and not below.startswith("=="):
            item = _BULLET.sub("", bare, count=1)
            date, fact = _split_date(_BOLD.sub(r"\1", item))
            indent = len(line) - len(line.lstrip())
            yield _Line(number, indent, fact, date, fenced or item != bare or bool(date), fenced)


def _split_date(item: str) -> tuple[str, str]:
    """What is not surely a date stays in the fact, as in "[Work] Uses Python"."""
    for pattern in _DATED:
        if found := pattern.fullmatch(item):
            try:
                read_date(found[1].strip())
            except InputError:
                continue
            return found[1].strip(), found[2]
    return "", item


def _unwrapped(lines: Iterator[_Line]) -> list[_Line]:
    """Joins the lines of a fact that was too long for one."""
    joined: list[_Line] = []
    above: _Line | None = None
    for line in lines:
        if above and line.number == above.number + 1 and _continues(above, line, joined[-1]):
            joined[-1].text += f" {line.text}"
        else:
            joined.append(line)
        above = line
    return joined


def _continues(above: _Line, line: _Line, first: _Line) -> bool:
    if line.marked or above.text.endswith(":"):
        return False
    mid_sentence = above.text[-1:] not in ".!?" and line.text[:1].islower()
    under_a_bullet = first.marked and line.indent > first.indent
    return under_a_bullet or (mid_sentence and len(above.text) >= 60 and not first.text.islower())
