"""Planning to forget a memory, a subject, a message or a wording, and changing the ticks."""

import io

import pytest

from helpers import facts, on_disk, said, texts, ticked
from memory_tools import InputError, Receipt
from memory_tools.testing import call
from samples import WARNING


def test_what_was_said_and_never_saved_is_shown_and_erased_on_a_yes(anna, model, home):
    anna.memories.save("Works as a nurse")
    thread = said(anna, f"{WARNING} Any soup ideas?", "Try lentil. Soup works well cold.")
    model.script = [call("forget_memory", fact="the warning at work")]
    asked = anna.ask("forget that i got a warning at work")
    assert WARNING in ticked(asked.pending_forget) and asked.pending_forget.memories == ()
    done = anna.confirm(asked.thread, approve=True)
    assert (done.forgot.mentions, done.forgot.chats, done.pending_forget) == (2, 2, None)
    assert texts(anna, thread) == [
        "[forgotten] Any soup ideas?",
        "Try lentil. Soup works well cold.",
    ]
    assert on_disk(home, "warning") == [] and facts(anna.memories.all()) == ["Works as a nurse"]


def test_a_described_question_survives_an_export_and_can_be_declined(anna, bob, model):
    thread = said(anna, WARNING)
    model.script = [call("forget_memory", fact="the warning at work")]
    asked = anna.ask("forget it").thread
    bob.import_file(io.BytesIO(anna.export().encode()))
    assert WARNING in ticked(bob.pending_forget(asked))
    assert not anna.confirm(asked, approve=False).forgot.erased_anything
    assert texts(anna, thread) == [WARNING]


def test_one_question_has_the_facts_and_the_sentences(anna, model, home):
    tiago = anna.memories.save("Broke up with Tiago in December")
    said(anna, "my ex keeps texting me. Tiago never stops. Everything else is fine.")
    model.script = [[call("forget_memory", fact=tiago.id), call("forget_memory", fact="my ex")]]
    asked = anna.ask("forget everything about my ex")
    assert asked.pending_forget.memories == (tiago,)
    anna.confirm(asked.thread, approve=True)
    assert on_disk(home, "tiago", "my ex", "else is fine") == ["else is fine"]


def test_a_memory_that_is_only_near_goes_only_if_it_is_ticked(anna):
    ex, city = map(anna.memories.save, ["Her ex is called Tiago", "Tiago lives in Braga"])
    thread = said(anna, "Braga is where he lives.")
    plan = anna.plan_forget(about="everything about my ex")
    assert (plan.memories, plan.doubtful, ticked(plan)) == ((ex,), (city,), [])
    assert ticked(plan.tick(city)) == ["Braga is where he lives."]
    assert set(anna.forget(plan.tick(city)).memories) == {ex.id, city.id}
    assert texts(anna, thread) == ["[forgotten]"]


def test_an_expired_memory_is_found(anna, model):
    stay = anna.memories.save("Is staying in Geneva", expires="2024-01-01")
    model.script = [call("forget_memory", fact="my stay in Geneva")]
    assert anna.ask("Forget my stay in Geneva").pending_forget.memories == (stay,)


def test_an_earlier_wording_can_go_alone(anna, home):
    memory = anna.memories.save("Lives in Kazan")
    anna.memories.save("Lives in Perm", replaces=memory.id)
    thread = said(anna, "I liked Kazan. Now I live in Perm.")
    plan = anna.plan_forget(about="Kazan")
    assert "Kazan" in plan.mentions[0].why
    assert anna.forget(plan) == Receipt(mentions=1, chats=1, wordings=1)
    assert (anna.memories.find("Lives in Perm").history, on_disk(home, "kazan")) == ((), [])
    assert texts(anna, thread) == ["[forgotten] Now I live in Perm."]


def test_a_message_goes_with_what_it_taught(anna, model, home):
    model.script = ["Hi.", call("save_memory", fact="Keeps bees"), "Sweet."]
    thread = anna.ask("Hello").thread
    anna.ask("I keep bees. Nobody knows.", thread)
    plan = anna.plan_forget(message=anna.threads.messages(thread)[2])
    assert "Sweet." in [mention.text for mention in plan.mentions if not mention.ticked]
    anna.forget(plan)
    assert texts(anna, thread) == ["Hello", "Hi.", "[forgotten] [forgotten]", "Sweet."]
    assert anna.memories.all() == on_disk(home, "bees", "nobody") == []


def test_another_user_cannot_carry_out_the_plan(anna, bob):
    thread = said(anna, WARNING)
    assert bob.forget(anna.plan_forget(about="the warning")) == Receipt()
    assert texts(anna, thread) == [WARNING]
    with pytest.raises(InputError, match="description"):
        anna.plan_forget(about="  ")


def test_the_person_can_change_both_kinds_of_mention(anna):
    memory = anna.memories.save("Is vegetarian")
    thread = said(anna, "I never eat meat. Trains are late. Vegetarian food is cheap here.")
    plan = anna.plan_forget([memory.id])
    sure, near = plan.mentions
    assert (sure.ticked, near.ticked, near.text) == (True, False, "I never eat meat.")
    assert anna.memories.all() == [memory]
    assert anna.forget(plan.untick(sure).tick(near)).mentions == 1
    assert texts(anna, thread) == ["[forgotten] Trains are late. Vegetarian food is cheap here."]


def test_a_mention_made_after_the_plan_goes_too(anna):
    plan = anna.plan_forget([anna.memories.save("Lives in Kazan").id])
    thread = said(anna, "Hi", "1. Visit Kazan.\n2. Sleep.\n\n- Dr. Lee is in Kazan! Go.")
    anna.forget(plan)
    assert texts(anna, thread)[1] == "1. [forgotten]\n2. Sleep.\n\n- [forgotten] Go."


def test_a_memory_that_is_unticked_keeps_its_own_sentence(anna):
    nuts, fish = map(anna.memories.save, ["Allergic to nuts", "Allergic to shellfish"])
    thread = said(anna, "I'm allergic to nuts. I'm allergic to shellfish.")
    anna.forget(anna.plan_forget([nuts.id, fish.id]).untick(fish))
    assert texts(anna, thread) == ["[forgotten] I'm allergic to shellfish."]


def test_long_runs_of_spaces_are_kept_as_they_are(anna):
    said(anna, f"I live in Kazan. Wide{' ' * 30_000}gap.")
    assert ticked(anna.plan_forget([anna.memories.save("Lives in Kazan").id])) == [
        "I live in Kazan."
    ]


@pytest.mark.parametrize("by", ["id", "message"])
def test_a_memory_with_the_same_words_can_be_ticked_and_takes_its_mentions(anna, model, home, by):
    model.script = [call("save_memory", fact="Lives in Kazan")]
    reply, other = anna.ask("I live in Kazan."), anna.memories.save("Rows for Zilant of Kazan")
    said(anna, "My club Zilant won.")
    what = {"id": [reply.saved[0].id], "message": anna.threads.messages(reply.thread)[0]}[by]
    plan = anna.plan_forget(what) if by == "id" else anna.plan_forget(message=what)
    assert plan.related == (other,) and len(anna.forget(plan.tick(other)).memories) == 2
    assert on_disk(home, "kazan", "zilant") == []
