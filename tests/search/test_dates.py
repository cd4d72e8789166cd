"""The days that a question names."""

from datetime import date

import pytest

from memory_tools.search.dates import periods, periods_of_talk


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("on May 8th, 2023", ["2023-05-08", "2023-05-08"]),
        ("le 1er février 2024", ["2024-02-01", "2024-02-01"]),
        ("2024-02", ["2024-02-01", "2024-02-29"]),
        ("in June", ["2025-06-01", "2025-06-30"]),
        ("last month", ["2025-12-01", "2025-12-31"]),
        ("на прошлой неделе", ["2026-01-05", "2026-01-11"]),
        ("back in 2019", ["2019-01-01", "2019-12-31"]),
        ("May I march on 31 June?", []),
    ],
)
def test_the_days_that_a_question_names(question, expected):
    assert [
        str(day) for period in periods(question, date(2026, 1, 14)) for day in period
    ] == expected


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on Monday", 21, 21),
        ("в субботу", 19, 19),
        ("cette semaine", 21, 26),
        ("il y a 3 jours", 23, 23),
        ("2026-12-01 to 2026-12-05", 1, 5),
    ],
)
def test_the_days_that_a_question_about_chats_names(text, first, last):
    assert (date(2026, 12, first), date(2026, 12, last)) in periods_of_talk(
        text, date(2026, 12, 26)
    )


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("between 2 May 2025 and 7 May 2025", "2025-05-02 2025-05-07"),
        ("from 2 May to 7 May 2025", "2025-05-02 2025-05-07"),
        ("from 28 December 2024 to 3 January", "2024-12-28 2025-01-03"),
        ("May 2-7, 2025", "2025-05-02 2025-05-07"),
        ("du 2 au 7 mai", "2026-05-02 2026-05-07"),
        ("с 2 по 7 мая 2025", "2025-05-02 2025-05-07"),
        ("between March and May", "2026-03-01 2026-05-31"),
        ("from Monday to Wednesday", "2026-12-21 2026-12-23"),
        ("on Friday, 2 May 2025", "2025-05-02 2025-05-02"),
        ("the day before yesterday", "2026-12-24 2026-12-24"),
        ("avant-hier", "2026-12-24 2026-12-24"),
        ("позавчера", "2026-12-24 2026-12-24"),
        ("two weeks ago", "2026-12-07 2026-12-13"),
        ("in the last 3 days", "2026-12-23 2026-12-26"),
        ("since Monday", "2026-12-21 2026-12-26"),
        ("before June 2025", "0001-01-01 2025-05-31"),
        ("after 20 December", "2026-12-21 2026-12-26"),
        ("ten days ago", "2026-12-16 2026-12-16"),
        ("in March and April 2025", "2025-03-01 2025-03-31 2025-04-01 2025-04-30"),
        ("on 30 December", "2025-12-30 2025-12-30"),
        ("last December", "2025-12-01 2025-12-31"),
        ("at 2025-05-02T10:00", "2025-05-02 2025-05-02"),
        ("a few weeks ago", ""),
        ("twenty-two days ago", ""),
        ("1.5 years ago", ""),
        ("from March to May last year", ""),
        ("from 2 May onwards", ""),
        ("in 2000 words", ""),
        ("to May about a trip to Mars", ""),
        ("three days before yesterday", ""),
        ("the week before last Monday", ""),
        ("the Monday before last", ""),
        ("next Friday", ""),
        ("Monday two weeks ago", ""),
        ("5 May last year", ""),
        ("not yesterday", ""),
        ("a week from Monday", ""),
        ("a budget of $2000", ""),
        ("between 7 May 2025 and 2 May 2025", ""),
    ],
)
def test_a_period_is_read_rightly_or_not_at_all(text, period):
    read = periods_of_talk(f"What did I say {text}?", date(2026, 12, 26))
    assert " ".join(str(day) for days in read for day in days) == period
