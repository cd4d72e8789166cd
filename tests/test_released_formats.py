"""What each released format stored must open, whole, for ever. Never regenerate tests/data/v*."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from helpers import ROOT, facts, on_disk, texts
from memory_tools import Assistant

DATA = ROOT / "tests" / "data"


@pytest.fixture(params=["v1", "v2"])
def released(request):
    return DATA / request.param


@pytest.fixture(params=["data folder", "export"])
def anna(request, released, home, model):
    if request.param == "data folder":
        shutil.copytree(released / "home", home)
    with Assistant.open(model=model) as assistant:
        anna = assistant.user("anna@example.com")
        if request.param == "export":
            anna.import_file(released / "export.json")
        yield anna


def test_it_opens_whole(anna, released):
    then, now = json.loads((released / "export.json").read_bytes()), json.loads(anna.export())
    assert (now["memories"], now["chats"]) == (then["memories"], then["chats"])
    (city,) = anna.memories.recall("my city", limit=1)
    assert (city.fact, city.pinned) == ("Живёт в Перми", True)
    assert facts(city.history) == ["Lives in Tartu"]
    assert len(anna.memories.all()) == 3 and len(anna.memories.all(include_expired=True)) == 4
    assert anna.threads.search("cooking", limit=1)[0].text == "A soup recipe?"


def test_it_can_be_carried_on(anna, home):
    waiting, hives, _ = anna.threads.all()
    (bees,) = anna.pending_forget(waiting.id).memories
    assert anna.memories.save("keeps bees.") == bees and bees.source.thread == hives.id
    anna.ask("Still there?", hives.id)
    assert texts(anna, hives.id)[::6] == ["I keep bees.", "Still there?"]
    assert anna.confirm(waiting.id, True).forgot.memories == (bees.id,)
    assert not on_disk(home, "bees")


def test_an_erasure_that_format_1_began_is_finished(home):
    """That folder's process was killed just after it had written down what to erase."""
    shutil.copytree(DATA / "v1" / "erasing", home)
    assert on_disk(home, "kazan")
    with Assistant.open(embeddings="none") as assistant:
        assert on_disk(home, "kazan", "my city") == []
        anna = assistant.user("anna")
        asking, other = anna.threads.all()
        assert texts(anna, other.id) == ["Hello.", "[forgotten] Bye."]
        assert anna.pending_forget(asking.id) is None
        assert facts(anna.memories.all()) == ["Likes tea"]


def test_a_format_1_chat_outlives_its_damaged_checkpoint(home, model):
    shutil.copytree(DATA / "v1" / "home", home)
    with closing(sqlite3.connect(home / "chats.sqlite")) as database, database:
        database.execute("UPDATE checkpoints SET checkpoint = x'c1'")
    with Assistant.open(model=model) as assistant:
        anna = assistant.user("anna@example.com")
        soup = anna.threads.all()[-1].id
        assert texts(anna, soup) == ["A soup recipe?", "Try **borscht**."]
        assert anna.ask("Another?", soup).text == "OK." and "borscht" in model.requests[0].text
        assert anna.erase_everything().chats_deleted == 3 and on_disk(home, "soup", "bees") == []


def test_format_1_waits_for_the_checkpointer_that_has_its_chats(home):
    shutil.copytree(DATA / "v1" / "home", home)
    with Assistant.open(checkpointer="memory") as mistaken:
        assert len(mistaken.user("anna@example.com").threads.all()) == 3
    with Assistant.open() as assistant:
        now = json.loads(assistant.user("anna@example.com").export())
    assert now["chats"] == json.loads((DATA / "v1" / "export.json").read_bytes())["chats"]
