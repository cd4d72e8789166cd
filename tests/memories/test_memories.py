"""Saving and listing through the public API, on SQLite with the real embedder."""

from datetime import UTC, datetime

import pytest

from helpers import facts
from memory_tools import Assistant, InputError


def test_meaning_is_found_in_russian(anna):
    for fact in ["Живёт в Казани", "Аллергия на орехи", "Предпочитает короткие ответы"]:
        anna.memories.save(fact)
    assert anna.memories.recall("Что пользователю нельзя есть?")[0].fact == "Аллергия на орехи"


def test_memories_survive_a_restart_with_their_dates(anna):
    memory = anna.memories.save("Went to Paris", at=datetime(2023, 5, 24, tzinfo=UTC))
    with Assistant.open() as again:
        assert again.user("anna").memories.all() == [memory]
    assert memory.created_at == datetime(2023, 5, 24, tzinfo=UTC)


def test_only_equal_text_is_a_repeat(anna):
    first = anna.memories.save("Prefers tea to coffee")
    assert anna.memories.save("  prefers TEA  to coffee. ") == first
    assert anna.memories.save("Prefers coffee to tea").id != first.id


def test_all_and_recall_go_past_the_stores_default_of_ten(anna):
    saved = {anna.memories.save(f"Owns book number {n}").id for n in range(30)}
    assert {memory.id for memory in anna.memories.all()} == saved
    assert len(anna.memories.recall("unrelated", limit=25)) == 25


@pytest.mark.parametrize("fact", ["", " \n", "x" * 2001, 42, "bad \udcff bytes"])
def test_a_bad_fact_is_refused(anna, fact):
    with pytest.raises(InputError, match="fact"):
        anna.memories.save(fact)
    assert anna.memories.all() == []


@pytest.mark.parametrize("query", ["?", "the", "🙂", "x" * 50_000])
def test_a_query_with_no_useful_words_still_ranks(anna, query):
    anna.memories.save("🙂")
    assert facts(anna.memories.recall(query)) == ["🙂"]
