"""What keeps years of history quick gives the same answers as the slow way."""

from datetime import date

import numpy as np
from cachetools import LRUCache
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import remember, said
from memory_tools import Assistant
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.sentences import terms
from memory_tools.forgetting.sieve import Sieve
from memory_tools.search import cache
from memory_tools.search.columns import Position
from memory_tools.search.fusion import CHATS, fuse
from memory_tools.search.keywords import Keywords
from memory_tools.search.snapshot import Row, Snapshot

VOCABULARY = (
    "Kazan kazan's KAZAN Казани казанский кошек кошка Ёлка елки jhabite habite été ete Éléa elea "
    "85,000 85k 85 000 thousand 85000 2025-03-01 20250301 上海 海 Will will dying die allergic "
    "allergy ﬁsh fish Straße strasse الكتاب كتاب ² 🐝 . ( covid19 covid ０ ８５０００"
)
TEXTS = st.lists(st.sampled_from(VOCABULARY.split()), min_size=1, max_size=4).map(" ".join)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(TEXTS, st.lists(TEXTS, max_size=12))
def test_the_sieve_misses_no_text_that_has_a_word_of_the_fact(fact, texts):
    matcher = Matcher(fact)
    touching = {at for at, text in enumerate(texts) if matcher.hits(terms(text))}
    assert touching <= set(Sieve(texts).touching(matcher))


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


def test_a_word_deep_in_a_long_message_is_found(anna):
    for n in range(20):
        said(anna, f"Tell me about kitchen herbs, part {n}", "Basil and dill go well in a soup.")
    long = "The train timetable changes in spring. " * 40 + "Lovage is the herb in that soup."
    said(anna, "What about the trains?", long)
    assert long in [message.text for message in anna.threads.search("lovage soup", 2)]
