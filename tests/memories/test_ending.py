"""A fact that is no longer true ends. It stays as past, and the ending can be undone."""

import io

import pytest

from helpers import facts, on_disk, recall, run, texts
from listings import facts_in
from memory_tools import InputError
from memory_tools.testing import call

STOPPED = "I've stopped taking it."


@pytest.fixture
def pills(anna, model):
    model.script = [call("save_memory", fact="Takes sertraline")]
    return anna.ask("I take sertraline.").saved[0]


def end_in_a_chat(anna, model, **arguments):
    model.script = [call("save_memory", **arguments)]
    reply = anna.ask(STOPPED)
    return reply, anna.threads.messages(reply.thread)[0]


def test_an_ended_fact_leaves_the_prompt_and_is_recalled_as_past(anna, model, pills):
    ended = anna.memories.end(pills.id)
    assert ended.ended and anna.memories.all() == [] and anna.memories.end(pills.id) == ended
    found = recall(anna, model, query="sertraline")
    assert "sertraline" not in model.requests[-1].messages[0].text
    assert f"[{pills.id}] (past, " in found and "before that" not in found
    assert texts(anna, pills.source.thread)[0] == "I take sertraline."


@pytest.mark.parametrize(
    "arguments",
    [
        lambda id: {"fact": id, "ended": True},
        lambda id: {"fact": "takes sertraline.", "ended": True},
        lambda id: {"fact": "Stopped the pills", "replaces": id, "ended": True},
        lambda id: {"fact": "Takes sertraline", "replaces": id, "expires": "2020-01-01"},
    ],
)
def test_the_model_ends_a_fact_and_the_person_can_undo_that(anna, model, pills, arguments):
    reply, asked = end_in_a_chat(anna, model, **arguments(pills.id))
    assert (facts(reply.ended), reply.saved, anna.memories.all()) == ([pills.fact], [], [])
    assert anna.memories.undo(pills.id, asked.id) == pills


def test_nothing_ends_for_being_merely_alike(anna, model, pills):
    reply, _ = end_in_a_chat(anna, model, fact="Takes pills", ended=True)
    assert not reply.ended and anna.memories.all() == [pills]
    assert "No memory says that" in model.requests[-1].messages[-1].text


def test_saying_it_again_brings_it_back_and_that_can_be_undone_too(anna, model, pills):
    ended = anna.memories.end(pills.id)
    reply, asked = end_in_a_chat(anna, model, fact=pills.fact)
    assert facts(reply.saved) == facts(anna.memories.all()) == [pills.fact]
    assert anna.memories.undo(pills.id, asked.id) == ended


@pytest.mark.parametrize("spelt", [list, ", ".join])
def test_one_save_names_the_copies_and_can_replace_them_all(anna, model, spelt):
    copies = [anna.memories.save(f) for f in ("Is vegetarian", "Eats no meat", "Avoids meat")]
    first, *others = ids = [memory.id for memory in copies]
    model.script = [call("save_memory", fact="Eats meat again", replaces=first)]
    anna.ask("I eat meat again.")
    assert set(facts_in(model.requests[-1].messages[-1].text)) == set(others)
    reply, asked = end_in_a_chat(anna, model, fact="Eats anything", replaces=spelt(ids))
    assert facts(anna.memories.all()) == ["Eats anything"]
    assert [memory.id for memory in reply.ended] == others
    assert anna.memories.undo(others[0], asked.id) == copies[1]


def test_an_ending_goes_with_a_message_that_is_edited_and_stays_if_that_fails(anna, model, pills):
    reply, _ = end_in_a_chat(anna, model, fact=pills.id, ended=True)
    model.script = [ValueError("down")] * 3
    anna.start_again(reply.thread, "I still take it.", undo=[pills.id]).wait()
    assert anna.memories.all() == []
    model.script = []
    anna.start_again(reply.thread, "I still take it.", undo=[pills.id]).reply()
    assert anna.memories.all() == [pills]


def test_erasing_the_message_that_ended_it_leaves_the_memory(anna, model, pills):
    reply, asked = end_in_a_chat(anna, model, fact=pills.id, ended=True)
    assert anna.memories.learned_in(reply.thread) == []
    anna.forget(anna.plan_forget(message=asked))
    assert anna.memories.get(pills.id).ended


def test_forgetting_it_also_cuts_the_message_that_ended_it(anna, model, home, pills):
    end_in_a_chat(anna, model, fact=pills.id, ended=True)
    anna.forget([pills.id])
    assert on_disk(home, "sertraline", STOPPED) == []


def test_an_export_keeps_an_ending_and_a_chosen_topic(anna, bob, model, pills):
    reply, asked = end_in_a_chat(anna, model, fact=pills.id, ended=True)
    moved = anna.memories.move(pills.id, "other")
    bob.import_file(io.BytesIO(anna.export().encode()))
    assert bob.memories.get(pills.id) == moved and bob.memories.get(pills.id).topic == "other"
    assert bob.threads.messages(reply.thread)[1].ended == (pills.id,)
    assert not bob.memories.undo(pills.id, asked.id).expired
    with pytest.raises(InputError, match="Use one of health"):
        anna.memories.move(pills.id, "pets")


def test_the_command_ends_and_moves(anna, pills):
    assert "(ended " in run("memories", "end", pills.id).stdout
    run("memories", "move", pills.id, "other")
    assert anna.memories.get(pills.id).topic == "other" and anna.memories.all() == []


def test_an_ending_that_the_edited_message_repeats_stays(anna, model, pills):
    reply, _ = end_in_a_chat(anna, model, fact=pills.id, ended=True)
    model.script = [call("save_memory", fact=pills.id, ended=True)]
    anna.start_again(reply.thread, "I stopped it!", undo=[pills.id]).reply()
    assert anna.memories.all() == []


def test_an_ending_has_its_receipt_even_if_the_model_then_fails(anna, model, pills):
    model.script = [call("save_memory", fact=pills.id, ended=True), *[ValueError("down")] * 3]
    (turn := anna.start(STOPPED)).wait()
    assert anna.threads.messages(turn.thread)[-1].ended == (pills.id,)


def test_forgetting_its_last_wording_does_not_bring_back_the_one_before(anna, model, pills):
    _, asked = end_in_a_chat(anna, model, fact="Takes 100 mg of it", replaces=pills.id)
    anna.memories.end(pills.id)
    anna.forget(anna.plan_forget(message=asked))
    assert anna.memories.all() == [] and anna.memories.get(pills.id).fact == pills.fact


def test_replacing_copies_one_call_at_a_time_can_be_undone_whole(anna, model):
    copies = [anna.memories.save(f) for f in ("Is vegetarian", "Eats no meat", "Avoids meat")]
    model.script = [call("save_memory", fact="Eats meat again", replaces=m.id) for m in copies]
    asked = anna.threads.messages(anna.ask("I eat meat again.").thread)[0]
    assert facts(anna.memories.all()) == ["Eats meat again"]
    assert [anna.memories.undo(memory.id, asked.id) for memory in copies] == copies


@pytest.mark.parametrize("format", ["markdown", "csv"])
def test_no_export_brings_it_back(anna, bob, pills, format):
    anna.memories.end(pills.id)
    assert bob.import_file(io.BytesIO(anna.export(format).encode())).added
    assert bob.memories.all() == []


def test_the_fact_that_is_given_as_the_reason_does_not_end(anna, model, pills):
    reason = anna.memories.save("Is off all medicines")
    end_in_a_chat(anna, model, fact=reason.fact, replaces=pills.id, ended=True)
    assert anna.memories.all() == [reason]
