"""What each released format stored must open, whole, for ever. Never regenerate tests/data/v*."""

import json
import shutil

import pytest

from helpers import ROOT, facts, on_disk, texts
from memory_tools import Assistant

V1 = ROOT / "tests" / "data" / "v1"


@pytest.fixture(params=["data folder", "export"])
def anna(request, home, model):
    if request.param == "data folder":
        shutil.copytree(V1 / "home", home)
    with Assistant.open(model=model) as assistant:
        anna = assistant.user("anna@example.com")
        if request.param == "export":
            anna.import_file(V1 / "export.json")
        yield anna


def test_version_1_opens_whole(anna):
    then, now = json.loads((V1 / "export.json").read_bytes()), json.loads(anna.export())
    assert (now["memories"], now["chats"]) == (then["memories"], then["chats"])
    (city,) = anna.memories.recall("my city", limit=1)
    assert (city.fact, city.pinned) == ("Живёт в Перми", True)
    assert facts(city.history) == ["Lives in Tartu"]
    assert len(anna.memories.all()) == 3 and len(anna.memories.all(include_expired=True)) == 4
    assert anna.threads.search("cooking", limit=1)[0].text == "A soup recipe?"


def test_version_1_can_be_carried_on(anna, home):
    waiting, hives, _ = anna.threads.all()
    (bees,) = anna.pending_forget(waiting.id).memories
    assert anna.memories.save("keeps bees.") == bees and bees.source.thread == hives.id
    anna.ask("Still there?", hives.id)
    assert texts(anna, hives.id)[::6] == ["I keep bees.", "Still there?"]
    assert anna.confirm(waiting.id, True).forgot.memories == (bees.id,)
    assert not on_disk(home, "bees")
