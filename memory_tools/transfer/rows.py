"""What the readers of other programs' files find: rows of text, not yet checked."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import regex

from memory_tools.base.credentials import masked
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_IMPORTED_ROWS, storable
from memory_tools.base.words import stem_in
from memory_tools.transfer.report import Skipped

# What columns and JSON keys are called. Where a file has several, the first named here wins.
_NAMES = {
    "fact": "fact facts memory memories content text note notes факт факты fait faits",
    "created": "date createdat created saved savedat datesaved dateadded datelearned added "
    "timestamp дата fecha",
    "updated": "updatedat updated",
    "expires": "expires expiry expirationdate until",
    "pinned": "pinned",
    "project": "remembrancerproject",
}
_BOOKKEEPING = re.compile(
    r"no?|(?:user|agent|run|app|actor|uu)?id|hash|source|score|role|attributedto"
)
_NAMED = 30


class Columns(NamedTuple):
    """Which of a table's columns to read, by their names or, if no row names them, from "1"."""

    fact: Sequence[str]
    """Those that together make the fact."""
    date: str | None = None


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
    under: tuple[str, ...] = ()
    """The headings and the items above it."""


@dataclass
class Rows:
    format: str
    rows: list[Row] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    headings: dict[str, bool] = field(default_factory=dict)
    """Those of which the reader knows whether they belong in the facts."""
    columns: list[str] = field(default_factory=list)
    inferred: int = 0
    """How many facts an assistant had marked as its own guess."""
    are_ours: bool = False
    """Then each fact is just as it was stored."""


def row_of(where: str, cells: Mapping[str, str], chosen: Columns | None = None) -> Row:
    """Any other cell with words in it may say whose fact it is, and so stays with it."""
    read = fields_in(cells) | ({"created": chosen.date} if chosen and chosen.date else {})
    given = {ours: cells.get(name, "").strip() for ours, name in read.items()}
    fact = (
        ": ".join(filter(None, (cells.get(n, "").strip() for n in chosen.fact))) if chosen else ""
    )
    for name, cell in () if chosen or not given["fact"] else cells.items():
        if name == read["fact"]:
            fact += given["fact"]
        elif name not in read.values() and any(map(str.isalpha, cell)):
            is_after = list(cells).index(name) > list(cells).index(read["fact"])
            other = f" ({name}: {cell.strip()})" if is_after else f"{cell.strip()}: "
            fact += "" if _BOOKKEEPING.fullmatch(plain(name)) else other
    return Row(where, **given | {"fact": fact})  # type: ignore[arg-type]


def fields_in(names: Iterable[str]) -> dict[str, str]:
    """For each field of a `Row`, which of these names holds it, however it is spelt."""
    by_spelling = {plain(name): name for name in names}
    return {
        ours: by_spelling[spelling]
        for ours, spellings in _NAMES.items()
        for spelling in reversed(spellings.split())
        if spelling in by_spelling
    }


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_about_the_list(text: str) -> bool:
    words = _words(text[:500])
    return set(words) <= _words_for_lists(in_a_sentence=len(words) > 2)


@cache
def _words_for_lists(in_a_sentence: bool) -> set[str]:
    listed = tomllib.loads(Path(__file__).with_name("about_the_list.toml").read_text("utf-8"))
    return set(_words(listed["alone"] + listed["in_sentences"] * in_a_sentence))


def _words(text: str) -> list[str]:
    """Only Russian's are stemmed. In English, "Keeps bees" would become "keep" and "be"."""
    words = regex.findall(r"\p{Han}|[\p{L}\p{N}]+", text.casefold())
    return [stem_in("russian", word) for word in words]


def some_of(texts: Iterable[str]) -> str:
    """For a warning: each of them once, quoted, and none that may be a secret."""
    different = list(dict.fromkeys(texts))
    shown = ", ".join(f"“{masked(storable(text[:2_000]))[:80]}”" for text in different[:_NAMED])
    return shown + (f" and {len(different) - _NAMED:,} more" if different[_NAMED:] else "")


def refuse_too_many(count: int) -> None:
    if count > MAX_IMPORTED_ROWS:
        raise InputError(f"The file is over the limit of {MAX_IMPORTED_ROWS:,} rows. Split it.")
