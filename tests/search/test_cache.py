"""The search cache is bounded, reads little, and never hides a change."""

import os
from datetime import date

import numpy as np
from cachetools import LRUCache
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import facts, remember, run_process, said
from memory_tools import Assistant
from memory_tools.search import cache
from memory_tools.search.columns import Position
from memory_tools.search.fusion import CHATS, fuse
from memory_tools.search.keywords import Keywords
from memory_tools.search.snapshot import Row, Snapshot
from samples import FILLER, TEXTS


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 8), st.none() | TEXTS, st.booleans())), TEXTS)
def test_a_snapshot_that_was_changed_ranks_as_a_fresh_one(changes, query):
    def row(number, text):
        return text and Row(text, text, Position(date(2025, 1, 1), f"c{number % 2}", number), None)

    def scores(snapshot):
        columns = snapshot.columns
        fused = fuse(
            np.full(len(columns.keys), np.nan), Keywords(columns, query), [], columns, CHATS
        )
        return [score for _, score in sorted(zip(columns.keys, fused, strict=True))]

    snapshot = Snapshot({"9": row(9, "Kazan")})
    for number, text, searched in changes:
        snapshot = snapshot.updated({str(number): row(number, text)}, set())
        if searched:
            scores(snapshot)
    assert np.allclose(scores(snapshot), scores(Snapshot(snapshot.rows)), atol=1e-4)


def test_a_search_after_a_write_reads_only_what_changed(model, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_ROWS", 500)  # fewer than this user's facts and messages
    monkeypatch.setattr(cache, "snapshots", LRUCache(500, cache.snapshots.getsizeof))
    with Assistant.open(model=model, embeddings="none") as assistant:
        remember(anna := assistant.user("anna"), (f"Fact {n}" for n in range(300)))
        said(anna, *(f"Line {n}" for n in range(600)))
        anna.memories.recall("fact"), anna.threads.search("line")
        made, make = [], cache.Cache.rows
        monkeypatch.setattr(
            cache.Cache, "rows", lambda c, items: made.extend(items) or make(c, items)
        )
        anna.memories.save("Keeps bees")
        said(anna, "Sorrel soup")
        assert anna.memories.recall("bees")[0].fact == "Keeps bees"
        assert anna.threads.search("sorrel")[0].text == "Sorrel soup" and len(made) < 20


def test_the_cache_sees_another_process_at_once():
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    with Assistant.open() as assistant:
        memories = assistant.user("anna").memories
        remember(assistant.user("anna"), FILLER)
        assert memories.recall("theremin")[0].fact in FILLER
        run_process("memories", "add", "Plays the theremin")
        assert memories.recall("theremin")[0].fact == "Plays the theremin"
        run_process("memories", "forget", "Plays the theremin", "--yes")
        assert set(facts(memories.recall("theremin", limit=999))) == set(FILLER)


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(cache, "snapshots", LRUCache(1200, cache.snapshots.getsizeof))
    assistant = Assistant.open(store="memory", embeddings="none")
    for number in range(4):
        remember(user := assistant.user(f"u{number}"), FILLER)
        user.memories.recall("kites")
    cached = [("users", f"u{n}", "memories") in cache.snapshots for n in range(4)]
    assert cached == [False, False, True, True]
