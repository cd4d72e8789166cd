"""What each released format stored must open, whole, for ever. Never regenerate tests/data/v*."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore

from helpers import ROOT, facts, on_disk, texts
from memory_tools import Assistant, Choices, Context, MemoryMiddleware
from memory_tools.testing import call

DATA = ROOT / "tests" / "data"
FULL = DATA / "v2-full"
ANNA = "anna@example.com"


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


def connect(path):
    return closing(sqlite3.connect(path, check_same_thread=False, isolation_level=None))


def records(home, *namespace):
    """What the store has there, as any other program would read it."""
    with connect(home / "memories.sqlite") as database:
        return {item.key: item.value for item in SqliteStore(database).search(namespace, limit=99)}


@pytest.fixture
def full(home, model):
    """The assistant, on the folder that holds every kind of record."""
    shutil.copytree(FULL / "home", home)
    with Assistant.open(model=model, embeddings="none") as assistant:
        yield assistant


def chats_of(user):
    return {thread.title: thread.id for thread in user.threads.all()}


def test_the_full_folder_exports_the_same_and_that_restores_whole(full):
    then = json.loads((FULL / "export.json").read_bytes())
    assert json.loads(full.user(ANNA).export()) == then
    full.user("dora").import_file(FULL / "export.json")
    restored = json.loads(full.user("dora").export())
    for document in (then, restored):  # those of the same second come in any order
        document["memories"].sort(key=lambda memory: memory["id"])
    assert restored == then


def test_its_vectors_are_still_good(home):
    shutil.copytree(FULL / "home", home)
    with Assistant.open() as assistant:
        anna = assistant.user(ANNA)
        # The memories get their sketches. Of the messages, only the killed turn's has no vector.
        assert anna.reindex() == len(anna.memories.all(include_expired=True)) + 1
        assert facts(anna.memories.recall("my city", limit=1)) == ["Живёт в Перми"]
        assert anna.threads.search("cooking", limit=1)[0].text == "A soup recipe?"


def test_its_users_preferences_and_sign_in_hold(full):
    assert full.users() == [ANNA, "bob", "carl"]
    assert full.user(ANNA).preferences.get() == Choices(instructions="Use metric units.")
    assert full.user("carl").preferences.get() == Choices(saving=False, past_chats=False)
    assert full.access.is_guarded()
    assert full.access.has_ended("a-session") and not full.access.has_ended("another")


def test_its_owed_cleaning_is_done(home):
    shutil.copytree(FULL / "home", home)
    assert records(home, "remembrancer:cleaning")
    with Assistant.open(embeddings="none"):
        assert not records(home, "remembrancer:cleaning")


def test_its_memories_can_be_changed(full):
    memories = full.user(ANNA).memories
    assert memories.find("Is on call").expired
    greek = memories.find("Is learning Greek")
    assert (greek.expires, greek.source.kind) == (datetime(2999, 1, 1, 8, tzinfo=UTC), "mcp")
    assert memories.save("is learning greek.") == greek
    city = memories.find("Живёт в Перми")
    city = memories.undo(city.id, city.source.message)
    assert (city.fact, city.expires) == ("Lives in Tartu", date(2999, 1, 1))
    assert memories.restore(memories.find("Keeps bees").id).fact == "Keeps bes"


def test_another_programs_records_in_it_stay_theirs(full, home):
    anna = full.user(ANNA)
    assert anna.memories.get("crm-1").pinned and not anna.memories.get("crm-2").pinned
    anna.memories.save("Prefers aisle seats", replaces="crm-1")
    seats = records(home, "users", "anna%40example%2Ecom", "memories")["crm-1"]
    assert seats.keys() == {"fact", "origin", "remembrancer"} and seats["origin"] == "crm"
    assert anna.erase_everything().kept == ("crm-settings",)
    assert on_disk(home, "seats", "borscht", "metric", "theme") == ["theme"]


def test_its_replies_keep_their_receipts(full):
    anna = full.user(ANNA)
    chats = chats_of(anna)
    last = {title: anna.threads.messages(id)[-1] for title, id in chats.items()}
    assert last["Moving"].saved == (anna.memories.find("Живёт в Перми").id,)
    assert chats["Soup"] in last["Tools"].chats and last["Tools"].used
    assert last["Stopped"].stopped and last["Secret"].refused and last["Off the record"].off_record
    assert not last["Declined"].forgot.erased_anything
    forgot = last["Forgotten"].forgot
    assert (forgot.wordings, forgot.mentions, forgot.host_threads) == (1, 2, ("host-1",))


@pytest.mark.parametrize(
    ("title", "word"), [("By id", "bees"), ("By text", "on call"), ("By description", "Narva")]
)
@pytest.mark.parametrize("approve", [True, False])
def test_its_open_questions_can_be_answered(full, home, title, word, approve):
    anna = full.user(ANNA)
    thread = chats_of(anna)[title]
    assert anna.pending_forget(thread).erases_anything
    reply = anna.confirm(thread, approve)
    assert (reply.text, reply.forgot.erased_anything) == ("OK.", approve)
    assert anna.pending_forget(thread) is None
    assert on_disk(home, word) == ([] if approve else [word])


def test_its_imports_can_be_undone(full, home):
    anna = full.user(ANNA)
    assert [(past.memories, len(past.chats)) for past in anna.imports()] == [(2, 2), (1, 0), (1, 1)]
    undone = anna.undo_import()
    assert (undone.memories, undone.chats, undone.kept) == (2, 2, 0)
    assert not anna.memories.find("Drives a Skoda").pinned
    assert texts(anna, chats_of(anna)["Soup"]) == ["A soup recipe?", "Try **borscht**."]
    assert anna.preferences.get() == Choices()
    assert on_disk(home, "volvo", "stamps", "squeaks", "gazpacho", "metric") == []
    assert (anna.undo_import().memories, anna.undo_import().memories) == (1, 1)
    assert not anna.imports() and "Soup" not in chats_of(anna)
    assert on_disk(home, "skoda", "recipe") == []


def test_each_of_its_chats_goes_on(full, model):
    anna = full.user(ANNA)
    for title, thread in chats_of(anna).items():
        if title != "Host":
            before = texts(anna, thread)
            assert anna.ask("Still there?", thread).text == "OK."
            after = texts(anna, thread)
            assert after[: len(before)] == before and after[-2:] == ["Still there?", "OK."]
            assert before[0][:20] in model.requests[-1].text
            assert "Use metric units." in model.requests[-1].text


@pytest.mark.parametrize("title", ["Stopped", "Failed", "Are you still on?"])
def test_its_unfinished_turns_can_be_retried(full, title):
    anna = full.user(ANNA)
    thread = chats_of(anna)[title]
    assert anna.retry(thread).text == "OK." and texts(anna, thread)[1:] == ["OK."]


def test_what_it_hid_from_other_chats_stays_hidden(full, model):
    model.script = [call("recall_memories", query="audition router password chain")]
    full.user(ANNA).ask("What did I tell you?")
    read = model.requests[-1].text
    assert "My chain squeaks." in read
    assert "failed the audition" not in read and "Maple7river" not in read


def test_its_hosts_chat_goes_on_without_what_was_forgotten(home, model, tmp_path):
    shutil.copytree(FULL / "home", home)
    (theirs := tmp_path / "host").mkdir()
    shutil.copy(FULL / "host.sqlite", theirs)
    with connect(home / "memories.sqlite") as store, connect(theirs / "host.sqlite") as saver:
        agent = create_agent(
            model,
            middleware=[MemoryMiddleware()],
            store=SqliteStore(store),
            checkpointer=SqliteSaver(saver),
            context_schema=Context,
        )
        config = {"configurable": {"thread_id": "host-1"}}
        agent.invoke({"messages": [("user", "And a hotel.")]}, config, context=Context(ANNA))
        assert "[forgotten] Book me a train." in model.requests[0].text
        assert "theremin" not in model.requests[0].text and on_disk(theirs, "theremin")
        assert MemoryMiddleware.clear_checkpoints(agent, Context(ANNA)) == ["host-1"]
        assert on_disk(theirs, "theremin", "hotel") == ["hotel"]


def test_erasures_that_format_2_began_are_finished(home):
    shutil.copytree(FULL / "erasing", home)
    words = ["kazan", "ferrets", "limericks", "marmalade"]
    assert on_disk(home, *words) == words
    with Assistant.open(embeddings="none") as assistant:
        assert on_disk(home, *words) == [] and assistant.users() == ["anna"]
        anna = assistant.user("anna")
        asking, other = anna.threads.all()
        assert texts(anna, other.id) == ["Hello.", "[forgotten] Bye."]
        assert anna.pending_forget(asking.id) is None
        assert anna.threads.messages(asking.id)[-1].forgot.wordings == 1
        assert sorted(facts(anna.memories.all())) == ["Likes tea", "Lives in Oslo"]
        assert not anna.memories.find("Lives in Oslo").history
