"""What the readers of other programs' files find: rows of text, not yet checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_IMPORTED_ROWS
from memory_tools.transfer.report import Skipped

# What columns and JSON keys are called. Where a file has several, the first named here wins.
_NAMES = {
    "fact": "fact facts memory memories content text note notes факт факты fait faits",
    "created": "date createdat created saved savedat datesaved dateadded added timestamp дата",
    "updated": "updatedat updated",
    "expires": "expires expiry expirationdate",
    "pinned": "pinned",
}


@dataclass(frozen=True)
class Row:
    where: str
    fact: str
    created: str = ""
    updated: str = ""
    expires: str = ""
    pinned: str = ""


@dataclass
class Rows:
    format: str
    rows: list[Row] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fields_of(record: Mapping[str, object]) -> dict[str, str]:
    """The fields of a `Row` that this record has, however it spells their names."""
    given = {re.sub(r"[\W_]", "", name.casefold()): value for name, value in record.items()}
    found: dict[str, str] = {}
    for ours, spellings in _NAMES.items():
        for name in spellings.split():
            if isinstance(given.get(name), str | int | float):
                found.setdefault(ours, str(given[name]).strip())
    return found


def as_seen(text: str) -> str:
    """Without what copying from a web page or a terminal adds unseen."""
    return re.sub(r"\x1b\[[\d;]*m", "", text).replace("\xa0", " ")


def refuse_too_many(count: int) -> None:
    if count > MAX_IMPORTED_ROWS:
        raise InputError(
            f"The file has more than the limit of {MAX_IMPORTED_ROWS:,} rows. Split it."
        )
