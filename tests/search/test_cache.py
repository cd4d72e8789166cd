"""The search cache is bounded, reads little, and never hides a change."""

import os
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
from cachetools import LRUCache
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import facts, remember, run_process, said
from memory_tools import Assistant
from memory_tools.search import cache
from memory_tools.search.cache import Row, Snapshot
from memory_tools.search.columns import Position
from memory_tools.search.fusion import CHATS, Keywords, Signals
from samples import FILLER, TEXTS


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 8), st.none() | TEXTS, st.booleans())), TEXTS)
def test_a_snapshot_that_was_changed_ranks_as_a_fresh_one(changes, query):
    def row(number, text):
        position = Position(date(2025, 1, 1), f"c{number % 2}", number)
        return text and Row(text * 60 ** (number % 2), position, (), True, text, None)

    def scores(snapshot):
        columns = snapshot.columns
        unknown = np.full(len(columns.lengths), np.nan)
        fused = Signals(columns, unknown, Keywords(columns, query), CHATS).fused([])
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


@pytest.fixture
def snapshots():
    """The cache that the product made, empty."""
    cache.snapshots.clear()
    yield cache.snapshots
    cache.snapshots.clear()


def test_the_cache_is_bounded_at_200_000_rows(snapshots):
    busy = [("users", name, "memories") for name in ("vera", "omar")]
    for namespace in busy:  # stand-ins for years of history, which leave room for 1,200 rows
        snapshots[namespace] = ("", SimpleNamespace(rows=range(99_400)))
    with Assistant.open(store="memory", embeddings="none") as assistant:
        for number in range(4):
            remember(user := assistant.user(f"u{number}"), FILLER)
            user.memories.recall("kites")
            assert all(map(snapshots.get, busy))  # which also makes them the last to go
        cached = [("users", f"u{n}", "memories") in snapshots for n in range(4)]
    assert cached == [False, False, True, True]
