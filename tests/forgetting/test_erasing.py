"""Forgetting erases: from the store, the chats, the prompt and the files."""

import pytest

from helpers import Gate, on_disk, remember, run_process, said, texts
from memory_tools import Assistant, BusyError, Receipt
from memory_tools.testing import call


def test_no_trace_is_left_in_the_chat_the_prompt_or_the_files(anna, model, home):
    model.script = [
        call("save_memory", fact="Allergic to nuts"),
        "No nuts, then. What shall we cook?",
    ]
    reply = anna.ask("I'm allergic to nuts. I cook on Sundays.")
    model.script = [call("recall_memories", query="nut allergy"), "Your allergy rules out pesto."]
    other = anna.ask("Ideas for pasta?").thread
    model.script = [
        call("forget_memory", fact="my food problem"),
        call("forget_memory", fact=reply.saved[0].id),
    ]
    anna.ask("Forget my food problem.", reply.thread)

    done = anna.confirm(reply.thread, approve=True)
    assert done.forgot == Receipt((reply.saved[0].id,), mentions=4, chats=2)
    assert on_disk(home, "nuts", " nut", "allerg", "food problem") == []
    assert texts(anna, reply.thread) == [
        "[forgotten] I cook on Sundays.",
        "[forgotten] What shall we cook?",
        "[forgotten]",
        "OK.",
    ]
    assert texts(anna, other) == ["Ideas for pasta?", "[forgotten]"]
    assert anna.threads.get(reply.thread).title == "[forgotten] I cook on Sundays."
    anna.ask("Any health issues?", reply.thread)
    for request in model.requests[-2:]:
        assert "nuts" not in request.text.lower() and "allerg" not in request.text.lower()


def test_history_goes_too_with_its_mentions(anna, home):
    memory = anna.memories.save("Lives in Kazan")
    anna.memories.save("Lives in Perm", replaces=memory.id)
    thread = said(anna, "Kazan was cold. Perm is colder. My aunt lives abroad.")
    anna.threads.rename(thread, "Leaving Kazan")
    anna.forget([memory.id])
    assert texts(anna, thread) == ["[forgotten] [forgotten] My aunt lives abroad."]
    assert anna.threads.get(thread).title == "[forgotten]"
    assert on_disk(home, "kazan", "perm") == []


def test_another_users_chats_are_untouched(anna, bob):
    thread = said(bob, "I live in Kazan.")
    plan = anna.plan_forget([anna.memories.save("Lives in Kazan").id])
    assert bob.forget(plan) == Receipt()
    anna.forget(plan)
    assert texts(bob, thread) == ["I live in Kazan."]


def test_nothing_is_forgotten_while_a_reply_might_repeat_it(anna, model, home):
    memory = anna.memories.save("Lives in Kazan")
    model.script = [gate := Gate("You live in Kazan.")]
    turn = anna.start("Where?")
    gate.reached.wait()
    with pytest.raises(BusyError, match="Nothing was forgotten"):
        anna.forget([memory.id])
    gate.opened.set()
    turn.wait()
    anna.forget([memory.id])
    assert on_disk(home, "kazan") == []


def test_the_files_are_clean_while_another_connection_is_open(anna, home):
    said(anna, "I live in Kazan.")
    memory = anna.memories.save("Lives in Kazan")
    assert (
        "Forgot 1 memory and 1 mention"
        in run_process("memories", "forget", memory.id, "--yes").stdout
    )
    assert on_disk(home, "kazan") == [] == anna.memories.all()


def test_erasing_everything_leaves_no_trace_and_spares_others(model, home):
    with Assistant.open(model=model, embeddings="none") as assistant:
        anna, bob = assistant.user("annushka"), assistant.user("bob")
        for number in range(150):
            anna.memories.save(f"Owns rarebook {number}")
        anna.ask("A private thought")
        kept = bob.memories.save("Likes tea")
        receipt = anna.erase_everything()
        assert (len(receipt.memories), receipt.chats_deleted) == (150, 1)
        assert anna.memories.all() == anna.threads.all() == [] and bob.memories.all() == [kept]
        assert assistant.users() == ["bob"]
        assert on_disk(home, "rarebook", "private thought", "annushka") == []


def test_the_receipt_tells_what_was_left_in_doubt(anna):
    said(anna, "I never eat meat.")
    receipt = anna.forget([anna.memories.save("Is vegetarian").id])
    assert str(receipt) == "1 memory, leaving 1 in doubt"


def test_many_memories_go_at_once_from_among_many_alike(model):
    with Assistant.open(model=model, embeddings="none") as assistant:
        anna = assistant.user("anna")
        remember(anna, (f"Has read book number {1000 + n}" for n in range(2_000)))
        thread = said(anna, "I have read book number 1003. I have read book number 2500.")
        going = [memory.id for memory in anna.memories.all() if int(memory.fact[-4:]) < 1020]
        assert len(anna.forget(going).memories) == 20
        assert texts(anna, thread) == ["[forgotten] I have read book number 2500."]
