"""The review, with the model's verdicts scripted."""

import threading
from datetime import UTC, datetime

import pytest

from answers import answering
from helpers import facts, on_disk, recall, run
from memory_tools import ModelError

YEAR = [
    "Is vegetarian",
    "Never eats meat",
    "Allergic to nuts",
    "Flying to Rome on 14 March",
    "Allergic to kiwi",
    "Eats meat and fish again",
]


def verdict(pair):
    if "again" in pair and ("vegetarian" in pair or "Never" in pair):
        return "CHANGED" if "Never" in pair else "BOTH"
    return "SAME" if "vegetarian" in pair and "Never" in pair else "BOTH"


def plan(note):
    return "yes, 14 March" if "Rome" in note else "no"


def in_month(month):
    return datetime(2020, month, 5, 12, tzinfo=UTC)


@pytest.fixture
def asked(anna, model):
    for month, fact in enumerate(YEAR, 1):
        anna.memories.save(fact, at=in_month(month))
    return answering(model, pair=verdict, plan=plan)


def suggested(review):
    return [(one.kind, *facts(one.memories), one.ticked) for one in review.suggestions]


def test_it_suggests_and_changes_nothing_until_applied_and_can_be_undone(anna, model, asked):
    before, most = anna.memories.all(), anna.review_so_far().most_calls
    review = anna.review_memories()
    assert suggested(review) == [
        ("duplicate", YEAR[0], YEAR[1], True),
        ("outdated", YEAR[1], YEAR[5], True),
        ("passed", YEAR[3], True),
    ]
    assert anna.memories.all() == before and len(asked) <= most
    assert len(anna.apply_review(review)) == 3 and not anna.review_so_far().suggestions
    assert sorted(facts(anna.memories.all())) == sorted([YEAR[2], *YEAR[4:]])
    assert len(anna.undo_review()) == 3 and anna.memories.all() == before


def test_a_duplicate_is_not_recalled_as_past(anna, model, asked):
    anna.apply_review(anna.review_memories())
    assert 'repeated by a newer memory) "Is vegetarian"' in recall(anna, model, query="meat")


def test_what_is_unticked_stays_and_is_not_suggested_again(anna, asked):
    review = anna.review_memories()
    assert anna.apply_review(review.untick(*review.suggestions)) == []
    assert anna.review_memories().suggestions == () and len(anna.memories.all()) == len(YEAR)


def test_only_what_is_new_is_judged(anna, asked):
    anna.review_memories()
    asked.clear()
    anna.memories.save("Allergic to soy")
    assert anna.review_memories().unreviewed == 0
    assert asked and all("soy" in text for _, text in asked)


@pytest.mark.parametrize("fails", [False, True])
def test_it_goes_on_where_it_stopped_or_failed(anna, model, asked, fails):
    stop = threading.Event()

    def interrupting(note):
        stop.set() if note == YEAR[2] else None
        return ValueError("down") if fails and stop.is_set() else plan(note)

    answering(model, pair=verdict, plan=interrupting)
    if fails:
        with pytest.raises(ModelError):
            anna.review_memories()
    else:
        anna.review_memories(stop=stop)
    assert anna.review_so_far().unreviewed == 3 + fails
    asked = answering(model, pair=verdict, plan=plan)
    assert len(anna.review_memories().suggestions) == 3 and ("plan", YEAR[0]) not in asked


def test_no_score_alone_suggests_anything(anna, model, asked):
    anna.memories.save("Is a vegetarian")
    answering(model, pair="I am not sure.", plan="Perhaps")
    assert anna.review_memories().suggestions == ()


def test_the_pinned_and_the_doubtful_are_not_ticked(anna, model, asked):
    anna.memories.pin(anna.memories.find(YEAR[3]).id)
    answering(model, pair=lambda pair: verdict(pair) + "?", plan=plan)
    assert [one.ticked for one in anna.review_memories().suggestions] == [False] * 3


def test_what_has_changed_since_the_review_is_left(anna, asked):
    review = anna.review_memories()
    anna.forget([anna.memories.find(YEAR[5]).id])
    anna.memories.save("Flying to Rome in 2999", replaces=anna.memories.find(YEAR[3]).id)
    assert facts(anna.apply_review(review)) == [YEAR[0]]


def test_what_is_forgotten_during_it_is_not_sent_and_leaves_nothing(anna, model, asked, home):
    def forgetting(note):
        if note == YEAR[0]:
            anna.forget([anna.memories.find(YEAR[4]).id])
        return plan(note)

    asked = answering(model, pair=verdict, plan=forgetting)
    anna.review_memories()
    assert not any("kiwi" in text for _, text in asked[asked.index(("plan", YEAR[0])) :])
    assert on_disk(home, "2021-03-14")
    anna.forget([anna.memories.find(YEAR[3]).id])
    assert on_disk(home, "Rome", "2021-03-14") == []


@pytest.mark.parametrize(
    ("fact", "answer", "passed"),
    [
        ("Dentist next Friday", "yes, soon", True),
        ("Camping in August", "Yes, August.", True),
        ("Wedding in June 2999", "yes, June 2999", False),
        ("Had surgery in March 2019", "yes, March 2019", False),
        ("Cello is on Thursdays at 18:00", "yes, 18 May", False),
        ("Will repaint the house", "yes, no date", False),
    ],
)
def test_a_plan_is_past_only_after_its_day(anna, model, fact, answer, passed):
    anna.memories.save(fact, at=in_month(5))
    answering(model, plan=answer)
    assert bool(anna.review_memories().suggestions) == passed


def test_the_command_says_what_it_costs_lets_one_untick_and_undoes(anna, asked, openai):
    assert "18 short calls at most" in run("review", input="n\n").stderr and not openai.requests
    anna.review_memories()
    assert "Ended 2 memories" in run("review", input="3\ny\n").stdout
    assert YEAR[3] in facts(anna.memories.all())
    assert "Brought back 2" in run("review", "--undo").stdout


def test_what_the_person_has_said_again_or_revived_is_not_ticked(anna, asked):
    anna.memories.save(YEAR[0])
    anna.apply_review(anna.review_memories())
    for fact in (YEAR[1], YEAR[3]):
        anna.memories.save(fact)
    assert not any(one.ticked for one in anna.review_so_far().suggestions)
    assert YEAR[5] not in facts(one.memory for one in anna.review_so_far().suggestions)


def test_a_lasting_fact_is_not_given_up_for_one_that_will_expire(anna, model):
    anna.memories.save("Is vegetarian", at=in_month(1))
    anna.memories.save("Eats vegetarian food", expires="2999-01-01")
    answering(model, pair="SAME")
    assert [one.ticked for one in anna.review_memories().suggestions] == [False]
