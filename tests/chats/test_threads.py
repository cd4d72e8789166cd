"""Chats survive stops, faults, a second tab and great length."""

import os
import random
import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from helpers import Gate, facts, run, texts
from memory_tools import Assistant, BusyError, MemorySaved, ModelError, prompts
from memory_tools.base import clock
from memory_tools.chats.window import recent
from memory_tools.testing import call


def paired(request):
    calls = [c["id"] for message in request.messages for c in getattr(message, "tool_calls", [])]
    return calls == [message.tool_call_id for message in request.messages if message.type == "tool"]


def test_leaving_the_stream_after_a_tool_call(anna, model):
    model.script = [call("save_memory", fact="Likes tea"), "word " * 2000]
    for event in (stream := anna.stream("I like tea.")):
        if isinstance(event, MemorySaved):
            break
    stream.close()
    model.script = [call("save_memory", fact="Likes tea")]
    assert anna.ask("hi", anna.threads.all()[0].id).text == "OK."
    assert paired(model.requests[-1]) and facts(anna.memories.all()) == ["Likes tea"]


def test_a_tool_that_raises(model):
    class Fussy(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if "Likes tea" in texts:
                raise RuntimeError("no tea")
            return super().embed_documents(texts)

    model.script = [[call("save_memory", fact="Has a cat"), call("save_memory", fact="Likes tea")]]
    with Assistant.open(model=model, embeddings=Fussy(size=8)) as assistant:
        anna = assistant.user("anna")
        with pytest.raises(ModelError, match="no tea") as failure:
            anna.ask("Two facts.")
        assert anna.ask("hi", failure.value.thread).text == "OK."
        assert paired(model.requests[-1]) and "interrupted" in model.requests[-1].text
        assert "Likes tea" not in facts(anna.memories.all())


def test_a_second_turn_on_a_busy_thread_is_refused_from_anywhere(anna, bob, model):
    model.script = [gate := Gate("First.")]
    turn = anna.start("One")
    gate.reached.wait()
    with pytest.raises(BusyError, match="busy"):
        anna.ask("Two", turn.thread)
    code = "import sys, memory_tools as m; m.Assistant.open().user('anna').ask('Two', sys.argv[1])"
    other = subprocess.run(
        [sys.executable, "-c", code, turn.thread], capture_output=True, text=True
    )
    assert "BusyError" in other.stderr
    assert bob.ask("Meanwhile").text == anna.ask("Elsewhere").text == "OK."
    gate.opened.set()
    turn.wait()
    assert texts(anna, turn.thread) == ["One", "First."]


@pytest.mark.parametrize("size", range(400, 2500, 500))
def test_a_long_chat_is_trimmed_between_turns_and_stays_readable(model, size):
    os.environ["REMEMBRANCER_CONTEXT_TOKENS"] = "4000"
    with Assistant.open(model=model, store="memory", embeddings="none") as assistant:
        anna, thread = assistant.user("anna"), None
        for number in range(14):
            model.script = [[call("recall_memories"), call("recall_memories", query="x")]]
            thread = anna.ask(f"Turn {number} " + "x" * size, thread).thread
        assert all(map(paired, model.requests))
        assert max(prompts.tokens(request.text) for request in model.requests) <= 4000
        assert "Turn 13" in model.requests[-2].text and "Turn 0" not in model.requests[-2].text
        assert len(texts(anna, thread)) == 28


def test_storage_grows_with_the_text_not_its_square(model, home):
    letters, sizes, thread = random.Random(0), [], None
    for _ in range(3):
        with Assistant.open(model=model, embeddings="none") as assistant:
            for _ in range(20):
                thread = (
                    assistant.user("anna")
                    .ask("".join(letters.choices("abc ", k=2000)), thread)
                    .thread
                )
        sizes.append(sum(path.stat().st_size for path in home.glob("*.sqlite")))
    assert sizes[2] - sizes[1] < 1.5 * (sizes[1] - sizes[0]) and sizes[2] < 10 * 60 * 2000


def test_idle_threads_go_and_memories_stay(anna):
    anna.memories.save("Likes tea")
    for days in (100, 40, 1):
        anna.threads.add([("user", f"{days} days")], at=clock.now() - timedelta(days=days))
    assert run("threads", "prune", "--older-than", "90d").returncode == 1
    assert run("threads", "prune", "--older-than", "90d", "--yes").stdout == "Deleted 1 chat.\n"
    os.environ["REMEMBRANCER_THREAD_TTL"] = "30 days"
    with Assistant.open() as again:
        assert [thread.title for thread in again.user("anna").threads.all()] == ["1 days"]
    assert facts(anna.memories.all()) == ["Likes tea"]


def test_a_turn_reads_and_writes_no_more_in_a_long_chat(model):
    class Metered(InMemoryStore):
        moved = 0

        def batch(self, ops):
            results = super().batch(ops := list(ops))
            self.moved += len(repr([ops, results]))
            return results

    def cost(turns):
        store, saver = Metered(), InMemorySaver()
        options = {"store": store, "checkpointer": saver, "embeddings": "none"}
        with Assistant.open(model=model, **options) as assistant:
            anna = assistant.user("anna")
            thread = anna.threads.add([("user", "Hello"), ("assistant", "Hi")] * turns).id
            for _ in range(20):
                before = store.moved
                anna.start("hello", thread).join()
        return store.moved - before, len(repr(list(saver.list(None))))

    for short, long in zip(cost(100), cost(1_000), strict=True):
        assert long < 1.1 * short


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 900), min_size=1, max_size=40), st.integers(50, 1_000))
def test_the_recent_turns_fit_and_do_not_depend_on_what_was_dropped(sizes, tokens):
    whole, kept = [], []
    for size in sizes:
        asked, answer = HumanMessage("x" * size), AIMessage("y" * (size // 2))
        sent = recent([*whole, asked], tokens)
        assert sent == recent([*kept, asked], tokens) and sent[0].type == "human"
        assert sent == [asked] or sum(prompts.tokens(m.text) for m in sent) <= tokens
        assert recent([*whole, asked, answer], tokens) == [*sent, answer]
        whole, kept = [*whole, asked, answer], [*sent, answer]
