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
_BOOKKEEPING = re.compile(r"\d*|no?|(?:user|agent|run|app|actor|uu)?id|hash|source|score")
_SPEAKER = re.compile(r"role|author|from|type|sender|speaker|attributedto")
_MACHINE = re.compile(
    r"assistant|ассистент|ai|bot|model|system|(?:chat)?gpt.*|claude|gemini|copilot"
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
    """Any other cell may say whose fact it is, and so stays with it."""
    read = fields_in(cells) | ({"created": chosen.date} if chosen and chosen.date else {})
    given = {ours: cells.get(name, "").strip() for ours, name in read.items()}
    fact = (
        ": ".join(filter(None, (cells.get(n, "").strip() for n in chosen.fact))) if chosen else ""
    )
    before = after = ""
    for name, cell in () if chosen or not given["fact"] else cells.items():
        is_noise = _BOOKKEEPING.fullmatch(plain(name)) or _is_a_speaker(name, cell, "user")
        if name == read["fact"]:
            fact = given["fact"]
        elif cell.strip() and not (is_noise or name in read.values()):
            if not fact and any(map(str.isalpha, cell)):
                before += f"{cell.strip()}: "
            else:
                after += f" ({name}: {cell.strip()})"
    return Row(where, **given | {"fact": before + fact + after})  # type: ignore[arg-type]


def is_a_message(cells: Mapping[str, str]) -> bool:
    """One of a chat, which is no fact. Some services do note who has stated a memory."""
    names = set(map(plain, cells))
    of_chats = names & {"sender", "speaker", "iscreatedbyuser", "response", "messageid"}
    is_spoken = any(_is_a_speaker(name, cell, "user", "human") for name, cell in cells.items())
    return bool(of_chats or is_spoken) and not names & {"fact", "facts", "memory", "memories"}


def _is_a_speaker(name: str, cell: str, *people: str) -> bool:
    who = plain(cell[:40])
    return bool(_SPEAKER.fullmatch(plain(name)) and (who in people or _MACHINE.fullmatch(who)))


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
    """A capital in the middle of a sentence may be a name's, as in "What I know about Hope"."""
    words = regex.findall(r"\p{Han}|[\p{L}\p{N}]+", text[:500].casefold())
    names = {name.casefold() for name in regex.findall(r"(?<=\p{Ll} )\p{Lu}\p{Ll}+", text[:500])}
    return set(words) <= _words_for_lists(len(words) > 2) and names <= _words_for_lists(False)


@cache
def _words_for_lists(in_a_sentence: bool) -> set[str]:
    listed = tomllib.loads(Path(__file__).with_name("about_the_list.toml").read_text("utf-8"))
    return set((listed["alone"] + listed["in_sentences"] * in_a_sentence).casefold().split())


def some_of(texts: Iterable[str]) -> str:
    """For a warning: each of them once, quoted, and none that may be a secret."""
    different = list(dict.fromkeys(texts))
    shown = ", ".join(f"“{masked(storable(text[:2_000]))[:80]}”" for text in different[:_NAMED])
    return shown + (f" and {len(different) - _NAMED:,} more" if different[_NAMED:] else "")


def refuse_too_many(count: int) -> None:
    if count > MAX_IMPORTED_ROWS:
        raise InputError(f"The file is over the limit of {MAX_IMPORTED_ROWS:,} rows. Split it.")
