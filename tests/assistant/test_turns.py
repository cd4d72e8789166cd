"""Whole turns with the scripted model: what reaches the prompt, the store and the thread."""

from datetime import UTC, datetime

import pytest

from helpers import facts, texts
from memory_tools import (
    Assistant,
    InputError,
    MemorySaved,
    ModelError,
    TextAdded,
    TurnFinished,
    TurnStarted,
)
from memory_tools.base import clock
from memory_tools.testing import call


def test_a_fact_crosses_threads_but_not_users(anna, bob, model):
    model.script = [call("save_memory", fact="Lives in Kazan"), "Noted."]
    reply = anna.ask("I live in Kazan.")
    assert (reply.text, facts(reply.saved)) == ("Noted.", ["Lives in Kazan"])

    later = anna.ask("Where do I live?")
    system = model.requests[-1].messages[0].text
    assert later.thread != reply.thread and later.used == reply.saved
    assert system.startswith("You are Remembrancer") and system.endswith('"Lives in Kazan"')
    assert str(clock.today()) in system

    assert bob.ask("Where do I live?").used == []
    assert "Kazan" not in model.requests[-1].text


def test_events_come_in_order_and_add_up_to_the_reply(anna, model):
    model.script = [["One moment.", call("save_memory", fact="Likes tea")], "All saved now."]
    first, *middle, last = anna.stream("I like tea.")
    assert isinstance(first, TurnStarted) and isinstance(last, TurnFinished)
    added = [event.text for event in middle if isinstance(event, TextAdded)]
    assert "".join(added) == last.reply.text == "One moment.\n\nAll saved now."
    assert len(added) == 5
    assert [e.memory for e in middle if isinstance(e, MemorySaved)] == last.reply.saved


def test_receipts_come_from_the_store_and_survive_a_restart(anna, model):
    known = anna.memories.save("Has a cat")
    model.script = [call("save_memory", fact="Likes tea"), "Noted.", "I saved that you like jazz."]
    reply = anna.ask("I like tea.")
    assert anna.ask("I like jazz.", reply.thread).saved == []
    with Assistant.open() as again:
        _, first, _, second = again.user("anna").threads.messages(reply.thread)
    assert first.saved == (reply.saved[0].id,) and second.saved == ()
    assert second.used == (known.id, reply.saved[0].id)


def test_memories_are_not_written_into_the_thread(anna, model):
    anna.memories.save("Lives in Kazan")
    model.script = [call("recall_memories")]
    thread = anna.ask("Hi").thread
    anna.ask("Again", thread)
    assert model.requests[1].text.count("Kazan") == 2
    assert model.requests[-1].text.count("Kazan") == 1


def test_a_failed_turn_keeps_the_message_and_can_be_retried(anna, model):
    model.script = [call("save_memory", fact="Likes tea"), RuntimeError("boom"), "Here I am."]
    with pytest.raises(ModelError, match="boom") as failure:
        anna.ask("I like tea.")
    thread = failure.value.thread
    assert texts(anna, thread)[0] == "I like tea."
    reply = anna.retry(thread)
    assert facts(reply.saved) == ["Likes tea"]
    assert texts(anna, thread) == ["I like tea.", "Here I am."]
    with pytest.raises(InputError, match="has its reply"):
        anna.retry(thread)


def test_a_model_that_never_stops_calling_tools_is_stopped(anna, model):
    model.script = [call("recall_memories") for _ in range(8)]
    with pytest.raises(ModelError, match="8 calls") as failure:
        anna.ask("Hi")
    assert len(model.requests) == 8
    assert anna.ask("Hello?", failure.value.thread).text == "OK."


@pytest.mark.parametrize("text", ["", " \n", "x" * 100_001, None])
def test_a_bad_message_is_refused_and_starts_no_thread(anna, model, text):
    with pytest.raises(InputError, match="message"):
        anna.ask(text)
    assert anna.threads.all() == [] and model.requests == []


def test_threads_are_titled_ordered_renamed_and_deleted(anna):
    old = anna.threads.add(
        [("user", "Hi"), ("assistant", "Hello")], at=datetime(2020, 1, 1, tzinfo=UTC)
    )
    new = anna.ask("A  long\nquestion " + "word " * 30).thread
    titles = [thread.title for thread in anna.threads.all()]
    assert titles == ["A long question word word word word word word…", "Hi"]
    anna.ask("More", old.id)
    anna.threads.rename(old.id, "Greetings")
    assert anna.threads.all()[0].title == "Greetings"
    assert texts(anna, old.id) == ["Hi", "Hello", "More", "OK."]
    anna.threads.delete(old.id)
    assert [thread.id for thread in anna.threads.all()] == [new]
