"""Takes a list's lines apart: what is layout, what is a date, and what is left to be the fact."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from memory_tools.base.limits import MAX_FACT
from memory_tools.transfer.dates import NO_DATE, is_a_date

_FENCE = re.compile(r"(```|~~~)[^`]*")
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*\n(?:.*\n){0,50}?---\n")
_HEADING = re.compile(r"(#{1,6})\s+")
_EMPHASISED = re.compile(r"(\*\*|__|\*|_)([^*_\s][^*_]*)\1( ?:)?")
# A bullet is a number, a letter, a shape, or from one of Word's own fonts. An emoji says something.
_BULLET = regex.compile(
    r"(?:(?:(?:\((?!\d{4}))?(?<number>\d{1,6})(?:[.)]\s|、)"
    r"|(?<inner>(?:\p{Ll}|[ivx]+)[.)]\s|[A-Z]\)\s|o\t|[◦○\uf0a7])"
    r"|[•‣·・\p{Co}]|[-*+–—→⇒■-◿➔-➾❖✦★☐]\s|▪)\s*(?:\[[ xX]\]\s+)?)?"
)
_BOLD = re.compile(r"(?<![\w*])\*\*(\S.{0,200}?)\*\*(?![\w*])")
_TAG = re.compile(r"\[(stated|inferred|observed)\]\s*", re.I)  # how Claude came by a fact
_LINK = re.compile(r"\[\[(?:[^\[\]|]{1,200}\|)?([^\[\]|]{1,200})\]\]")
_NO_CONTENT = re.compile(r"~~.*~~|<!--.*-->|(?i:confidence)=\S+")

_SEPARATOR = r"(?:[.:,|]\s|\s{0,3}[-–—:|]{1,3}\s|\s{0,3}[–—]|\t)"
_WHOLE_DATE = (
    r"\d{1,4}[./-]\d\d?[./-]\d{1,4}(?:[T ]\d\d?:[\d:.+Z]{0,20}[\dZ])?"
    r"|(?:\w+\.? \d\d?\w*|\d\d?\w* \w+\.?),? \d{4}"
)
_DATED = [
    rf"[\[(](?:saved |date: ?)?(?P<date>[^\[\]()]{{1,40}})[\])]{_SEPARATOR}?\s*(?P<fact>.+)",
    # With no brackets it must be a whole date: in "May 5 - Mum's birthday", it is the fact.
    rf"(?P<date>{NO_DATE}|{_WHOLE_DATE}){_SEPARATOR}\s*(?P<fact>.+)",
    r"(?P<fact>[^\t ]++ [^\t]++)\t+(?P<date>[^\t]{1,40})",  # cells; but not "Birthday" and its day
]
_WRAPS_AFTER = 60


@dataclass(eq=False)
class Line:
    number: int
    text: str
    indent: int = 0
    date: str = ""
    bullet: str = ""
    count: int = 0
    """The number in its bullet, if any."""
    level: int = 0
    """That of a Markdown heading."""
    fenced: bool = False
    emphasised: bool = False
    metadata: bool = False
    """It is about the list, as front matter is, or it is struck out."""
    inferred: bool = False
    after_a_blank: bool = False
    after_a_divider: bool = False

    @property
    def marked(self) -> bool:
        """Something sets it apart as an item of the list."""
        return bool(self.bullet or self.fenced or self.date)


def lines_of(text: str) -> list[Line]:
    """The lines that say something. A fact that was too long for one line is joined again."""
    joined: list[Line] = []
    above = Line(0, "", metadata=True)
    for line in _each_line(re.sub(r"\x1b\[[\d;]*m|[\u200b\ufeff]", "", text).replace("\xa0", " ")):
        line.after_a_blank = line.number > above.number + 1
        if not (line.after_a_blank or above.metadata) and _continues(above, line, joined[-1]):
            joined[-1].text += f" {line.text}"
        else:
            joined.append(line)
        above = line
    return joined


def _each_line(text: str) -> Iterator[Line]:
    raw, front = text.split("\n"), _FRONT_MATTER.match(text)
    body, fenced, divided = front[0].count("\n") if front else 0, False, False
    for number, (whole, below) in enumerate(zip(raw, [*raw[1:], ""], strict=True), 1):
        if _FENCE.fullmatch(bare := whole.strip().removeprefix("> ")):
            fenced = not fenced
        elif not any(map(str.isalnum, bare)):
            divided = divided or len(bare) > 2 or bare in ("⸻", "⁂")
        else:
            stands_alone = number == 1 or not raw[number - 2].strip()
            line = _line(number, bare, below if stands_alone or below.startswith("==") else "")
            line.indent += len(whole.expandtabs(4)) - len(whole.expandtabs(4).lstrip())
            line.fenced, line.after_a_divider, divided = fenced, divided, False
            line.metadata = number <= body or bool(_NO_CONTENT.fullmatch(line.text))
            yield from [line] if line.text else []


def _line(number: int, bare: str, below: str) -> Line:
    underline = 1 if below.startswith("==") else 2 * (below.startswith("--") and bare[0].isalpha())
    if (heading := _HEADING.match(bare)) or (underline and len(bare) < _WRAPS_AFTER):
        return Line(number, bare.strip("#*_ "), level=len(heading[1]) if heading else underline)
    bullet = _BULLET.match(bare)
    assert bullet
    item = bare[bullet.end() :]
    if emphasised := _EMPHASISED.fullmatch(item):
        item = emphasised[2] + (emphasised[3] or "")
    tag = _TAG.match(item)
    date, fact = _split_date(_LINK.sub(r"\1", _BOLD.sub(r"\1", item[tag.end() if tag else 0 :])))
    line = Line(number, re.sub(r" *\t\s*", ": ", fact.strip()), int(bool(bullet["inner"])), date)
    line.bullet, line.count = bullet[0] or (tag[0] if tag else ""), int(bullet["number"] or 0)
    line.emphasised, line.inferred = bool(emphasised), bool(tag and tag[1].lower() == "inferred")
    return line


def _split_date(item: str) -> tuple[str, str]:
    """What is not surely a date stays in the fact, as in "[Work] Uses Python"."""
    for pattern in _DATED:
        if (found := re.fullmatch(pattern, item, re.I)) and is_a_date(found["date"].strip()):
            return found["date"].strip(), found["fact"]
    return "", item


def _continues(above: Line, line: Line, first: Line) -> bool:
    starts_anew = line.marked or line.level or line.metadata or above.level or above.text[-1] == ":"
    if starts_anew or len(first.text) > MAX_FACT:  # too long already, and joining on is slow
        return False
    mid_sentence = above.text[-1] not in ".!?" and line.text[0].islower()
    hangs = first.marked and line.indent > first.indent and not first.emphasised
    return hangs or (mid_sentence and len(above.text) >= _WRAPS_AFTER and not first.text.islower())
