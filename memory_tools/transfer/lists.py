"""Reads a list in plain text or Markdown, as a person types it or an assistant writes it out."""

import re
from itertools import takewhile

from memory_tools.base.words import all_words
from memory_tools.transfer.list_lines import Line, lines_of
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import Row, Rows, as_seen, fields_of, some_of

# How an assistant greets and signs off.
_REMARK = re.compile(
    r"^(?:sure|of course|certainly|okay)[!,.]|^(?:anything else|done)\W*$"
    r"|let me know|would you like|\b(?:stored|saved|other|more|further) (?:memories|entries)\b"
    r"|^(?:here|below|that|this|these|those|the above)(?:['’]s| is| are| covers)\b"
    r".{0,80}\b(?:all|everything|what|list|set|memories|entries)\b"
    r"|\b(?:list|set|export) is (?:now )?complete",
    re.I,
)
_COLONS = (":", "：")
# Headings that only sort facts, and headings without which an item may mean the opposite, or
# pass for the user's own.
_CATEGORY = re.compile(
    r"\b(?:identity|personal|details|info|information|about|background|profile|preferences|"
    r"instructions|career|context|general|other|facts|memory|memories|notes|list|me)\b",
    re.I,
)
_TELLING = re.compile(
    r"\b(?:(?:dis)?likes|hates|favou?rites|allerg\w+|fears|avoids?|never|not|don['’]ts?|former|"
    r"goals|wish\w*|to-?dos?|m[ou]m|mother|dad|father|sister|brother|wife|husband|partner|son|"
    r"daughter)\b",
    re.I,
)


def read(text: str) -> Rows:
    found, every = Rows("a list"), lines_of(as_seen(text))
    lines = [line for line in every if not line.metadata]
    if about := [line.text for line in every if line.metadata]:
        found.warnings.append(f"These describe the list, or are struck out: {some_of(about)}.")
    remarks, kept = _remarks([line for line in lines if not line.heading]), set()
    labels: list[Line] = []
    heading: Line | None = None
    leading: list[Line] = []  # such as "Allergic to:", above the things themselves
    for at, (line, below) in enumerate(zip(lines, [*lines[1:], None], strict=False)):
        where = f"Line {line.number}"
        while leading and not _is_under(line, leading[-1]):
            leading.pop()
        if line in remarks:
            reason = "It looks like a remark about the list. If it is a fact, start it with a dash."
            found.skipped.append(Skipped.safely(where, reason, line.text))
        elif _is_a_heading(line, below, first=at == 0):
            labels.append(heading := line)
            leading = []
        elif below and _is_under(below, line) and (_leads_on(line) or _is_a_label(line)):
            labels.append(line)
            leading.append(line)
        elif _leads_on(line):
            labels.append(heading := line)
        else:
            before = [above for above in leading if not _only_sorts(above.text)]
            if heading and not before and not line.date and needs(heading.text, line.text):
                before = [heading]
            kept.update(before)
            fact = "".join(f"{label.text.rstrip(':： ')}: " for label in before) + line.text
            date = next((part.date for part in reversed([*leading, line]) if part.date), "")
            found.rows.append(Row(where, fact, date))
            found.inferred += line.inferred
            if below and _ends_a_group(line, below):
                heading, leading = None, [above for above in leading if below.indent > above.indent]
    found.headings = [label.text for label in labels if label not in kept]
    return found


def _remarks(lines: list[Line]) -> set[Line]:
    """Only what stands before or after the items can be one."""
    marked = [at for at, line in enumerate(lines) if line.marked]
    around = lines[: marked[0]] + lines[marked[-1] + 1 :] if marked else lines[:1] + lines[-1:]
    if any(line.fenced for line in lines):
        return set(around)
    found = {
        line for line in around if _REMARK.search(line.text) or (marked and line.text[-1] == "?")
    }
    opening = next((at for at, line in enumerate(lines) if _leads_on(line)), None)
    if opening is not None and lines[opening] in around and _introduces(*lines[opening:][:9]):
        found.add(lines[opening])
    return found


def _introduces(line: Line, *below: Line) -> bool:
    """In any language, a whole sentence introduces a list. A few words lead into its items."""
    length = len(all_words(line.text))
    items = [item.text for item in takewhile(lambda item: not _leads_on(item), below)]
    scraps = sum(text[0].islower() or len(all_words(text)) == 1 for text in items)
    is_a_sentence = length > 6 or "," in line.text or not items or 2 * scraps < len(items)
    return length > 3 and is_a_sentence and not _TELLING.search(line.text)


def _leads_on(line: Line) -> bool:
    return line.text.endswith(_COLONS)


def _ends_a_group(line: Line, below: Line) -> bool:
    """A blank line does, unless it is a list with one before each of its items."""
    return below.after_a_blank and not (line.after_a_blank and line.bulleted and below.bulleted)


def _is_under(line: Line, above: Line) -> bool:
    is_its_bullet = line.bulleted and not above.bulleted and not line.date
    return line.indent > above.indent or is_its_bullet


def _is_a_label(line: Line) -> bool:
    return line.bulleted and len(line.text.split()) < 4 and line.text[-1] not in ".!?"


def _is_a_heading(line: Line, below: Line | None, first: bool) -> bool:
    names_the_column = first and line.text.isalpha() and "fact" in fields_of({line.text: ""})
    over_items = below is not None and not below.emphasised and line.text[-1] != "."
    if line.text.isupper() and line.text.isalpha() and not line.marked:
        return below is not None and not (below.after_a_blank or below.text.isupper())
    says_something = ": " in line.text  # as "**Name: Anna**" does
    return (
        line.heading or names_the_column or (line.emphasised and over_items and not says_something)
    )


def needs(heading: str, item: str) -> bool:
    """Alone, "Cilantro" from under "Dislikes" would read as a liking."""
    is_a_scrap = item.isalpha() or item[0].islower()
    return bool(_TELLING.search(heading)) or (is_a_scrap and not _only_sorts(heading))


def _only_sorts(heading: str) -> bool:
    return bool(_CATEGORY.search(heading)) and not _TELLING.search(heading)
