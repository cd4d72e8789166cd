"""Users are kept apart."""

import pytest

from helpers import facts, run, texts
from memory_tools import InputError, NotFoundError


@pytest.mark.parametrize("other", ["john_doe", "john", "John-Doe", "%", "*", "john-doe.memories"])
def test_a_similar_id_recalls_nothing(assistant, other):
    assistant.user("john-doe").memories.save("Likes tea")
    assert assistant.user(other).memories.recall("tea") == []
    assert assistant.user(other).memories.all() == []


@pytest.mark.parametrize("id", ["anna.k@example.com", "Анна К.", "a/b:c", "langgraph", "'; --"])
def test_any_text_is_an_id(assistant, id):
    assistant.user(id).memories.save("Likes tea")
    assistant.user(id, tenant=id).memories.save("Likes coffee")
    assert facts(assistant.user(id).memories.recall("drink")) == ["Likes tea"]
    assert assistant.users() == [id]


@pytest.mark.parametrize("id", ["", "  ", "x" * 201, None, "a\x00b"])
def test_a_bad_id_is_refused_before_any_model_call(assistant, model, id):
    with pytest.raises(InputError, match="user id"):
        assistant.user(id).ask("Hi")
    assert model.requests == []


def test_another_users_thread_does_not_exist(anna, bob, model):
    thread = anna.ask("My secret").thread
    attempts = [
        lambda id: bob.ask("Hi", thread=id),
        bob.threads.messages,
        lambda id: bob.threads.rename(id, "Mine"),
        bob.threads.delete,
        bob.pending_forget,
        bob.retry,
        lambda id: bob.confirm(id, approve=True),
    ]
    for attempt in attempts:
        with pytest.raises(NotFoundError, match="There is no thread"):
            attempt(thread)
    shown = run("threads", "show", thread, "--user", "bob")
    missing = run("threads", "show", "0123456789ab", "--user", "bob")
    assert (shown.returncode, shown.stdout) == (1, "")
    assert shown.stderr.replace(thread, "0123456789ab") == missing.stderr
    assert texts(anna, thread) == ["My secret", "OK."]
    assert len(model.requests) == 1


def test_another_users_memory_cannot_be_changed(anna, bob):
    memory = anna.memories.save("Likes tea")
    with pytest.raises(NotFoundError):
        bob.forget([memory.id])
    with pytest.raises(NotFoundError):
        bob.memories.save("Hates tea", replaces=memory.id)
    assert anna.memories.all() == [memory]
