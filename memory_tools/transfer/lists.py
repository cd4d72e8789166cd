"""Reads a list in plain text or Markdown, as a person types it or an assistant writes it out."""

import re

from memory_tools.transfer.list_lines import Line, lines_of
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import Row, Rows, as_seen, fields_of

# How an assistant introduces its list and signs off.
_REMARK = re.compile(
    r"^(?:sure|of course|certainly|okay)[!,.]|^(?:anything else|done)\W*$"
    r"|let me know|would you like|\b(?:stored|saved|other|more|further) (?:memories|entries)\b"
    r"|^(?:here|below|that|this|these|those|the above)(?:['’]s| is| are| covers)\b"
    r".{0,80}\b(?:all|everything|what|list|set|memories|entries)\b"
    r"|\b(?:list|set|export) is (?:now )?complete|\b(?:remember|know)\b.{0,40}:$",
    re.I,
)
# Headings that only sort facts, and headings without which an item may mean the opposite.
_CATEGORY = re.compile(
    r"\b(?:identity|personal|details|info|information|about|background|profile|preferences|"
    r"instructions|career|context|general|other|facts|memory|memories|notes|list|me)\b",
    re.I,
)
_TELLING = re.compile(
    r"\b(?:(?:dis)?likes|hates|favou?rites|allerg\w+|fears|avoids?|never|not|don['’]ts?|former|"
    r"goals|wish\w*|to-?dos?)\b",
    re.I,
)


def read(text: str) -> Rows:
    found, lines = Rows("a list"), lines_of(as_seen(text))
    remarks = _remarks([line for line in lines if not line.heading])
    heading = ""
    leading: list[Line] = []  # such as "Allergic to:", above the things themselves
    for line, below in zip(lines, [*lines[1:], None], strict=False):
        where = f"Line {line.number}"
        while leading and not _is_under(line, leading[-1]):
            leading.pop()
        if _is_a_heading(line, below, first=line is lines[0]):
            heading, leading = line.text, []
        elif line in remarks:
            reason = "It looks like a remark about the list. If it is a fact, start it with a dash."
            found.skipped.append(Skipped(where, reason, line.text))
        elif below and _is_under(below, line) and (line.text[-1] == ":" or _is_a_label(line)):
            leading.append(line)
        elif line.text[-1] == ":":
            heading = line.text
        else:
            labels = [above.text for above in leading if not _only_sorts(above.text)]
            if not labels and _needs(heading, line):
                labels = [heading]
            fact = "".join(f"{label.rstrip(':')}: " for label in labels) + line.text
            date = next((part.date for part in reversed([*leading, line]) if part.date), "")
            found.rows.append(Row(where, fact, date))
            if (
                heading.endswith(":")
                and not line.marked
                and below
                and below.number > line.number + 1
            ):
                heading = ""  # in plain text, a blank line ends the group
    return found


def _remarks(lines: list[Line]) -> set[Line]:
    """Only what stands before or after the items can be one."""
    marked = [at for at, line in enumerate(lines) if line.marked]
    around = lines[: marked[0]] + lines[marked[-1] + 1 :] if marked else lines[:1] + lines[-1:]
    if any(line.fenced for line in lines):
        return set(around)
    return {
        line for line in around if _REMARK.search(line.text) or (marked and line.text[-1] == "?")
    }


def _is_under(line: Line, above: Line) -> bool:
    is_its_bullet = line.bulleted and not above.bulleted and not line.date
    return line.indent > above.indent or is_its_bullet


def _is_a_label(line: Line) -> bool:
    return line.bulleted and line.text.isalpha()


def _is_a_heading(line: Line, below: Line | None, first: bool) -> bool:
    names_the_column = first and line.text.isalpha() and "fact" in fields_of({line.text: ""})
    over_items = below is not None and not below.emphasised and line.text[-1] != "."
    return line.heading or names_the_column or (line.emphasised and over_items)


def _needs(heading: str, line: Line) -> bool:
    """Alone, "Cilantro" from under "Dislikes" would read as a liking. A dated line stands alone."""
    if not heading or line.date:
        return False
    return bool(_TELLING.search(heading)) or (line.text.isalpha() and not _only_sorts(heading))


def _only_sorts(heading: str) -> bool:
    return bool(_CATEGORY.search(heading)) and not _TELLING.search(heading)
