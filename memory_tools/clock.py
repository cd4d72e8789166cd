"""Times. We keep our own in each record, because stores reset theirs on every update."""

from datetime import UTC, date, datetime

from memory_tools.errors import InputError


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
    if not isinstance(at, datetime) or not 1900 <= at.year <= 9000:
        raise InputError(f"{at!r} is not a usable time. Pass a datetime from 1900 onwards.")
    return at.astimezone(UTC)
