"""Facts stay current: repeats, updates, expiry and sources."""

from datetime import timedelta

import pytest

from helpers import facts
from listings import facts_in, past_in
from memory_tools.base import clock
from memory_tools.testing import call


def test_the_same_fact_twice_in_a_message_and_again_later_is_one_memory(anna, model):
    model.script = [[call("save_memory", fact="Likes tea") for _ in range(2)], "Noted."]
    model.script += [call("save_memory", fact="likes tea.")]
    assert facts(anna.ask("I like tea.").saved) == ["Likes tea"]
    assert anna.ask("I do like tea.").saved == []
    assert facts(anna.memories.all()) == ["Likes tea"]


@pytest.mark.parametrize(
    ("old", "new"), [("Lives in Kazan", "Lives in Perm"), ("Loves sushi", "Hates sushi")]
)
@pytest.mark.parametrize("saved_first", [False, True])
def test_an_update_keeps_the_id_and_only_the_new_wording_is_sent(
    anna, model, old, new, saved_first
):
    first = anna.memories.save(old, pinned=True)
    model.script = [call("save_memory", fact=new)] * saved_first
    model.script += [call("save_memory", fact=new, replaces=first.id)]
    reply = anna.ask("That has changed.")
    if saved_first:  # the result named its neighbour, which is how the model learned of the clash
        assert first.id in model.requests[1].messages[-1].text
    (memory,) = anna.memories.all()
    assert (memory.id, memory.created_at, memory.pinned) == (first.id, first.created_at, True)
    assert (memory.fact, facts(memory.history), reply.saved) == (new, [old], [memory])
    model.script = [call("recall_memories", query="anything")]
    anna.ask("And now?", reply.thread)
    system, *_, found = model.requests[-1].messages
    assert old not in system.text and list(facts_in(found.text).values()) == [new]
    assert past_in(found.text)[0].startswith(old)


def test_similar_facts_stay_apart(anna, model):
    for fact in ("Allergic to nuts", "Allergic to shellfish"):
        model.script = [call("save_memory", fact=fact)]
        anna.ask(fact)
    assert len(anna.memories.all()) == 2


def test_asking_about_a_fact_does_not_multiply_it(anna, model):
    anna.memories.save("Likes tea")
    for _ in range(5):
        model.script = [
            call("recall_memories", query="drink"),
            call("save_memory", fact="Likes tea"),
        ]
        anna.ask("What do I drink?")
    assert facts(anna.memories.all()) == ["Likes tea"]


def test_replacing_an_unknown_id_writes_nothing(anna, model):
    model.script = [call("save_memory", fact="Lives in Perm", replaces="deadbeef")]
    assert anna.ask("I moved.").saved == [] and anna.memories.all() == []
    assert "no memory 'deadbeef'" in model.requests[-1].text


def test_a_fact_holds_through_its_last_day(anna, model):
    anna.memories.save("In Rome", expires=clock.today())
    over = anna.memories.save("In Oslo", expires=clock.today() - timedelta(days=1))
    anna.memories.save("In Lima", expires=clock.now() - timedelta(seconds=1))
    assert facts(anna.ask("Where am I?").used) == facts(anna.memories.recall("Oslo")) == ["In Rome"]
    assert f"until {clock.today()}" in model.requests[0].text
    assert len(anna.memories.all(include_expired=True)) == 3
    assert anna.memories.save("In Oslo").id == over.id and len(anna.memories.all()) == 2


def test_a_memory_knows_where_it_came_from(anna, model):
    assert anna.memories.save("Has a cat").source.kind == "user"
    model.script = [call("save_memory", fact="Likes tea")]
    reply = anna.ask("I like tea.")
    source = reply.saved[0].source
    assert (source.kind, source.thread) == ("chat", reply.thread)
    assert source.message == anna.threads.messages(reply.thread)[0].id
    assert anna.memories.learned_in(reply.thread) == reply.saved
