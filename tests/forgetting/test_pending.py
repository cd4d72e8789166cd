"""One user's damage or slow work troubles nobody else, and an erasure is never overtaken."""

import io
import logging
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings

from helpers import Gate, facts, on_disk, texts
from memory_tools import Assistant, RemembrancerError, SettingsError, StorageError
from memory_tools.forgetting import pending
from memory_tools.memories.memories import Memories
from memory_tools.testing import call


def execute(backend, statement):
    with backend.lock:
        assert backend.conn.execute(statement).rowcount
        backend.conn.commit()


@pytest.mark.parametrize(
    "damage", ["UPDATE checkpoints SET checkpoint = x'c1'", "DELETE FROM checkpoints"]
)
def test_a_lost_checkpoint_costs_nothing(assistant, anna, model, home, damage):
    first, second = anna.ask("I keep bees.").thread, anna.ask("I keep goats.").thread
    execute(assistant._checkpoints.saver, damage)
    assert anna.ask("What do I keep?", first).text == "OK." and "bees" in model.requests[-1].text
    assert texts(anna, second) == ["I keep goats.", "OK."]
    assert anna.erase_everything().chats_deleted == 2 and on_disk(home, "bees", "goats") == []
    with Assistant.open(model=model) as again:
        assert again.user("bob").ask("Hi").text == "OK."


def test_a_checkpoint_that_an_erasure_could_not_reach_is_not_read(model):
    with Assistant.open(model=model, checkpointer="memory") as one, Assistant.open() as other:
        thread = one.user("anna").ask("I own a theremin.").thread
        anna = other.user("anna")
        anna.forget([anna.memories.save("Owns a theremin").id])
        one.user("anna").ask("Hi", thread)
    assert "theremin" not in model.requests[-1].text


@pytest.mark.parametrize("kind", ["threads", "messages"])
def test_a_damaged_record_troubles_one_chat_which_can_be_deleted(
    assistant, anna, model, home, kind
):
    bad, good = anna.ask("I keep bees.").thread, anna.ask("I keep goats.").thread
    where = f"prefix LIKE '%{kind}' AND key LIKE '{bad}%'"
    execute(assistant._store.inner, f"""UPDATE store SET value = '{{"v": 2}}' WHERE {where}""")
    with Assistant.open(model=model) as again:
        anna = again.user("anna")
        assert anna.ask("Hi", good).text == "OK." and anna.threads.search("goats")[0].thread == good
        anna.threads.delete(bad)
        assert [thread.id for thread in anna.threads.all()] == [good]
    assert on_disk(home, "bees") == []


@pytest.mark.parametrize("fault", ["its record is damaged", "it fails again"])
def test_an_erasure_that_cannot_finish_stops_only_its_owner(
    assistant, anna, model, home, monkeypatch, fault
):
    def fail(*_):
        raise StorageError("The disk is full.")

    tea = anna.memories.save("Likes tea")
    with monkeypatch.context() as broken:
        broken.setattr(Memories, "delete", fail)
        with pytest.raises(StorageError):
            anna.forget([tea.id])
        if fault == "its record is damaged":
            execute(assistant._store.inner, "UPDATE store SET value='{}' WHERE prefix LIKE '%:%'")
        with Assistant.open(model=model) as again:
            assert again.user("bob").ask("Hi").text == "OK."
            with pytest.raises(StorageError):
                again.user("anna").ask("What do I like?")
    anna.forget([tea.id])
    assert anna.ask("Hi").used == [] and on_disk(home, "likes tea") == []


def test_a_turn_and_an_import_wait_for_an_erasure(anna, model, monkeypatch):
    gate, save = Gate(None), pending.save
    monkeypatch.setattr(pending, "save", lambda *given: gate(None) or save(*given))
    memory = anna.memories.save("Lives in Kazan")
    with ThreadPoolExecutor() as pool:
        erasure = pool.submit(anna.forget, [memory.id])
        gate.reached.wait()
        turn = pool.submit(anna.ask, "Where do I live?")
        upload = pool.submit(anna.import_file, io.BytesIO(b'["Likes tea"]'))
        assert not wait([turn, upload], timeout=1).done
        gate.opened.set()
    assert erasure.result().memories == (memory.id,) and turn.result().text == "OK."
    assert "Kazan" not in model.requests[0].text and facts(upload.result().added) == ["Likes tea"]


class Stalling(Embeddings):
    """Holds Anna's secret until the gate opens."""

    def __init__(self):
        self.gate, self._real = Gate(None), DeterministicFakeEmbedding(size=8)

    def embed_query(self, text):
        if "secret" in text:
            self.gate(None)
        return self._real.embed_query(text)

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


@pytest.mark.parametrize("backend", ["sqlite", "memory", "postgres"])
@pytest.mark.parametrize("action", ["save", "recall"])
def test_bob_does_not_wait_for_annas_embedding(request, model, backend, action):
    store = request.getfixturevalue(backend).new_database() if backend == "postgres" else backend
    slow = Stalling()
    with (
        Assistant.open(model=model, store=store, embeddings=slow) as assistant,
        ThreadPoolExecutor() as pool,
    ):
        anna, bob = assistant.user("anna"), assistant.user("bob")
        anna.memories.save("Likes tea")
        annas = pool.submit(getattr(anna.memories, action), "Has a secret garden")
        slow.gate.reached.wait()
        model.script = [call("save_memory", fact="Has a cat")]
        assert facts(bob.ask("I have a cat.").saved) == ["Has a cat"] and bob.threads.all()
        assert not annas.done()
        slow.gate.opened.set()
        assert annas.result()


def test_two_programs_with_different_embedders_are_told_so():
    with (
        Assistant.open(embeddings=DeterministicFakeEmbedding(size=8)) as app,
        Assistant.open(embeddings=DeterministicFakeEmbedding(size=16)) as server,
    ):
        app.user("anna").memories.save("Likes tea")
        with pytest.raises(SettingsError, match=r":8:.*:16:.*REMEMBRANCER_EMBEDDINGS"):
            server.user("anna").memories.recall("tea")
        assert facts(app.user("anna").memories.recall("tea")) == ["Likes tea"]


def test_a_bug_in_a_turn_is_logged_without_the_users_words(anna, model, monkeypatch, caplog):
    def buggy(self, fact, *_):
        raise KeyError(fact)

    caplog.set_level(logging.DEBUG, "memory_tools")
    monkeypatch.setattr(Memories, "saving", buggy)
    model.script = [call("save_memory", fact="Keeps bees")]
    with pytest.raises(RemembrancerError, match="The turn failed"):
        anna.ask("I keep bees.")
    assert "KeyError" in caplog.text and "in buggy" in caplog.text and "bees" not in caplog.text
