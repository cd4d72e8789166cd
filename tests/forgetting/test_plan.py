"""Forgetting a subject, a message or a wording, whether or not a fact was saved."""

import io

import pytest

from helpers import facts, on_disk, run, said, texts, ticked
from mcp_client import mcp_client
from memory_tools import InputError, Receipt, look_up
from memory_tools.testing import call

WARNING = "i got a warning at work today."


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


def test_the_command_line_forgets_a_subject(anna, home):
    said(anna, WARNING)
    assert "Nothing about that" in run("memories", "forget", "--about", "qwxzzy", "--yes").stderr
    done = run("memories", "forget", "--about", "the warning at work", input="y\n")
    assert WARNING in done.stderr and "Forgot 1 mention in 1 chat" in done.stdout
    assert on_disk(home, "warning") == []


def test_mcp_lists_first_and_erases_only_that_list(bob, home):
    said(bob, WARNING)
    said(bob, "My wifi password is Maple7river")
    with mcp_client("bob") as client:
        asked = client.call("forget_memory", about="the warning at work").structured_content
        assert asked["would_cut"] == [WARNING]
        client.call("forget_memory", about="the warning at work", confirm="yes")
        assert on_disk(home, "warning") == ["warning"]
        client.call("forget_memory", about="the warning at work", confirm=asked["confirm"])
        assert on_disk(home, "warning") == []
        shown = client.call("forget_memory", about="wifi password").content[0].text
        shown += client.call("recall_memories", query="password").content[0].text
        assert shown.count("[hidden]") == 2 and "Maple7river" not in shown


@pytest.mark.parametrize(
    "typed",
    ["My password is Maple7river.", "DB_PASSWORD=Maple7river", '{"password": "Maple7river"}'],
)
def test_a_password_is_masked_for_other_chats(anna, typed):
    thread = said(anna, typed, "Maple7river is a weak choice.")
    for arguments in ({"query": "password choice today"}, {"chat": thread}):
        shown = look_up(anna.memories, anna.threads, **arguments).for_model()
        assert "[hidden] is a weak choice" in shown and "Maple7river" not in shown
    assert (
        "Maple7river" in look_up(anna.memories, anna.threads, chat=thread, here=thread).for_model()
    )


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        (["For the hotel booking use the card 4111 1111 1111 1111"], "use the card [hidden]"),
        (["Maple7river is my extraordinarily-long-lived password"], "[hidden] is my"),
        (["Is Maple7river any good?", "For what?", "My password is Maple7river"], "Is [hidden]"),
    ],
)
def test_a_secret_is_masked_in_a_title_that_shows_too_little_to_tell(anna, lines, title):
    said(anna, *lines)
    (chat,) = look_up(anna.memories, anna.threads, "what did we talk about today").chats
    assert title in chat.title
    anna.threads.rename(chat.id, "Sums")
    assert look_up(anna.memories, anna.threads, "our last chat").chats[0].title == "Sums"
