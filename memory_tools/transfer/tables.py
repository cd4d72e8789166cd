"""Reads what a spreadsheet saves, or a table in Markdown. What is unclear is left to the person."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import median_low
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.export import FORMULA
from memory_tools.transfer import lists
from memory_tools.transfer.dates import is_a_date
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import (
    Columns,
    Rows,
    fields_in,
    is_a_message,
    plain,
    row_of,
    some_of,
)

Table = list[tuple[int, list[str]]]
"""Each row that has something in it, with the line on which it starts."""

_LOOKED_AT = 30  # rows, since a sheet may have a title above its header
_MARKDOWN_RULE = re.compile(r"^(?=.*\|)(?=.*-)[-:| ]+$", re.MULTILINE)
_CELLS = re.compile(r"(?!\d+[.)]\s|\w\t)\w[^\t]*\t")  # and not a bullet and its tab


class ColumnsError(InputError):
    """Nothing in a table tells which of its columns hold the facts."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f'No column is headed "fact", and the table starts with {some_of(names)}. Choose the '
            "columns (`--fact-column` on the command line), or put that word above the facts."
        )
        self.names = names


def read(text: str, chosen: Columns | None, *, surely_a_table: bool) -> Rows | None:
    """None if it is a list."""
    lines = re.findall(r".*\n?", text)
    start = [line[:4_000] for line in lines[: 10 * _LOOKED_AT] if line.strip()]
    is_tabbed = len(start) > 1 and all(map(_CELLS.match, start))
    delimiters = "|" if _MARKDOWN_RULE.search("".join(start)) else "\t" if is_tabbed else ",;\t|"
    samples = {it: list(islice(_rows(start, it, strict=False), _LOOKED_AT)) for it in delimiters}
    delimiter = max(samples, key=lambda it: _fit(samples[it]))
    if not (surely_a_table or len(delimiters) == 1 or _fit(samples[delimiter])[0] > 1):
        return None
    table = [row for row in _rows(lines, delimiter, strict=True) if delimiter != "|" or row[1][1:]]
    found = _facts(table, delimiter, chosen) if table else None
    return _within_its_page(found, lines) if found and delimiter == "|" else found


def _facts(table: Table, delimiter: str, chosen: Columns | None) -> Rows:
    start = _header(table[:_LOOKED_AT])
    names = [name.strip() or str(at) for at, name in enumerate(table[start][1], 1)]
    if any(is_a_message(dict(zip(names, row, strict=False))) for _, row in table[start:][:1_000]):
        raise InputError(
            "This table holds the messages of a chat, which are not facts about you. Ask that "
            "assistant to list what it knows of you, and import the list."
        )
    titles = tuple(" ".join(" ".join(cells).split()) for _, cells in table[:start])
    found = Rows("a table", columns=names, headings=dict.fromkeys(titles, False))
    header = list(map(plain, table[start][1]))  # it may be repeated further down
    if not chosen and "fact" not in fields_in(names):
        chosen = _plain_columns(names, table[start:])
    if chosen and not {*chosen.fact, chosen.date} <= {*names, None}:
        names, header, start = [str(at + 1) for at in range(len(names))], [], start - 1
        if not {*chosen.fact, chosen.date} <= {*names, None}:
            raise InputError(f"Choose columns by number, or among {some_of(found.columns)}.")
    elif chosen:
        found.warnings.append(f"The first row was taken for a header: {some_of(names)}.")
    for line, cells in table[start + 1 :]:
        cells = [delimiter.join(filter(None, cells))] if len(names) == 1 else cells
        if "".join(cells[len(names) :]).strip():
            reason = "It has more cells than the header. Put the fact in double quotes."
            found.skipped.append(Skipped(f"Line {line}", reason))
        elif list(map(plain, cells)) != header:
            record = dict(zip(names, map(as_typed, [*cells, *[""] * len(names)]), strict=False))
            found.rows.append(replace(row_of(f"Line {line}", record, chosen), under=titles))
    return found


def _within_its_page(table: Rows, lines: list[str]) -> Rows:
    """What stands around a table in Markdown is a list, of which each row is an item."""
    rows = {row.where: row for row in table.rows}
    items = ("- row\n" if f"Line {n}" in rows else "\n" for n in range(1, len(lines) + 1))
    page = lists.read("".join(b if "|" in a else a for a, b in zip(lines, items, strict=True)))
    page.rows = [replace(rows.get(row.where, row), under=row.under) for row in page.rows]
    return replace(
        page, format="a table", columns=table.columns, skipped=page.skipped + table.skipped
    )


def _fit(sample: Table) -> tuple[int, int]:
    """How many names of ours its header has with this delimiter, and how wide its rows are."""
    names = fields_in(sample[_header(sample)][1]) if sample else {}
    return len(names) * ("fact" in names), _width(sample)


def _width(rows: Table) -> int:
    return median_low([len(cells) for _, cells in rows] or [0])


def _header(sample: Table) -> int:
    """The first row that is no title. A title fills fewer cells than the rows below it do."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in sample]
    named = [at for at, (_, cells) in enumerate(sample) if "fact" in fields_in(cells)]
    surely = [at for at in named if len(fields_in(sample[at][1])) > 1]
    usual = min(median_low(filled), 2)
    first = next(at for at, count in enumerate(filled) if count >= usual)
    return [*surely, *(at for at in named if first <= at and max(filled[: at + 1]) < 2), first][0]


def _plain_columns(names: list[str], table: Table) -> Columns:
    """With no header of ours, only two shapes are clear: facts alone, or a fact and its date."""
    if _width(table) == len(names) == 1 and not fields_in(names):
        return Columns(["1"])
    is_a_pair = len(names) == 2 and len(fields_in(names)) < 2  # and not "date,pinned"
    for fact, when in ((0, 1), (1, 0)) if is_a_pair else ():
        dates = ["".join(cells[when : when + 1]).strip() for _, cells in table]
        if any(date and is_a_date(date) for date in dates) and all(map(is_a_date, dates[1:])):
            which = ["1", "2"] if is_a_date(dates[0]) else names
            return Columns([which[fact]], which[when])
    raise ColumnsError(names)


def _rows(lines: list[str], delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    quoting: Any = csv.QUOTE_NONE if delimiter == "|" else csv.QUOTE_MINIMAL
    spaced = any(f'{delimiter} "' in line for line in lines[:_LOOKED_AT])
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=spaced, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.isalnum, "".join(cells))) and not cells[0].startswith(("sep=", "```")):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"The table is damaged at line {line} ({error}). Check the double quotes there."
        ) from None


def as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
