"""Each stored field is declared: as one that holds a user's text, or as one that cannot."""

import io
from dataclasses import fields

import pytest

from documents import word
from helpers import Recorder, live_a_little
from memory_tools import Assistant
from memory_tools.chats.record import ThreadRecord
from memory_tools.forgetting.places import NAMES, NO_TEXT


@pytest.fixture
def anna(model):
    with Assistant.open(model=model, embeddings=Recorder()) as assistant:
        anna = assistant.add_user("anna")
        live_a_little(anna, model)
        anna.preferences.update(instructions="Be brief.")
        anna.start("Mine.", files=[word()]).join()
        anna.import_file(io.BytesIO(b"- Rows"))
        (turn := anna.start("My password is hunter2x9.")).join()
        anna.start_again(turn.thread).join()
        anna.memories.move(anna.memories.end(anna.memories.save("Skis").id).id, "other")
        anna.review_memories()
        assistant.local_groups("anna").join("home")
        novel = assistant.user("anna", groups=["home"]).project("Novel")
        novel.share(novel.memories.save("The villain is Vex", metadata={"page": 3}).id, "home")
        yield anna


def declared(user, kind):
    text = [place.text.get(kind, "") for place in user.eraser.everywhere.spaces()[-1].all]
    return set(" ".join([*text, (NO_TEXT | NAMES)[kind]]).split())


def undeclared(value, known, path=""):
    if path in known or value is None:
        return []
    if isinstance(value, list):
        return [found for part in value for found in undeclared(part, known, path)]
    if not isinstance(value, dict):
        return [path]
    paths = {f"{path}.{name}".lstrip("."): part for name, part in value.items()}
    return [found for name, part in paths.items() for found in undeclared(part, known, name)]


def test_each_stored_field_is_on_one_of_the_two_lists(anna):
    anna.threads.of_hosts.note("unrecorded")
    items = anna.store.search(("users", "anna"), limit=1000)
    assert {item.namespace[-1] for item in items} == {*NO_TEXT, *NAMES}
    for item in items:
        assert undeclared(item.value, declared(anna, item.namespace[-1])) == [], item.namespace
    assert undeclared({"title": "", "summary": ""}, declared(anna, "threads")) == ["summary"]


def test_so_is_each_field_that_a_chat_has_only_now_and_then(anna):
    names = {field.name for field in fields(ThreadRecord)} - {"id", "redacted"}
    assert names <= declared(anna, "threads")


def test_erasing_everything_leaves_no_record_of_any_kind(anna):
    anna.store.put(("users", "anna", "messages"), "lost:0", {"text": "An orphan"}, index=False)
    anna.erase_everything()
    assert anna.store.search((), limit=1000) == []
