"""The days that a question names: "8 May 2023", "in March", "last month", "вчера"."""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from memory_tools.base.words import is_stop_word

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
_WEEKDAYS = [
    "monday|lundi|понедельника?",
    "tuesday|mardi|вторника?",
    "wednesday|mercredi|сред[уы]",
    "thursday|jeudi|четверга?",
    "friday|vendredi|пятниц[уы]",
    "saturday|samedi|суббот[уы]",
    "sunday|dimanche|воскресень[ея]",
]
_NUMBERS = [
    "an?|one|une?|од(?:ин|ну)",
    "two|deux|дв[ае]",
    "three|trois|три",
    "four|quatre|четыре",
    "five|cinq|пять",
    "six|шесть",
    "seven|sept|семь",
    "eight|huit|восемь",
    "nine|neuf|девять",
    "ten|dix|десять",
]
_UNITS = {
    "day": "days?|jours?|д(?:ень|ня|ней)",
    "week": "weeks?|semaines?|недел[июье]",
    "month": "months?|mois|месяц(?:а|е|ев)?",
    "year": "years?|ans?|années?|год[ау]?|лет",
}
_DAYS_AGO = [
    "today|this (?:morning|afternoon|evening)|aujourd.?hui|ce matin|сегодня",
    "yesterday|last night(?! of)|hier|вчера",
    "(?:the )?day before yesterday|avant.hier|позавчера",
]
_MONTH, _WEEKDAY, _UNIT = ("|".join(names) for names in (_MONTHS, _WEEKDAYS, _UNITS.values()))
_NO_PART = "(?<![.,-])(?<!ty )(?<!half )(?<!цать )"  # of a longer number
_COUNT = rf"{_NO_PART}(?:\d{{1,3}}|{'|'.join(_NUMBERS)})"
_DAY = r"(\d\d?)(?:st|nd|rd|th|er)?\b"
_TO = r"to|until|till|through|au|à|по|до|-|–|\.\.|/"
_AND, _BETWEEN = "and|et|и", "between|entre|между"
_SINCE, _UNTIL = "since|depuis|начиная с|со?", "until|till|up to|jusqu.(?:à|au|en)"
_AFTER, _BEFORE = "after|après|после", "before|prior to|avant|до"
_CUES = f"in|of|during|from|last|early|late|en|в|until|{_BETWEEN}|{_SINCE}|{_AFTER}|{_BEFORE}"
_ARTICLE = r"(?: ?(?:the|le|la|last)\b)? ?"
_SHIFTS = (
    f"{_AFTER}|{_BEFORE}|next|following|previous|prior|earlier|later|onwards?|ago|except|not"
    r"|other than|prochaine?|précédente?|sauf|pas|следующ\w+|перед|кроме|не"
)
"""Beside a time, these make it another time."""
_LAST_CHAT = re.compile(
    r"\b(last|previous|latest) (chat|conversation|time)\b"
    r"|derni[eè]re (conversation|discussion|fois)|(прошл|последн|предыдущ)\w+ (чат|разговор|раз\b)"
)


