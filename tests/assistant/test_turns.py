"""Whole turns with the scripted model: what reaches the prompt, the store and the thread."""

import logging
import subprocess
import sys

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import Gate, facts, on_disk, paired, texts
from memory_tools import (
    Assistant,
    BusyError,
    InputError,
    MemorySaved,
    ModelError,
    RemembrancerError,
    TextAdded,
    TurnFinished,
    TurnStarted,
)
from memory_tools.base import clock
from memory_tools.memories.memories import Memories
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


def test_a_temporary_chat_reads_no_memory_and_writes_nothing(anna, model, home):
    anna.memories.save("Lives in Kazan")
    before = {path: path.read_bytes() for path in home.rglob("*.sqlite*") if "shm" not in path.name}
    chat = anna.temporary()
    chat.ask("And again", chat.ask("A fleeting secret").thread)
    request = model.requests[-1]
    assert request.tools == [] and "Kazan" not in request.text and "fleeting" in request.text
    assert {path: path.read_bytes() for path in before} == before
    assert on_disk(home, "fleeting") == anna.threads.all() == []


def test_a_bug_in_a_turn_is_logged_without_the_users_words(anna, model, monkeypatch, caplog):
    def buggy(self, fact, *_):
        raise KeyError(fact)

    caplog.set_level(logging.DEBUG, "memory_tools")
    monkeypatch.setattr(Memories, "upsert", buggy)
    model.script = [call("save_memory", fact="Keeps bees")]
    with pytest.raises(RemembrancerError, match="The turn failed"):
        anna.ask("I keep bees.")
    assert "KeyError" in caplog.text and "in buggy" in caplog.text and "bees" not in caplog.text


def test_leaving_the_stream_after_a_tool_call(anna, model):
    model.script = [call("save_memory", fact="Likes tea"), "word " * 2000]
    for event in (stream := anna.stream("I like tea.")):
        if isinstance(event, MemorySaved):
            break
    stream.close()
    model.script = [call("save_memory", fact="Likes tea")]
    assert anna.ask("hi", anna.threads.all()[0].id).text == "OK."
    assert paired(model.requests[-1]) and facts(anna.memories.all()) == ["Likes tea"]


def test_a_tool_that_raises(model):
    class Fussy(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if "Likes tea" in texts:
                raise RuntimeError("no tea")
            return super().embed_documents(texts)

    model.script = [[call("save_memory", fact="Has a cat"), call("save_memory", fact="Likes tea")]]
    with Assistant.open(model=model, embeddings=Fussy(size=8)) as assistant:
        anna = assistant.user("anna")
        with pytest.raises(ModelError, match="no tea") as failure:
            anna.ask("Two facts.")
        assert anna.ask("hi", failure.value.thread).text == "OK."
        assert paired(model.requests[-1]) and "interrupted" in model.requests[-1].text
        assert "Likes tea" not in facts(anna.memories.all())


def test_a_second_turn_on_a_busy_thread_is_refused_from_anywhere(anna, bob, model):
    model.script = [gate := Gate("First.")]
    turn = anna.start("One")
    gate.reached.wait()
    with pytest.raises(BusyError, match="busy"):
        anna.ask("Two", turn.thread)
    code = "import sys, memory_tools as m; m.Assistant.open().user('anna').ask('Two', sys.argv[1])"
    other = subprocess.run(
        [sys.executable, "-c", code, turn.thread], capture_output=True, text=True
    )
    assert "BusyError" in other.stderr
    assert bob.ask("Meanwhile").text == anna.ask("Elsewhere").text == "OK."
    gate.opened.set()
    turn.wait()
    assert texts(anna, turn.thread) == ["One", "First."]
