"""A damaged record or a lost checkpoint troubles one chat at most."""

import pytest

from helpers import execute, on_disk, texts
from memory_tools import Assistant


@pytest.mark.parametrize(
    "damage", ["UPDATE checkpoints SET checkpoint = x'c1'", "DELETE FROM checkpoints"]
)
def test_a_lost_checkpoint_costs_nothing(assistant, anna, model, home, damage):
    first, second = anna.ask("I keep bees.").thread, anna.ask("I keep goats.").thread
    execute(assistant._store.checkpoints.saver, damage)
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
