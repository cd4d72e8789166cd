"""Times. We keep our own in each record, because stores reset theirs on every update."""

import re
from datetime import UTC, date, datetime, timedelta

from memory_tools.base.errors import InputError

_YEARS = range(1900, 9001)


def now() -> datetime:
    return datetime.now(UTC)


def today() -> date:
    return local_day(now())


def local_day(moment: datetime) -> date:
    return moment.astimezone().date()


def given_or_now(at: datetime | None) -> datetime:
    """A caller's time, where one with no zone means local time."""
    if at is None:
        return now()
    if not (isinstance(at, datetime) and at.year in _YEARS and at.astimezone(UTC).year in _YEARS):
        raise InputError(f"{at!r} is not a usable time. Pass a datetime from 1900 onwards.")
    return at.astimezone(UTC)


def duration(text: str) -> timedelta:
    """A length of time such as "90d". A bare number is refused: it could be seconds or days."""
    units = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
    found = re.fullmatch(r"([1-9]\d{0,7}) ?([a-z]+)", text.strip().lower())
    unit = found and units.get(found[2][0])
    if not (found and unit and unit.startswith(found[2])):
        raise InputError(f"{text!r:.40} is not a length of time. Write it like 90d, 12h or 30m.")
    return timedelta(**{unit: int(found[1])})
