"""What the readers of other programs' files find: rows of text, not yet checked."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from memory_tools.base.credentials import masked
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_IMPORTED_ROWS, storable
from memory_tools.base.receipt import counted
from memory_tools.transfer.report import Skipped

# What columns and JSON keys are called. Where a file has several, the first named here wins.
_NAMES = {
    "fact": "fact facts memory memories content text note notes факт факты fait faits",
    "created": "date createdat created saved savedat datesaved dateadded datelearned added "
    "timestamp дата",
    "updated": "updatedat updated",
    "expires": "expires expiry expirationdate until",
    "pinned": "pinned",
    "project": "remembrancerproject",
}
# Standing before the fact, these say whose it is, or what it is: "Bob", or "Allergy".
_CONTEXT = re.compile("name|person|who|category|type|topic|subject|имя|категория|nom|catégorie")
_BOOKKEEPING = re.compile(r"|no?|\w*id|hash|source|score|role")
_NAMED = 30


@dataclass(frozen=True)
class Row:
    where: str
    fact: str
    created: str = ""
    updated: str = ""
    expires: str | None = None
    """None if the file has no place for it."""
    pinned: str | None = None
    project: str = ""


@dataclass
class Rows:
    format: str
    rows: list[Row] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    """Those that no fact has kept."""
    ignored: dict[str, None] = field(default_factory=dict)
    """The names of the columns that hold something, and were not read."""
    inferred: int = 0
    """How many facts an assistant had marked as its own guess."""

    def add(self, where: str, record: Mapping[str, object]) -> None:
        """Add a table's row or a JSON object, given by the names of its columns."""
        cells = _cells(record)
        read = _columns_of(cells)
        given = {"fact": ""} | {ours: cells[name] for ours, name in read.items()}
        before = takewhile(lambda name: name != read.get("fact"), cells)
        context = [name for name in before if _CONTEXT.fullmatch(_plain(name)) and cells[name]]
        if given["fact"]:
            given["fact"] = ": ".join([*(cells[name] for name in context), given["fact"]])
        others = (name for name in cells if name not in (*read.values(), *context) and cells[name])
        self.ignored |= {name: None for name in others if not _BOOKKEEPING.fullmatch(_plain(name))}
        self.rows.append(Row(where, **given))

    def all_warnings(self) -> list[str]:
        guesses = counted(self.inferred, "fact")
        more = {
            f"These headings are not part of any fact: {some_of(self.headings)}.": self.headings,
            f"These columns are not read: {some_of(self.ignored)}.": self.ignored,
            f"The assistant had only inferred {guesses} of these. Check them.": self.inferred,
        }
        return self.warnings + [warning for warning, applies in more.items() if applies]


def fields_of(record: Mapping[str, object]) -> Collection[str]:
    """The fields of a `Row` that this record has, however it spells their names."""
    return _columns_of(_cells(record)).keys()


def some_of(texts: Iterable[str]) -> str:
    """For a warning: each of them once, quoted, and none that may be a secret."""
    different = list(dict.fromkeys(texts))
    shown = ", ".join(f"“{masked(storable(text[:2_000]))[:80]}”" for text in different[:_NAMED])
    return shown + (f" and {len(different) - _NAMED:,} more" if different[_NAMED:] else "")


def _columns_of(names: Iterable[str]) -> dict[str, str]:
    """For each field of a `Row`, which of these names holds it."""
    by_spelling = {_plain(name): name for name in names}
    return {
        ours: by_spelling[spelling]
        for ours, spellings in _NAMES.items()
        for spelling in reversed(spellings.split())
        if spelling in by_spelling
    }


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _cells(record: Mapping[str, object]) -> dict[str, str]:
    return {k: str(v).strip() for k, v in record.items() if isinstance(v, str | int | float)}


def as_seen(text: str) -> str:
    """Without what copying from a web page or a terminal adds unseen."""
    return re.sub(r"\x1b\[[\d;]*m", "", text).replace("\xa0", " ")


def refuse_too_many(count: int) -> None:
    if count > MAX_IMPORTED_ROWS:
        raise InputError(
            f"The file has more than the limit of {MAX_IMPORTED_ROWS:,} rows. Split it."
        )
