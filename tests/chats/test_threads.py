"""The list of chats, and what a long chat costs."""

import io
import os
import random
from datetime import UTC, datetime, timedelta

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from helpers import facts, run, texts
from memory_tools import Assistant
from memory_tools.base import clock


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


def test_threads_are_titled_ordered_renamed_and_deleted(anna):
    old = anna.threads.add(
        [("user", "Hi"), ("assistant", "Hello")], at=datetime(2020, 1, 1, tzinfo=UTC)
    )
    new = anna.ask("A  long\nquestion " + "word " * 30).thread
    titles = [thread.title for thread in anna.threads.all()]
    assert titles == ["A long question word word word word word word…", "Hi"]
    anna.ask("More", old.id)
    anna.threads.rename(old.id, "Greetings")
    assert anna.threads.all()[0].title == "Greetings"
    assert texts(anna, old.id) == ["Hi", "Hello", "More", "OK."]
    anna.threads.delete(old.id)
    assert [thread.id for thread in anna.threads.all()] == [new]


def test_a_pinned_chat_is_never_pruned_and_is_restored_pinned(anna, bob):
    kept, _ = (anna.threads.add([("user", text)]).id for text in "AB")
    anna.threads.pin(kept)
    assert [thread.title for thread in anna.threads.prune(timedelta())] == ["B"]
    bob.import_file(io.BytesIO(anna.export().encode()))
    assert bob.threads.get(kept).pinned and not bob.threads.pin(kept, False).pinned
