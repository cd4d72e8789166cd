"""Dates as people, models, spreadsheets and other programs write them."""

import calendar
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from dateutil import parser

from memory_tools.base import clock
from memory_tools.base.errors import InputError
from memory_tools.search.dates import month_named

NO_DATE = (
    r"(?:date[: ]+)?(?:unknown|not (?:known|available|recorded|saved|specified)|unavailable)"
    r"(?: date)?|undated|no date(?: \w+)?|n/a|n\.d\.|none|null|[-–—?]{1,3}"
)
"""What stands where a date would."""

_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d")
_NOON = datetime(1, 1, 1, 12)  # noqa: DTZ001  (local noon is the same day nearly everywhere)
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30, 12)  # noqa: DTZ001


class DateOrderError(InputError):
    """Nothing in a file tells whether its dates put the day or the month first."""


def read_date(text: str, day_first: bool = True) -> datetime | None:
    """None if the text says that there is no date. Raises InputError if it cannot be read."""
    if text in ("", "NA", "NaN", "NaT") or re.fullmatch(NO_DATE, text, re.IGNORECASE):
        return None
    try:
        return clock.given_or_now(_parse(text[:60], day_first))
    except (ValueError, OverflowError, OSError):
        raise InputError(f"Cannot read the date {text!r:.40}. Write it as YYYY-MM-DD.") from None


def is_a_date(text: str) -> bool:
    """For where no label says that it is one. There, a bare number may be anything."""
    try:
        read_date(text)
    except InputError:
        return False
    return not text.replace(".", "", 1).isdigit()


def day_comes_first(dates: Iterable[tuple[str, str]]) -> bool:
    """Given each (place, date) of a file, how to read 03/04/2025. One 25/03/2025 settles it."""
    orders, unclear = set(), None
    for where, text in dates:
        if found := _DAY_AND_MONTH.match(text):
            first, second = int(found[1]), int(found[3])
            if max(first, second) > 12 or found[2] == ".":  # those who use dots put the day first
                orders.add(second <= 12)
            elif first != second:
                unclear = unclear or f"{where} has the date {text!r:.30}"
    if unclear and len(orders) != 1:
        raise DateOrderError(
            f"{unclear}, which could have the day or the month first. Say which (`--day-first` or "
            "`--month-first` on the command line), or write the dates as YYYY-MM-DD."
        )
    return orders != {False}


def _parse(text: str, day_first: bool) -> datetime:
    if re.fullmatch(r"\d{5}(\.\d+)?", text):  # a spreadsheet's cell that lost its format
        return _SPREADSHEET_DAY_ZERO + timedelta(days=int(text[:5]))
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{12,13}", text):  # seconds or milliseconds since 1970
        number = float(text)
        return datetime.fromtimestamp(number if number < 1e10 else number / 1000, UTC)
    return parser.parse(
        re.sub(r"[^\W\d]+", _in_english, text),
        default=_NOON,  # its year makes a date with no year fail
        dayfirst=day_first and bool(_DAY_AND_MONTH.match(text)),
        tzinfos=lambda _name, offset: offset,  # a zone known only by its name means local time
    )


def _in_english(word: re.Match[str]) -> str:
    if month := month_named(word[0].lower()):
        return calendar.month_abbr[month]
    return "" if word[0] in ("г", "года", "er") else word[0]
