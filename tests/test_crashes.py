"""The process is killed after each write of an erasure, a turn and an upgrade."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import ROOT, facts, on_disk, texts
from memory_tools import Assistant
from memory_tools.testing import ScriptedModel, call

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


def opened(home, *script):
    model = ScriptedModel(script=list(script))
    return Assistant.open(home=home, model=model, embeddings=DeterministicFakeEmbedding(size=8))


@pytest.fixture
def chats(home):
    """A chat that taught a fact and is asking to forget it, and one that mentions it."""
    script = [
        call("save_memory", fact="Lives in Kazan"),
        "Noted.",
        call("forget_memory", fact="Lives in Kazan"),
    ]
    with opened(home, *script) as assistant:
        anna = assistant.user("anna")
        anna.memories.save("Likes tea")
        assistant.user("bob").memories.save("Has a cat")
        first = anna.ask("I live in Kazan. I like trains.").thread
        second = anna.threads.add([("user", "Hello."), ("assistant", "How is Kazan? Bye.")]).id
        anna.ask("Forget my city.", first)
    return first, second


def crashes(job, home, thread):
    subprocess.run(
        [sys.executable, Path(__file__).with_name("crasher.py"), job, home, thread], check=True
    )
    folders = sorted(home.parent.glob("home-*"), key=lambda path: int(path.name[5:]))
    assert len(folders) > 10
    return folders


def test_an_erasure_is_finished_by_the_next_start(home, chats):
    first, second = chats
    records = []
    for folder in crashes("forget", home, first):
        with closing(
            sqlite3.connect(f"file:{folder}/memories.sqlite?mode=ro", uri=True)
        ) as database:
            records += database.execute(
                "SELECT value FROM store WHERE prefix LIKE '%erasures'"
            ).fetchall()
        with opened(folder) as assistant:
            anna = assistant.user("anna")
            assert on_disk(folder, "kazan", "my city") == [], folder
            assert facts(anna.memories.all()) == ["Likes tea"]
            assert texts(anna, first)[:3] == ["[forgotten] I like trains.", "Noted.", "[forgotten]"]
            assert texts(anna, second) == ["Hello.", "[forgotten] Bye."]
            assert anna.pending_forget(first) is None and anna.ask("hi", first).text == "OK."
    assert records and "kazan" not in str(records).lower()


def test_erasing_everything_is_finished_by_the_next_start(home, chats):
    for folder in crashes("everything", home, chats[0]):
        with opened(folder) as assistant:
            assert on_disk(folder, "kazan", "trains", "likes tea", "hello") == [], folder
            assert assistant.users() == ["bob"]


def test_a_turn_loses_nothing_and_saves_nothing_twice(home, chats):
    thread, before = chats[1], ["Hello.", "How is Kazan? Bye."]
    kept = []
    for folder in crashes("turn", home, thread):
        with opened(folder, call("save_memory", fact="Plays the theremin")) as assistant:
            anna = assistant.user("anna")
            assert texts(anna, thread)[:2] == before
            kept.append(texts(anna, thread)[2:3] == ["I play the theremin."])
            assert kept[-1] or len(anna.memories.all()) == 2  # nothing happens before it is kept
            assert anna.ask("hi", thread).text == "OK."
            assert facts(anna.memories.all()).count("Plays the theremin") == 1
            anna.forget([anna.memories.find("Plays the theremin").id])
            assert on_disk(folder, "theremin") == [], folder
    # The first write stores the message, before any model is called.
    assert kept == [False] + [True] * (len(kept) - 1)


def test_what_a_crashed_turn_left_is_erased_without_another_turn(home, chats):
    for folder in crashes("turn", home, chats[1]):
        with opened(folder) as assistant:
            anna = assistant.user("anna")
            anna.forget(
                [
                    anna.memories.save("Plays the theremin").id,
                    anna.memories.find("Likes tea").id,
                ]
            )
            assert on_disk(folder, "theremin", "likes tea") == [], folder


def test_an_upgrade_loses_nothing_and_leaves_no_old_copy(home):
    v1 = ROOT / "tests" / "data" / "v1"
    shutil.copytree(v1 / "home", home)
    for folder in crashes("upgrade", home, ""):
        with opened(folder) as assistant:
            anna = assistant.user("anna@example.com")
            assert json.loads(anna.export()) == json.loads((v1 / "export.json").read_bytes())
            with closing(sqlite3.connect(folder / "chats.sqlite")) as database:
                assert database.execute("SELECT * FROM checkpoints").fetchall() == []
            anna.confirm(anna.threads.all()[0].id, True)
            assert on_disk(folder, "bees") == [], folder
