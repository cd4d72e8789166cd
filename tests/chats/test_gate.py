"""No secret leaves its chat, and nothing leaves a chat that is off the record."""

import pytest

from archives import chatgpt, file
from helpers import Recorder, remember, said, texts
from memory_tools import Assistant, look_up
from memory_tools.testing import call

TOLD = {
    "hunter2x9": "My router password is hunter2x9.",
    "sunflower": "The wifi password is sunflower.",
    "48213": "Пин-код от карты 48213.",
    "nube77tejado": "la contraseña es nube77tejado",
}


@pytest.fixture
def embedder():
    return Recorder()


@pytest.fixture
def assistant(model, embedder):
    with Assistant.open(model=model, embeddings=embedder) as assistant:
        yield assistant


def from_outside(user):
    found = [look_up(user.memories, user.threads, "chats of 2024-03-05 and today")]
    found += [look_up(user.memories, user.threads, chat=chat.id) for chat in user.threads.all()]
    return "\n".join(part.for_model() for part in found).lower()


@pytest.mark.parametrize("secret", TOLD)
def test_erasing_a_secrets_label_does_not_show_it_where_it_is_repeated(anna, secret):
    thread = said(anna, TOLD[secret], "I see.", "Any luck?", f"Try {secret.upper()} once more.")
    assert secret not in from_outside(anna)
    anna.forget(anna.plan_forget(message=anna.threads.messages(thread)[0]))
    assert secret not in from_outside(anna) and "once more" in from_outside(anna)
    assert texts(anna, thread)[-1] == "Try [hidden] once more."


@pytest.mark.parametrize(
    ("title", "message", "part"),
    [
        ("Hunter2x9 Router Login", TOLD["hunter2x9"], "hunter2"),
        ("Paying with 4111 1111 11", "Pay with 4111 1111 1111 1111 please.", "4111"),
        ("Card 4111-1111-1111…", "Pay with 4111111111111111.", "4111"),
        ("Router: hunter2", TOLD["hunter2x9"], "hunter2"),
    ],
)
def test_a_title_is_masked_however_it_spells_the_secret(anna, title, message, part):
    anna.import_file(file([chatgpt("c1", title, message, "Fine.")]))
    seen = from_outside(anna)
    assert "chats of that time" in seen and part not in seen


@pytest.mark.parametrize("secret", TOLD)
def test_an_embedder_is_sent_no_secret(anna, model, embedder, secret):
    remember(anna, (f"Owns stamp number {n}" for n in range(210)))  # so that each turn searches
    model.script = [f"Keep {secret} safe.", call("recall_memories", query=f"about {secret}")]
    (turn := anna.start(TOLD[secret])).join()
    anna.start(f"Is {secret} good enough?", turn.thread).join()
    anna.plan_forget(about="keep it safe")
    assert "Keep [hidden] safe." in embedder.texts and secret not in " ".join(embedder.texts)
    assert anna.threads.search(secret)[0].text.count(secret) == 1  # keywords still find it


def test_an_embedder_is_sent_nothing_of_a_chat_that_is_off_the_record(anna, model, embedder, home):
    model.script = [call("forget_memory", fact="this message"), "Ferrets are fine."]
    (turn := anna.start("Don't remember this: I keep ferrets.")).join()
    remember(anna, (f"Owns stamp number {n}" for n in range(210)))
    model.script = [call("recall_memories", query="feeding ferrets")]
    anna.start("What do ferrets eat?", turn.thread).join()
    anna.plan_forget(about="what they eat")
    assert anna.threads.backlog().waiting == 0 and "ferret" not in " ".join(embedder.texts).lower()
    assert anna.search_chats("ferrets")[0].exact

    class Another(Recorder):
        pass

    with Assistant.open(embeddings=(other := Another())) as again:
        again.user("anna").reindex()
    assert other.texts and "ferret" not in " ".join(other.texts).lower()


def test_a_message_that_is_being_erased_leaves_by_the_gate_too(anna, model, embedder):
    said(anna, "Wendelin is my colleague. My router is slow.")
    model.script = [call("forget_memory", fact="this message")]
    (turn := anna.start("Don't remember this: I am having an affair with Wendelin.")).join()
    anna.plan_forget(message=anna.threads.messages(turn.thread)[0])
    thread = said(anna, TOLD["hunter2x9"], "I think hunter2x9 is weak for a router.")
    anna.plan_forget(message=anna.threads.messages(thread)[1])
    assert not [text for text in embedder.texts if "affair" in text or "hunter2x9" in text]
