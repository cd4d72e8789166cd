"""Forgetting from a chat waits for a yes."""

from dataclasses import replace

import pytest

from helpers import facts, texts
from memory_tools import Assistant, InputError, NotFoundError, Receipt
from memory_tools.testing import call


@pytest.fixture
def asked(anna, model):
    anna.memories.save("Likes tea")
    model.script = [call("forget_memory", fact=anna.memories.save("Lives in Kazan").id)]
    return anna.ask("Forget my city.")


def test_it_shows_the_exact_fact_and_deletes_nothing_yet(anna, asked):
    assert facts(asked.pending_forget.memories) == ["Lives in Kazan"]
    assert len(anna.memories.all()) == 2
    with pytest.raises(InputError, match="waiting for a yes"):
        anna.retry(asked.thread)


def test_the_question_survives_a_restart(asked, model):
    with Assistant.open(model=model) as again:
        anna = again.user("anna")
        assert anna.pending_forget(asked.thread) == asked.pending_forget
        reply = anna.confirm(asked.thread, approve=True)
        assert (reply.text, reply.pending_forget) == ("OK.", None)
        assert facts(anna.memories.all()) == ["Likes tea"]
        assert anna.threads.messages(asked.thread)[-1].forgot.memories == (
            asked.pending_forget.memories[0].id,
        )
        with pytest.raises(NotFoundError, match="not waiting"):
            anna.confirm(asked.thread, approve=True)


def test_no_keeps_it_and_tells_the_model(anna, asked, model):
    anna.confirm(asked.thread, approve=False)
    assert len(anna.memories.all()) == 2
    assert "did not confirm" in model.requests[-1].messages[-1].text


def test_typing_on_means_no(anna, asked, model):
    reply = anna.ask("yes, tell me a joke", asked.thread)
    assert reply.pending_forget is None and anna.pending_forget(asked.thread) is None
    assert len(anna.memories.all()) == 2
    roles = [m.type for m in model.requests[-1].messages]
    assert roles == ["system", "human", "ai", "tool", "ai", "human"]  # as strict servers want it


def test_several_calls_are_one_question_and_a_save_beside_them_is_kept(anna, model):
    tea, cat = anna.memories.save("Likes tea"), anna.memories.save("Has a cat")
    forgets = [call("forget_memory", fact=tea.id), call("forget_memory", fact=cat.fact)]
    model.script = [[*forgets, call("save_memory", fact="Plays chess")]]
    asked = anna.ask("Forget both. I play chess.")
    assert set(asked.pending_forget.memories) == {tea, cat}
    assert facts(asked.saved) == ["Plays chess"]
    anna.confirm(asked.thread, replace(asked.pending_forget, memories=(tea,)))
    assert facts(anna.memories.all()) == ["Plays chess", "Has a cat"]
    assert [m.type for m in model.requests[-1].messages[-3:]] == ["tool"] * 3


def test_forgetting_it_elsewhere_closes_the_question(anna, asked):
    anna.forget(asked.pending_forget)
    assert anna.pending_forget(asked.thread) is None
    assert anna.ask("Hi", asked.thread).text == "OK."


@pytest.mark.parametrize("order", [1, -1])
def test_a_forget_beside_a_save_of_the_same_words_always_asks(anna, model, order):
    for number in range(12):  # the two calls race
        old, new = anna.memories.save(f"Lives at {number}"), f"Has moved to {number}"
        calls = [call("save_memory", fact=new, replaces=old.id), call("forget_memory", fact=new)]
        model.script = [calls[::order]]
        assert facts(anna.ask("Hi").pending_forget.memories) == [new]
    assert len(anna.memories.all()) == 12


def test_a_question_in_a_cleaned_chat_stays_open(anna, model):
    kazan, tea = anna.memories.save("Lives in Kazan"), anna.memories.save("Likes tea")
    model.script = [call("forget_memory", fact=tea.id)]
    thread = anna.ask("Kazan is nice. Forget the tea.").thread
    anna.forget([kazan.id])
    assert anna.confirm(thread, approve=True).forgot.memories == (tea.id,)
    assert texts(anna, thread)[0] == "[forgotten] [forgotten]"


def test_forgetting_what_was_never_stored_deletes_nothing_and_says_so(anna, model):
    anna.memories.save("Owns a bicycle")
    model.script = [call("forget_memory", fact="Owns a motorbike"), "Deleted!"]
    reply = anna.ask("Forget that I own a motorbike")
    assert (reply.pending_forget, reply.forgot) == (None, Receipt())
    assert "Nothing was forgotten" in model.requests[-1].text
    assert facts(anna.memories.all()) == ["Owns a bicycle"]


def test_dont_forget_deletes_nothing_even_if_the_model_tries(anna, model):
    dog = anna.memories.save("Has a dog")
    model.script = [[call("save_memory", fact="Has a cat"), call("forget_memory", fact=dog.id)]]
    anna.ask("Thanks.", anna.ask("Don't forget that I have a cat").thread)
    assert facts(anna.memories.all()) == ["Has a cat", "Has a dog"]
