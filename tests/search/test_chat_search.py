"""Searching past chats."""

from datetime import UTC, datetime, timedelta

import pytest

from helpers import on_disk, run, said
from listings import excerpts_in
from memory_tools.base import clock
from memory_tools.testing import call
from samples import FILLER


@pytest.fixture
def recipe(anna):
    anna.threads.add(
        [("user", "Fix my bike?"), ("assistant", "Oil the chain and check the brakes.")]
    )
    chat = [
        ("user", "Any recipe for tonight?"),
        ("assistant", "Simmer lentils with sumac for 25 minutes."),
    ]
    return anna.threads.add(chat, at=clock.now().replace(day=1) - timedelta(days=10)).id


def test_the_agent_finds_an_answer_in_a_past_chat_by_meaning(anna, bob, model, recipe):
    for fact in FILLER[::20]:
        for year in (2020, 2040):
            anna.threads.add([("user", fact)], at=datetime(year, 1, 1, tzinfo=UTC))
    model.script = [call("recall_memories", query="что приготовить на ужин")]
    reply = anna.ask("Что приготовить на ужин?")
    excerpts = excerpts_in(model.requests[-1].messages[-1].text)
    assert "sumac" in str(excerpts[:2]) and reply.chats[0] == recipe
    assert reply.thread not in reply.chats
    assert bob.threads.search("recipe") == []
    assert run("threads", "search", "lentils").stdout.startswith(recipe)


def test_deleting_and_forgetting_reach_the_chat_index(anna, model, home, recipe):
    model.script = [call("recall_memories", query="lentils")]
    anna.ask("Remind me.")
    anna.threads.delete(recipe)
    plan = anna.plan_forget([anna.memories.save("Has bad brakes").id])
    anna.forget(plan.tick(*(mention for mention in plan.mentions if "brakes" in mention.text)))
    found = [message.text for message in anna.threads.search("sumac brakes", limit=99)]
    assert sorted(found) == ["Fix my bike?", "OK.", "Remind me.", "[forgotten]"]
    assert on_disk(home, "sumac", "brake") == []


def test_a_word_deep_in_a_long_message_is_found(anna):
    for n in range(20):
        said(anna, f"Tell me about kitchen herbs, part {n}", "Basil and dill go well in a soup.")
    long = "The train timetable changes in spring. " * 40 + "Lovage is the herb in that soup."
    said(anna, "What about the trains?", long)
    assert long in [message.text for message in anna.threads.search("lovage soup", 2)]
