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
# Headings that only sort facts. Any other, such as "Dislikes:", changes what its items mean.
_CATEGORY = re.compile(
    r"\b(?:identity|personal|details|info|information|about|background|profile|preferences|"
    r"instructions|career|context|general|other|facts|memories|notes)\b",
    re.I,
)


def read(text: str) -> Rows:
    found, lines = Rows("a list"), lines_of(as_seen(text))
    remarks = _remarks(lines)
    leading: list[Line] = []  # such as "Allergic to:", above the things themselves
    for line, below in zip(lines, [*lines[1:], None], strict=False):
        where = f"Line {line.number}"
        while leading and not _is_under(line, leading[-1]):
            leading.pop()
        if line in remarks:
            reason = "It looks like a remark about the list. If it is a fact, start it with a dash."
            found.skipped.append(Skipped(where, reason, line.text))
        elif line.text.endswith(":") and below and _is_under(below, line):
            leading.append(line)
        elif line.text.endswith(":") and not _CATEGORY.search(line.text):
            reason = "It looks like a heading. To keep its words, indent the lines under it."
            found.skipped.append(Skipped(where, reason, line.text))
        elif not _is_a_heading(line, below, first=line is lines[0]):
            parts = [above for above in leading if not _CATEGORY.search(above.text)] + [line]
            date = next((part.date for part in reversed(parts) if part.date), "")
            found.rows.append(Row(where, " ".join(part.text for part in parts), date))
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
    return line.section == above.section and (line.indent > above.indent or is_its_bullet)


def _is_a_heading(line: Line, below: Line | None, first: bool) -> bool:
    names_the_column = first and line.text.isalpha() and "fact" in fields_of({line.text: ""})
    stands_over_items = line.bold and below is not None and not below.bold and line.text[-1] != "."
    return line.text.endswith(":") or names_the_column or stands_over_items
