"""Forgetting erases: from the store, the chats, the prompt and the files."""

import pytest

from helpers import Gate, facts, on_disk, run, said, texts, ticked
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


@pytest.mark.parametrize(
    ("fact", "mentions", "bystanders"),
    [
        (
            "Has a cat",
            ["My cats sleep a lot.", "my cat's bowl"],
            ["Catch the category.", "I have a van."],
        ),
        (
            "Живёт в Казани",
            ["Казань красивая.", "Под Казанью снег.", "Казанский кремль."],
            ["Брат живёт один.", "Казалось бы."],
        ),
        ("Есть кошка", ["Кошек кормят утром.", "Корм для кошки."], ["Где мой кошелёк?"]),
        ("Мужа зовут Иван", ["Привет Ивану!", "С Иваном."], ["Как зовут актёра?"]),
        (
            "Allergique aux noisettes",
            ["Une noisette me rend malade, je suis allergique.", "Votre allergie compte."],
            ["Il fait noir."],
        ),
        ("Possède deux chevaux", ["Mon cheval boite."], ["J'ai deux idées."]),
        ("Brother is called Will", ["Ask Will today."], ["I will call."]),
        ("住在上海", ["上海很大。"], ["今天下雨。"]),
    ],
)
def test_inflected_mentions_are_ticked_and_bystanders_are_not(anna, fact, mentions, bystanders):
    said(anna, "\n".join(mentions + bystanders))
    assert ticked(anna.plan_forget([anna.memories.save(fact).id])) == sorted(mentions)


def test_a_sentence_about_a_memory_that_stays_is_spared(anna):
    nuts, shellfish = (
        anna.memories.save("Allergic to nuts"),
        anna.memories.save("Allergic to shellfish"),
    )
    said(anna, "I'm allergic to shellfish. I'm allergic to nuts and shellfish. Buy nuts.")
    plan = anna.plan_forget([nuts.id])
    assert ticked(plan) == ["Buy nuts.", "I'm allergic to nuts and shellfish."]
    assert plan.related == (shellfish,)


def test_the_source_is_found_even_in_another_language(anna, model):
    model.script = [call("save_memory", fact="Is afraid of spiders")]
    reply = anna.ask("Привет! Я очень боюсь пауков. Сколько стоит билет?")
    anna.forget([reply.saved[0].id])
    assert texts(anna, reply.thread)[0] == "Привет! [forgotten] Сколько стоит билет?"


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


def test_another_users_chats_are_untouched(anna, bob):
    thread = said(bob, "I live in Kazan.")
    plan = anna.plan_forget([anna.memories.save("Lives in Kazan").id])
    assert bob.forget(plan) == Receipt()
    anna.forget(plan)
    assert texts(bob, thread) == ["I live in Kazan."]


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
    assert "Forgot 1 memory and 1 mention" in run("memories", "forget", memory.id, "--yes").stdout
    assert on_disk(home, "kazan") == [] == anna.memories.all()


def test_mentions_can_be_unticked_in_the_terminal(anna):
    thread = said(anna, "Hi", "Kazan is big. Kazan is old.")
    run("memories", "forget", anna.memories.save("Lives in Kazan").id, input="2\ny\n")
    assert texts(anna, thread)[1] == "[forgotten] Kazan is old."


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


def test_deleting_a_thread_offers_to_forget_what_it_taught(anna, model, home):
    model.script = [call("save_memory", fact="Plays the theremin")]
    thread = anna.ask("Guess my instrument, dear machine.").thread
    done = run("threads", "delete", thread, input="y\ny\n")
    assert "Plays the theremin" in done.stderr and "Forgot 1 memory" in done.stdout
    assert on_disk(home, "theremin", "dear machine") == []


def test_a_temporary_chat_reads_no_memory_and_writes_nothing(anna, model, home):
    anna.memories.save("Lives in Kazan")
    before = {path: path.read_bytes() for path in home.rglob("*.sqlite*") if "shm" not in path.name}
    chat = anna.temporary()
    chat.ask("And again", chat.ask("A fleeting secret").thread)
    request = model.requests[-1]
    assert request.tools == [] and "Kazan" not in request.text and "fleeting" in request.text
    assert {path: path.read_bytes() for path in before} == before
    assert on_disk(home, "fleeting") == anna.threads.all() == []
