"""Reads a list in plain text or Markdown. Each item keeps whatever it stands under."""

from collections.abc import Iterator
from itertools import pairwise

from memory_tools.transfer.list_lines import Line, lines_of
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import Row, Rows, is_about_the_list, some_of

_SHORT = 3
"""The most words that a heading may have, if nothing else shows it to be one."""
_BOLD, _CAPITALS, _ITEM = 7, 8, 10
"""Ranks, after Markdown's six. A line stands under those above it that have a lower one."""
_REMARK = "It looks like a remark about the list. If it is a fact, start it with a dash."


def read(text: str) -> Rows:
    found, every = Rows("a list"), lines_of(text)
    lines = [line for line in every if not line.metadata]
    if about := [line.text for line in every if line.metadata]:
        found.warnings.append(f"These describe the list, or are struck out: {some_of(about)}.")
    remarks = _remarks(lines)
    found.skipped += (Skipped.safely(f"Line {it.number}", _REMARK, it.text) for it in remarks)
    for line, above in outline([line for line in lines if line not in remarks]):
        date = next((part.date for part in reversed([*above, line]) if part.date), "")
        under = tuple(part.text for part in above)
        found.rows.append(Row(f"Line {line.number}", line.text, date, under=under))
        found.inferred += line.inferred
    return found


def outline(lines: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Each line that states something, with the headings and the items that it stands under."""
    ranks, labels = _ranks(lines)
    above: list[Line] = []
    for before, line in zip([None, *lines], lines, strict=False):
        above = [it for it in above if ranks[it] < ranks[line]]
        if before and before not in labels and line.after_a_divider and not line.level:
            above = [it for it in above if it.level == 1]
        elif before and before not in labels and _ends_a_group(before, line):
            above = [it for it in above if ranks[it] < _CAPITALS - 0.5 or it.indent < line.indent]
        if line not in labels:
            yield line, above
        above = [*above, line]


def _ranks(lines: list[Line]) -> tuple[dict[Line, float], set[Line]]:
    """And the labels, which only lead into what follows. So we go from the bottom up."""
    ranks, labels = dict[Line, float](), set[Line]()
    openers = _openers(lines)
    for at, line in reversed(list(enumerate(lines))):
        ranks[line] = _ITEM + line.indent + (0.2 if line.count else 0.4 if line.bullet else 0)
        below = lines[at + 1] if at + 1 < len(lines) else None
        if line.level:
            ranks[line] = line.level
            labels.add(line)
        elif below and (rank := _as_a_label(line, below, ranks, line in openers)):
            ranks[line] = rank if rank < ranks[below] else ranks[below] - 0.1
            labels.add(line)
    return ranks, labels


def _as_a_label(line: Line, below: Line, ranks: dict[Line, float], opens_a_group: bool) -> float:
    """Its rank, or 0 if it states something itself."""
    is_plain = not (line.bullet or line.date)
    is_a_phrase = line.text[-1] not in ".!?…。" and ": " not in line.text
    if line.emphasised and is_plain and is_a_phrase and ranks[below] != _ITEM * below.emphasised:
        return _BOLD
    if line.text.endswith((":", "：")):
        return ranks[line]
    is_named = line.number == 1 or line.after_a_blank or line.after_a_divider
    is_named = is_named and line.text.partition("(")[0].isupper() and not below.text.isupper()
    if is_plain and is_a_phrase and is_named and not below.after_a_blank:
        return _CAPITALS
    has_items = ranks[below] > ranks[line] and not line.date
    has_items = has_items and (is_plain or not below.after_a_blank)
    stands_out = (line.count or (is_plain and opens_a_group)) and not below.marked
    is_short = len(line.text.partition("(")[0].split()) <= _SHORT or line.emphasised
    return ranks[line] if is_a_phrase and is_short and (has_items or stands_out) else 0


def _openers(lines: list[Line]) -> set[Line]:
    """Nothing marks these headings, but each group after the first opens with a word or two."""
    starts = [at for at, it in enumerate(lines) if not at or it.after_a_blank or it.after_a_divider]
    groups = [lines[a:b] for a, b in pairwise([*starts, len(lines)]) if b - a > 1]
    sizes = [[len(line.text.split()) for line in group] for group in groups]
    fits = [first <= min(2, *rest) for first, *rest in sizes]
    if not (fits[1:] and all(fits[1:])):
        return set()
    is_headed = fits[0] and " " not in groups[0][0].text  # the first group often has none
    return {group[0] for group in groups[0 if is_headed else 1 :]}


def _ends_a_group(line: Line, below: Line) -> bool:
    """A blank line does, unless the numbers go on, or there is one before each item."""
    is_spaced = line.after_a_blank and bool(line.bullet) == bool(below.bullet)
    return below.after_a_blank and not (is_spaced or below.count > 1)


def _remarks(lines: list[Line]) -> dict[Line, None]:
    """A greeting or a sign-off, before or after the items. An introduction is a heading."""
    items = [at for at, line in enumerate(lines) if line.marked or line.level]
    first, last = (items[0], items[-1]) if items else (min(1, len(lines) - 1), len(lines) - 2)
    opening, closing = lines[:first], lines[max(first, last + 1) :]
    polite = [line for line in opening if is_about_the_list(line.text) or line.text[-1] == ","]
    # Whoever introduces a list also signs it off, in a line of its own or with a name.
    signs_off = items and lines[last].marked and (polite or lines[last].fenced)
    endings = (it for it in closing if it.after_a_blank and (it is lines[-1] or it.text[-1] == ","))
    gap = next((line.number for line in endings if signs_off), None)
    return dict.fromkeys(
        [line for line in polite if line.text[-1] not in ":："]
        + [
            line
            for line in closing
            if (gap and line.number >= gap) or line.text[-1] == "?" or is_about_the_list(line.text)
        ]
    )
