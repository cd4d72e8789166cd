"""Saving and listing through the public API, on SQLite with the real embedder."""

from datetime import UTC, datetime

import pytest

from memory_tools import Assistant, InputError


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
