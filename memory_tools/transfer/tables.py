"""CSV, both ways: it reads what a spreadsheet saves, and writes what a spreadsheet can open."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory_tools.base.errors import InputError
from memory_tools.export import FORMULA
from memory_tools.transfer.dates import is_a_date
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import Rows, fields_of

_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 12  # a sheet may have a title above its header
_MARKDOWN_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| ]+")
_NO_HEADER = (
    'No column is headed "fact". Put that word in the first row, above the facts, and "date" '
    "above any dates."
)


@dataclass(frozen=True)
class Header:
    line: int
    """Its number, or 0 if the file starts with its data."""
    delimiter: str
    names: list[str]


def find_header(text: str, *, surely_a_table: bool) -> Header | None:
    """The row that names a column of facts. In a file that may be a list, it must name two.

    Or it must be the first row, and part its names with tabs, as no sentence does.
    """
    lines = [line[:4_000] for line in text.split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED]]
    ruled = any(map(_MARKDOWN_RULE.fullmatch, lines))
    headers = []
    for delimiter in _DELIMITERS:
        widest_above = 0
        for number, line in enumerate(lines, 1):
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            known, width = fields_of(dict.fromkeys(names, "")), sum(map(bool, names))
            # A lone "fact" under a row as wide as its own is a cell of the data.
            tabbed = delimiter == "\t" and width > 1 and not widest_above
            plausible = (surely_a_table or ruled or tabbed) and widest_above < max(width, 2)
            if "fact" in known and (len(known) > 1 or plausible):
                headers.append((len(known), len(names), Header(number, delimiter, names)))
            widest_above = max(widest_above, width)
    if headers:
        return max(headers, key=lambda scored: scored[:2])[2]
    if ruled:
        raise InputError(_NO_HEADER)
    return _unnamed_columns(lines) if surely_a_table else None


def read(text: str, header: Header) -> Rows:
    found = Rows("a table")
    above = text.split("\n", header.line)[: max(header.line - 1, 0)]
    found.headings = [title for line in above if (title := line.strip(f'{_DELIMITERS} "#`'))]
    for line, cells in _rows(text, header):
        where = f"Line {line}"
        if len(header.names) == 1:  # then a comma can only be part of the fact
            cells = [header.delimiter.join(filter(None, cells))]
        if "".join(cells[len(header.names) :]).strip():
            reason = "It has more cells than the header. Put the fact in double quotes."
            found.skipped.append(Skipped(where, reason))
        elif header.delimiter == "|" and len(cells) == 1:
            found.skipped.append(Skipped.safely(where, "It is outside the table.", cells[0]))
        elif cells != header.names:
            found.add(where, dict(zip(header.names, map(_as_typed, cells), strict=False)))
    return found


def _unnamed_columns(lines: list[str]) -> Header:
    """With no header, we know two shapes: a fact and a date in either order, or facts alone."""
    widest: list[str] = []
    for delimiter in _DELIMITERS:
        rows = [row for row in csv.reader(lines, delimiter=delimiter) if any(row)]
        for names in (["fact", "date"], ["date", "fact"]):
            dates = [row[names.index("date")].strip() for row in rows if len(row) == 2]
            if any(dates) and all(map(is_a_date, dates)) and max(map(len, rows)) == 2:
                return Header(0, delimiter, names)
        widest = max(widest, min(rows, key=len, default=[]), key=len)
    if len(widest) > 1 or fields_of(dict.fromkeys(lines[0].split(","), "")):
        raise InputError(_NO_HEADER)
    return Header(0, ",", ["fact"])


def _rows(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row under the header that has something in it, with the line on which it starts."""
    lines = io.StringIO(text).readlines()[header.line :]
    reader = csv.reader(
        lines,
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if header.delimiter == "|" else csv.QUOTE_MINIMAL,
        skipinitialspace=len(header.names) > 1,
        strict=True,
    )
    line = header.line + 1
    try:
        for cells in reader:
            if "".join(cells).strip(" \t\xa0:-`"):
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"The table is damaged at line {line} ({error}). Check the double quotes there."
        ) from None


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
