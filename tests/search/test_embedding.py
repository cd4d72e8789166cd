"""Embedding: in the background, after a change of embedder, and without holding others up."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings

from archives import many_chats
from helpers import Gate, facts, run
from memory_tools import Assistant, ModelError, SettingsError, reporting_to
from memory_tools.testing import call
from servers import on_servers


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_keywords_work_at_once_and_embedding_resumes():
    gate = Gate(None)

    class Held(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if len(texts) > 20:
                gate(texts)
            return super().embed_documents(texts)

    with Assistant.open(embeddings=Held(size=8)) as assistant:
        anna = assistant.user("anna")
        anna.import_file(many_chats())
        assert gate.reached.wait(30) and anna.threads.backlog().waiting == 300
        assert anna.threads.search("kw17x3")[0].text == "Note 17 3 kw17x3"
        assert anna.forget(anna.plan_forget(about="kw29x8")).mentions == 1
        gate.opened.set()
    with Assistant.open(embeddings=Held(size=8)) as assistant:
        anna = assistant.user("anna")
        wait_for(lambda: not anna.threads.backlog().waiting)
        assert anna.reindex() == 0 and "kw29x8" not in anna.export()


def test_a_failure_in_the_background_is_reported():
    class Down(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if texts:
                raise ConnectionError("refused")
            return []

    with Assistant.open(embeddings=Down(size=8)) as assistant:
        (anna := assistant.user("anna")).import_file(many_chats())
        wait_for(lambda: anna.threads.backlog().failure)
        assert "embedder" in anna.threads.backlog().failure


def test_cyrillic_reaches_the_embedder_and_the_model_unescaped(openai, model):
    with Assistant.open(model=model, embeddings="openai:text-embedding-3-small") as assistant:
        assistant.user("anna").memories.save("Живёт в Казани")
        assistant.user("anna").ask("Привет")
    assert openai.requests[0]["input"] == ["Живёт в Казани"]
    assert "Живёт в Казани" in model.requests[0].text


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


@pytest.mark.parametrize("backend", ["sqlite", "memory", *on_servers("postgres")])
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