def periods(question: str, today: date, *, of_talk: bool = False) -> list[Period]:
    """None at all, if any time in it is not understood.

    Some days are past only when one asks `of_talk`: "dinner on Friday" is not.
    """
    text = _with_both_ends(" ".join(question.lower().split()))
    times = _times(text, _ALWAYS | (_OF_TALK if of_talk else {}))
    edges = [0, *(edge for time in times for edge in time.match.span()), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    found: list[Period] = []
    try:
        while times:
            time, before = times.pop(0), gaps.pop(0)
            is_listed = times and re.fullmatch(f",? (?:(?:{_AND}|or|ou|или) )?", gaps[0])
            period = time.period(today)
            if time.floats and before.endswith("last "):  # in December, "last December" is not this
                period = (
                    time.period(today.replace(day=1) - timedelta(1))
                    if time.read is _named
                    else period
                )
            elif time.floats and is_listed and not times[0].floats and times[0].read is _named:
                period = time.period(times[0].period(today)[1])  # "March and April 2025"
            if times and _joins(before, gaps[0]):
                period, before = _range(time, times.pop(0), today), ""
                del gaps[0]
            if times and not gaps[0].strip(" ,"):  # such as "5 May last year"
                return []
            period, before = _opened(period, before, today)
            if _is_shifted(before, gaps[0]) or period[0] > period[1]:
                return []
            found.append(period)
    except (ValueError, OverflowError):  # such as 31 June
        return []
    return found


periods_of_talk = partial(periods, of_talk=True)


def names_last_chat(question: str) -> bool:
    return bool(_LAST_CHAT.search(question.lower()))


def month_named(word: str) -> int:
    """From 1 to 12, or 0 if this lower-case word names no month."""
    return _place_of(word, _MONTHS) + 1


class _Time(NamedTuple):
    match: re.Match[str]
    read: Callable[..., Period]

    def period(self, today: date) -> Period:
        return self.read(today, *self.match.groups())

    @property
    def floats(self) -> bool:
        """Whether it comes round again, as "Monday" and "2 May" do."""
        return self.read in (_named, _weekday) and not re.search(r"\d{4}", self.match[0])


def _times(text: str, kinds: dict[str, Callable[..., Period]]) -> list[_Time]:
    """Of two that overlap, the earlier and then the longer."""
    every = (
        _Time(match, read)
        for pattern, read in kinds.items()
        for match in re.finditer(rf"\b(?:{pattern})\b", text)
    )
    found: list[_Time] = []
    for time in sorted(every, key=lambda time: (time.match.start(), -time.match.end())):
        since = found[-1].match.end() if found else 0
        before, after = text[since : time.match.start()], text[time.match.end() :]
        if time.match.start() >= since and _is_a_time(time.match[0], before, after, bool(found)):
            found.append(time)
    return found


def _is_a_time(name: str, before: str, after: str, follows_one: bool) -> bool:
    """Alone, "may" is a verb or a name, and "2000" a count."""
    if not re.fullmatch(rf"{_MONTH}|\d{{4}}", name):
        return True
    counts = name.isdigit() and (word := re.match(r" (\w+)", after)) and not is_stop_word(word[1])
    is_joined = follows_one and re.fullmatch(rf" ?(?:{_TO}|{_AND}) ?", before)
    return not counts and bool(is_joined or re.search(rf"\b(?:{_CUES}) $", before))


def _with_both_ends(text: str) -> str:
    """ "2-7 May" becomes "2 May-7 May", and "May 2 to 7" becomes "May 2 to May 7"."""
    to = rf"( ?(?:{_TO}|{_AND}){_ARTICLE})"
    text = re.sub(rf"\b({_MONTH}) {_DAY}{to}{_DAY}(?! (?:{_MONTH}))", r"\1 \2\3\1 \4", text)
    return re.sub(rf"\b{_DAY}{to}{_DAY}(?: of)? ({_MONTH})\b", r"\1 \4\2\3 \4", text)


def _joins(before: str, between: str) -> bool:
    words = f"{_TO}|{_AND}" if re.search(rf"\b(?:{_BETWEEN}){_ARTICLE}$", before) else _TO
    return bool(re.fullmatch(rf" ?(?:{words}){_ARTICLE}", between))


def _range(first: _Time, last: _Time, today: date) -> Period:
    """An end that does not say which year or week takes that from the other."""
    if last.floats and last.read is _named and not first.floats:
        today = min(today, first.period(today)[0] + timedelta(330))
    end = last.period(today)[1]
    return first.period(end if first.floats else today)[0], end


def _opened(period: Period, before: str, today: date) -> tuple[Period, str]:
    """What a word such as "since" makes of it, and the text before that word."""
    (first, last), day = period, timedelta(1)
    meanings = {
        _SINCE: (first, today),
        _AFTER: (last + day, today),
        _UNTIL: (date.min, last),
        _BEFORE: (date.min, first - day),
    }
    for words, meaning in meanings.items():
        match = re.search(rf"\b(?:{words}){_ARTICLE}$", before)
        # "The week before Monday" is not all that came before.
        rest = before[: match.start()] if match else ""
        if match and not re.search(rf"\b(?:{_UNIT}|{_WEEKDAY}|week.?end|night|eve) $", rest):
            return meaning, rest
    return period, before


def _is_shifted(before: str, after: str) -> bool:
    leads = re.search(rf"\b(?:{_SHIFTS}|(?:{_UNIT}) (?:from|of))(?: on| in)?{_ARTICLE}$", before)
    return bool(leads or re.match(rf" (?:{_SHIFTS}|(?:of )?\w+ (?:{_UNIT}))\b", after))


def _named(today: date, day: str, month: str, day_after: str, year: str) -> Period:
    number = month_named(month)
    is_ahead = (number, int(day or day_after or 1)) > (today.month, today.day)
    latest = today.year - is_ahead  # with no year, the last one is meant
    return _iso(today, year or str(latest), str(number), day or day_after)


def _iso(_: date, year: str, month: str = "", day: str = "") -> Period:
    first = date(int(year), int(month or 1), int(day or 1))
    return _around(first, "day" if day else "month" if month else "year")


def _weekday(today: date, name: str) -> Period:
    days = (today.weekday() - _place_of(name, _WEEKDAYS)) % 7 or 7
    return _around(today - timedelta(days), "day")


def _recent_day(today: date, name: str) -> Period:
    return _around(today - timedelta(_place_of(name, _DAYS_AGO)), "day")


def _so_far(today: date, name: str) -> Period:
    return _around(today, _unit(name))[0], today


def _ago(today: date, count: str | None, name: str) -> Period:
    return _around(today - _length(count, name), _unit(name))


def _latest(today: date, count: str | None, name: str) -> Period:
    return today - _length(count, name), today


def _length(count: str | None, name: str) -> relativedelta:
    number = int(count) if count and count.isdigit() else _place_of(count or "a", _NUMBERS) + 1
    length: dict[str, Any] = {f"{_unit(name)}s": number}
    return relativedelta(**length)


def _around(day: date, unit: str) -> Period:
    """The calendar's day, week, month or year that holds that day."""
    firsts = {
        "day": day,
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }
    return firsts[unit], firsts[unit] + _length("1", unit) - timedelta(1)


def _unit(name: str) -> str:
    return list(_UNITS)[_place_of(name, _UNITS.values())]


def _place_of(word: str, patterns: Iterable[str]) -> int:
    return next((at for at, pattern in enumerate(patterns) if re.fullmatch(pattern, word)), -1)


# Each kind of time, and the function that reads its groups.
_ALWAYS: dict[str, Callable[..., Period]] = {
    rf"(?:(?:{_WEEKDAY}),? )?(?:{_DAY}(?: of)? )?({_MONTH})\b(?:\.? {_DAY})?"
    r"(?:,? ?(?:of )?(\d{4}))?": _named,
    r"((?:19|20)\d\d)(?:-(\d\d)(?:-(\d\d)(?:t[\d:.]+z?)?)?)?": _iso,
    f"({'|'.join(_DAYS_AGO[1:])})": _recent_day,
    rf"({_COUNT}) ({_UNIT}) (?:ago|назад)": _ago,
    "()(неделю|месяц|год) назад": _ago,
    rf"il y a ({_COUNT}) ({_UNIT})": _ago,
    rf"(?:last|прошл\w+) ()({_UNIT})(?! of)": _ago,
    rf"()({_UNIT}) derni[eè]re?": _ago,
    rf"(?:the last|the past|past|последни\w+) (?:({_COUNT}) )?({_UNIT})(?! of)": _latest,
    rf"last ({_COUNT}) ({_UNIT})(?! of)": _latest,
}
_OF_TALK: dict[str, Callable[..., Period]] = {
    f"({_DAYS_AGO[0]})": _recent_day,
    rf"(?:this|ce|cette|это[йм]) ({_UNIT})": _so_far,
    f"({_WEEKDAY})": _weekday,
}
