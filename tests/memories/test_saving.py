"""Facts stay current: repeats, updates, pins, expiry, sources, secrets and a change of embedder."""

import os
from datetime import date, timedelta

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings

from helpers import facts, on_disk, run
from memory_tools import Assistant, ModelError, NotFoundError, SecretError, prompts
from memory_tools.base import clock
from memory_tools.base.progress import reporting_to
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
    assert old not in system.text and list(prompts.facts_in(found.text).values()) == [new]
    assert prompts.past_in(found.text)[0].startswith(old)


def test_an_update_can_be_undone_and_the_undoing_too(anna):
    first = anna.memories.save("In Rome", expires=date(2999, 1, 1))
    assert anna.memories.save("In Oslo", replaces=first.id).expires is None
    back = anna.memories.restore(first.id)
    assert (back.fact, back.expires) == ("In Rome", date(2999, 1, 1))
    assert anna.memories.restore(first.id).fact == "In Oslo"
    with pytest.raises(NotFoundError):
        anna.memories.restore(first.id, 9)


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


def test_cyrillic_reaches_the_embedder_and_the_model_unescaped(openai, model):
    with Assistant.open(model=model, embeddings="openai:text-embedding-3-small") as assistant:
        assistant.user("anna").memories.save("Живёт в Казани")
        assistant.user("anna").ask("Привет")
    assert openai.requests[0]["input"] == ["Живёт в Казани"]
    assert "Живёт в Казани" in model.requests[0].text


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


@pytest.mark.parametrize(
    "fact",
    [
        "Password is hunter2",
        "DB_PASSWORD=Maple7river",
        '{"password": "Maple7river"}',
        "My pin is 4821",
        "Password for the home wifi is sunshine",
        "Uses tr0ub4dor as her bank password",
        "Пароль от почты: qwerty",
        "Son mot de passe est soleil",
        "PIN 4921",
        "OpenAI key: sk-proj-abcDEF1234567890xyz",
        "API key is 9f8e7d6c5b4a39281706",
        "Database at postgresql://me:hunter2@db/x",
        "Card 4111 1111 1111 1111, expires 12/29",
        "Amex 3782-822463-10005",
    ],
)
def test_secrets_are_refused(anna, home, fact):
    with pytest.raises(SecretError, match="password manager"):
        anna.memories.save(fact)
    assert on_disk(home, fact) == []


@pytest.mark.parametrize(
    "fact",
    [
        "Uses a password manager",
        "Uses 1Password as a password manager",
        "Lives in Pune, pincode 411001",
        "Password is stored in Bitwarden",
        "Changed her password in 2024",
        "Phone is +49 151 2345 678 901",
        "Favourite book has ISBN 978-0-14-118776-1",
        "Collects enamel pins",
        "Is learning about API keys and tokens",
        "Order number is 4111111111111112",
    ],
)
def test_talk_about_secrets_is_not_a_secret(anna, fact):
    assert anna.memories.save(fact).fact == fact


def test_the_user_is_told_why_a_secret_was_not_saved(anna, model):
    model.script = [call("save_memory", fact="Password is hunter2"), "Saved it!"]
    reply = anna.ask("My password is hunter2.")
    assert reply.saved == [] and "looks like a password" in reply.refused[0]
    assert anna.threads.messages(reply.thread)[-1].refused == tuple(reply.refused)


class Tiring(Embeddings):
    """Embeds a number of books and then fails."""

    def __init__(self, texts):
        self.left, self.real = texts, DeterministicFakeEmbedding(size=384)

    def embed_query(self, text):
        return self.real.embed_query(text)

    def embed_documents(self, texts):
        self.left -= sum(text.startswith("Owns book") for text in texts)
        if self.left < 0:
            raise RuntimeError("out of quota")
        return self.real.embed_documents(texts)


@pytest.mark.parametrize(
    "other", [DeterministicFakeEmbedding(size=8), DeterministicFakeEmbedding(size=384), "none"]
)
def test_another_embedder_of_any_size_is_re_embedded(other):
    with Assistant.open(embeddings=other) as assistant:
        before = [
            assistant.user("anna").memories.save(f)
            for f in ("Has a cat", "Allergic to nuts", "Owns a van")
        ]
    with Assistant.open() as assistant:
        memories = assistant.user("anna").memories
        memories.save("Plays chess")
        assert memories.recall("What can't I eat?")[0].fact == "Allergic to nuts"
        assert set(before) < set(memories.all())


def test_reindexing_shows_progress_and_resumes():
    with Assistant.open(embeddings="none") as assistant:
        for number in range(150):
            assistant.user("anna").memories.save(f"Owns book {number}")
    shares = []
    with (
        Assistant.open(embeddings=Tiring(130)) as assistant,
        reporting_to(lambda _, s: shares.append(s)),
    ):
        with pytest.raises(ModelError, match="out of quota"):
            assistant.user("anna").memories.index.reindex()
        with pytest.raises(ModelError):  # and what is half done is not ranked
            assistant.user("anna").memories.recall("book")
    assert shares == [1 / 3, 2 / 3]
    with Assistant.open(embeddings=Tiring(22)) as assistant:
        assert assistant.user("anna").memories.index.reindex() == 22
    done = run("reindex")
    assert done.stdout == "Embedded 150 texts.\n" and "100%" in done.stderr


def test_editing_and_pinning_from_the_command_line(anna):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    id = anna.memories.save("Lives in Kazan").id
    assert (
        "Lives in Perm (until 2999-01-01)"
        in run("memories", "edit", id, "Lives in Perm", "--expires", "2999-01-01").stdout
    )
    assert "(pinned)" in run("memories", "pin", id).stdout
    assert run("memories", "edit", id, "--undo").stdout.endswith("Lives in Kazan (pinned)\n")


def test_editing_from_the_command_line_keeps_the_link_to_the_chat(anna, model):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    model.script = [call("save_memory", fact="Keeps bes", pinned=True)]
    (bees,) = anna.ask("I keep bees.").saved
    anna.memories.save("Keeps bees", expires="2020-01-01")
    run("memories", "edit", bees.id, "Keeps bees")
    (both,) = anna.memories.all(include_expired=True)
    assert (both.fact, both.pinned, both.expires) == ("Keeps bees", True, None)
    assert (both.source.thread, both.source.message) == (bees.source.thread, bees.source.message)


def test_a_saved_secret_can_be_given_a_last_day_from_the_command_line(anna):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    id = anna.memories.save("The wifi password is Maple7river", allow_secret=True).id
    assert "until 2999-01-01" in run("memories", "edit", id, "--expires", "2999-01-01").stdout
    assert "not saved" in run("memories", "edit", id, "The wifi password is Birch8lake").stderr
    assert run("memories", "edit", id, "--no-expiry").stdout.endswith("Maple7river\n")
