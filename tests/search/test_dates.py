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
