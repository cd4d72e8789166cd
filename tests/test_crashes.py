"""The process is killed after each write of an erasure, a turn, an upgrade, an edit and an undo."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import ROOT, facts, on_disk, said, texts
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


@pytest.fixture(scope="module")
def crashes(tmp_path_factory):
    """Gives the data folders that a job leaves when it is killed, and last, when it is not."""
    theirs = ("REMEMBRANCER_", "LANGSMITH_")  # this runs before `home` has cleared them
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("crasher.py")],
        cwd=tmp_path_factory.mktemp("crasher"),
        env={name: value for name, value in os.environ.items() if not name.startswith(theirs)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as crasher:

        def crashes(job, home, thread, at_least=10):
            print(json.dumps([job, str(home), thread]), file=crasher.stdin, flush=True)
            assert crasher.stdout.readline() == "0\n", "The job failed without being killed."
            folders = sorted(home.parent.glob("home-*"), key=lambda path: int(path.name[5:]))
            assert len(folders) > at_least
            return folders

        yield crashes


def test_an_erasure_is_finished_by_the_next_start(home, chats, crashes):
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
            if not records:  # killed before the erasure was written down, so it is asked again
                assert texts(anna, first)[0] == "I live in Kazan. I like trains."
                assert anna.confirm(first, True).forgot.memories
            assert on_disk(folder, "kazan", "my city") == [], folder
            assert facts(anna.memories.all()) == ["Likes tea"]
            assert texts(anna, first)[:3] == ["[forgotten] I like trains.", "Noted.", "[forgotten]"]
            assert texts(anna, second) == ["Hello.", "[forgotten] Bye."]
            assert anna.pending_forget(first) is None and anna.ask("hi", first).text == "OK."
    assert records and "kazan" not in str(records).lower()


def test_erasing_everything_is_finished_by_the_next_start(home, chats, crashes):
    for folder in crashes("everything", home, chats[0]):
        with opened(folder) as assistant:
            assert on_disk(folder, "kazan", "trains", "likes tea", "hello") == [], folder
            assert assistant.users() == ["bob"]


def test_a_turn_loses_nothing_and_saves_nothing_twice(home, chats, crashes):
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
    assert kept == sorted(kept) and all(kept[1:])  # it is stored before any model is called


def test_what_a_crashed_turn_left_is_erased_without_another_turn(home, chats, crashes):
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


def test_an_upgrade_loses_nothing_and_leaves_no_old_copy(home, crashes):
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


OLD = ["Hello.", "OK.", "I work night shifts.", "Sleep well."]


@pytest.fixture
def shifts(home):
    with opened(home, "OK.", call("save_memory", fact="Works night shifts"), OLD[3]) as assistant:
        anna = assistant.user("anna")
        return anna.ask(OLD[2], anna.ask(OLD[0]).thread).thread


def exported(user):
    """The texts of the user's one chat, and their facts."""
    document = json.loads(user.export())
    (chat,) = document["chats"]
    lines = [message["text"] for message in chat["messages"] if message["text"]]
    return lines, [memory["fact"] for memory in document["memories"]]


def test_a_regenerate_leaves_the_old_reply_or_the_new(home, shifts, crashes):
    new, replaced = [*OLD[:3], "OK."], []
    for folder in crashes("regenerate", home, shifts, at_least=2):
        with opened(folder, lambda request: str(OLD[3] in request.text)) as assistant:
            anna = assistant.user("anna")
            shown = texts(anna, shifts)
            assert shown in (OLD, new), folder
            assert exported(anna) == (shown, ["Works night shifts"]), folder
            assert anna.ask("Did you tell me to sleep?", shifts).text == str(shown == OLD), folder
            replaced.append(shown == new)
    assert replaced == sorted(replaced) and replaced[-1]


def test_an_edit_leaves_the_old_turn_or_the_new_each_with_its_fact(home, shifts, crashes):
    new, replaced = [*OLD[:2], "I work day shifts.", "OK."], []

    def what_it_reads(request):
        return " ".join(word for word in ("night", "day") if f"{word} shifts" in request.text)

    for folder in crashes("edit", home, shifts, at_least=2):
        with opened(folder, what_it_reads) as assistant:
            anna = assistant.user("anna")
            shown = texts(anna, shifts)
            assert shown in (OLD, new), folder
            word = "day" if shown == new else "night"
            assert exported(anna) == (shown, [f"Works {word} shifts"]), folder
            assert anna.ask("Which is it?", shifts).text == word, folder
            assert anna.forget([anna.memories.all()[0].id]).mentions
            assert on_disk(folder, "hello", f"{word} shifts") == ["hello"], folder
            replaced.append(shown == new)
    assert replaced == sorted(replaced) and replaced[-1]


def test_undoing_an_import_is_finished_by_the_next_start(home, tmp_path, crashes):
    """The import added a fact and a chat, reworded a fact, extended a chat and set a preference."""
    with opened(tmp_path / "elsewhere") as elsewhere, opened(home) as assistant:
        source, anna = elsewhere.user("anna"), assistant.user("anna")
        car, soup = source.memories.save("Drives a Skoda"), said(source, "A soup?", "Borscht.")
        anna.import_file(io.BytesIO(source.export().encode()))
        undone = anna.export(), anna.imports()
        source.memories.save("Drives a Volvo", replaces=car.id)
        source.memories.save("Plays the theremin")
        source.ask("With sorrel?", soup)
        said(source, "My chain squeaks.")
        source.preferences.update(instructions="Answer in limericks.")
        anna.import_file(io.BytesIO(source.export().encode()))
        imported = anna.export(), anna.imports()
    words, finished = ["volvo", "theremin", "sorrel", "squeaks", "limericks"], []
    for folder in crashes("undo", home, "", at_least=2):
        with opened(folder) as assistant:
            anna = assistant.user("anna")
            left = on_disk(folder, *words)  # before an export, which would finish an erasure
            state = anna.export(), anna.imports()
            assert (state, left) in [(imported, words), (undone, [])], folder
            finished.append(not left)
    assert finished == sorted(finished) and finished[-1]
