"""The days that a question names: "8 May 2023", "in March", "last month", "вчера"."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

Period = tuple[date, date]
"""Its first and last day."""

# In English, French and Russian.
_MONTHS = [
    r"jan(?:uary|vier)?|январ[ьяе]",
    r"feb(?:ruary)?|février|феврал[ьяе]",
    r"mar(?:ch|s)?|март[ае]?",
    r"apr(?:il)?|avril|апрел[ьяе]",
    r"ma[yi]|ма[йяе]",
    r"june?|juin|июн[ьяе]",
    r"july?|juillet|июл[ьяе]",
    r"aug(?:ust)?|août|август[ае]?",
    r"sept?(?:ember|embre)?|сентябр[ьяе]",
    r"oct(?:ober|obre)?|октябр[ьяе]",
    r"nov(?:ember|embre)?|ноябр[ьяе]",
    r"dec(?:ember)?|décembre|декабр[ьяе]",
]
_DAY = r"(\d\d?)(?:st|nd|rd|th|er)?\b"
_WITH_MONTH = re.compile(
    rf"\b(?:(in|of|during|last|early|late|en|в) )?(?:{_DAY}(?: of)? )?({'|'.join(_MONTHS)})\b"
    rf"\.?(?: {_DAY})?(?:,? ?(?:of )?(\d{{4}}))?"
)
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_WEEKDAYS = [
    "monday|lundi|понедельник",
    "tuesday|mardi|вторник",
    "wednesday|mercredi|среду",
    "thursday|jeudi|четверг",
    "friday|vendredi|пятницу",
    "saturday|samedi|субботу",
    "sunday|dimanche|воскресенье",
]
_DAYS_AGO = re.compile(r"\b(\d{1,3}) (?:days? ago|д(?:ень|ня|ней) назад)|il y a (\d{1,3}) jours?")
_RANGE = re.compile(r"(\d{4}-\d\d-\d\d) ?(?:to|and|au|по|–|-|\.\.|/) ?(\d{4}-\d\d-\d\d)")
_LAST_CHAT = re.compile(
    r"\b(last|previous|latest) (chat|conversation|time)\b"
    r"|derni[eè]re (conversation|discussion|fois)|(прошл|последн|предыдущ)\w+ (чат|разговор|раз\b)"
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def periods(question: str, today: date) -> list[Period]:
    text = question.lower()
    found = [*_named(text, today), *_relative(text, today)]
    return found or [(date(int(y), 1, 1), date(int(y), 12, 31)) for y in _YEAR.findall(text)]


def periods_of_talk(question: str, today: date) -> list[Period]:
    """Also the days that are past only when one asks about chats: "dinner on Friday" is not."""
    text, monday = question.lower(), today - timedelta(today.weekday())
    found = periods(text, today)
    meanings = {
        r"today|this morning|aujourd.?hui|ce matin|сегодня": today,
        r"this week|cette semaine|этой неделе": monday,
        r"this month|ce mois|этом месяце": today.replace(day=1),
    }
    found += [(since, today) for names, since in meanings.items() if _says(names, text)]
    ago = [int("".join(number)) for number in _DAYS_AGO.findall(text)]
    ago += [(today.weekday() - n) % 7 or 7 for n, day in enumerate(_WEEKDAYS) if _says(day, text)]
    for first, last in _RANGE.findall(text):
        with suppress(ValueError):
            found.append((date.fromisoformat(first), date.fromisoformat(last)))
    return found + [(today - timedelta(days),) * 2 for days in ago]


def names_last_chat(question: str) -> bool:
    return bool(_LAST_CHAT.search(question.lower()))


def month_named(word: str) -> int:
    """From 1 to 12, or 0 if this lower-case word names no month."""
    return next((n for n, names in enumerate(_MONTHS, 1) if re.fullmatch(names, word)), 0)


def _named(text: str, today: date) -> Iterator[Period]:
    named = [(int(year), int(month), int(day or 0)) for year, month, day in _ISO.findall(text)]
    for preposition, day_before, name, day_after, year in _WITH_MONTH.findall(text):
        if preposition or day_before or day_after or year:  # alone, "may" and "march" are verbs
            month = month_named(name)
            latest = today.year - (month > today.month)  # with no year, the last one is meant
            named.append((int(year or latest), month, int(day_before or day_after or 0)))
    for year, month, day in named:
        with suppress(ValueError):  # such as 31 June
            yield (date(year, month, day),) * 2 if day else _month(year, month)


def _relative(text: str, today: date) -> Iterator[Period]:
    yesterday, monday = today - timedelta(1), today - timedelta(today.weekday())
    last_month = today.replace(day=1) - timedelta(1)
    meanings = {
        r"yesterday|last night|hier|вчера": (yesterday, yesterday),
        r"last week|semaine dernière|прошлой неделе": (
            monday - timedelta(7),
            monday - timedelta(1),
        ),
        r"last month|mois dernier|прошлом месяце": _month(last_month.year, last_month.month),
        r"last year|(année dernière|an dernier)|прошлом году": (
            date(today.year - 1, 1, 1),
            date(today.year - 1, 12, 31),
        ),
    }
    return (period for names, period in meanings.items() if _says(names, text))


def _says(names: str, text: str) -> bool:
    return bool(re.search(rf"\b({names})\b", text))


def _month(year: int, month: int) -> Period:
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
