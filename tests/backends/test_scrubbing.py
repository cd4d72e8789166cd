"""Forgetting spares innocent text, other users' data and other users' time."""

import random
import shutil
import subprocess
import sys

import pytest

from helpers import facts, on_disk, remember, said, texts, ticked
from memory_tools import Assistant, UncleanError

READER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("BEGIN")
print(database.execute("SELECT count(*) FROM store").fetchall(), flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("fact", "cut", "kept"),
    [
        ("Broke up with Tiago in December", "I miss Tiago.", "How to fix a broken dishwasher?"),
        ("Has a dentist appointment on 2026-12-08", "I fear my dentist.", "wait 12 minutes"),
        ("Prefers short answers", "I like my answers short.", "The answer is 42."),
        ("Salary is 85,000 euros", "I make 85000 a year.", "The flat costs 120,000."),
        ("Works at Apple", "My boss at Apple is kind.", "Slice the apple thinly."),
        ("用户养了一只猫", "我的猫今天生病了", "今天下雨了"),
    ],
)
def test_a_look_alike_is_kept(anna, fact, cut, kept):
    thread = said(anna, f"{cut}\n{kept}")
    anna.forget([anna.memories.save(fact).id])
    assert texts(anna, thread) == [f"[forgotten]\n{kept}"]


def test_a_memory_that_is_unticked_keeps_its_own_sentence(anna):
    nuts, fish = map(anna.memories.save, ["Allergic to nuts", "Allergic to shellfish"])
    thread = said(anna, "I'm allergic to nuts. I'm allergic to shellfish.")
    anna.forget(anna.plan_forget([nuts.id, fish.id]).untick(fish))
    assert texts(anna, thread) == ["[forgotten] I'm allergic to shellfish."]


def test_the_receipt_tells_what_was_left_in_doubt(anna):
    said(anna, "I never eat meat.")
    receipt = anna.forget([anna.memories.save("Is vegetarian").id])
    assert str(receipt) == "1 memory, leaving 1 in doubt"


def test_long_runs_of_spaces_are_kept_as_they_are(anna):
    said(anna, f"I live in Kazan. Wide{' ' * 30_000}gap.")
    assert ticked(anna.plan_forget([anna.memories.save("Lives in Kazan").id])) == [
        "I live in Kazan."
    ]


def test_deleting_a_chat_leaves_the_pages_of_others_where_they_are(model, home):
    with Assistant.open(model=model, embeddings="none") as assistant:
        anna, bob = assistant.user("anna"), assistant.user("bob")
        chats = [said(bob, f"Chat {number} of his. " * 40) for number in range(150)]
        bob.threads.delete(chats[0])
        thread, before = said(anna, "A line of her own."), (home / "memories.sqlite").read_bytes()
        anna.threads.delete(thread)
        after = (home / "memories.sqlite").read_bytes()
    pages = range(0, len(before), 4096)
    assert sum(before[at : at + 4096] != after[at : at + 4096] for at in pages) < len(pages) / 4
    assert before[40:44] == after[40:44]  # a rebuild would count as a change of the schema
    assert on_disk(home, "her own") == []


def test_a_stale_copy_in_a_page_is_found_and_removed(model, home):
    with Assistant.open(model=model, embeddings="none") as assistant:
        thread = said(assistant.user("anna"), "I once kept a marmoset in the attic.")
    data = bytearray((home / "memories.sqlite").read_bytes())
    page = data.index(b"marmoset in the attic") // 4096 * 4096
    data[page + 500 : page + 525] = b"kept a marmoset in the at"
    (home / "memories.sqlite").write_bytes(data)
    with Assistant.open(model=model, embeddings="none") as assistant:
        assistant.user("anna").threads.delete(thread)
        assert on_disk(home, "marmoset") == []


def test_seeded_erasures_leave_no_trace(model, home):
    chooser, words = random.Random(1), []
    with Assistant.open(model=model, embeddings="none") as assistant:
        for _ in range(120):
            user = assistant.user(f"u{chooser.randrange(6)}")
            word = "".join(chooser.choices("bcdfghjklmnpqrstvwxz", k=12))
            said(user, f"I own {word}. " + "More text. " * chooser.randrange(90))
            words.append((user, word, user.memories.save(f"Owns {word}").id))
            if chooser.random() < 0.5:
                user, word, id = words.pop(chooser.randrange(len(words)))
                user.forget([id])
                assert on_disk(home, word) == []


def test_an_outside_reader_delays_only_the_clearing_of_the_files(anna, bob, home):
    thread, memory = said(anna, "A private thought"), anna.memories.save("Lives in Kazan")
    command = [sys.executable, "-c", READER, home / "memories.sqlite"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        with pytest.raises(UncleanError, match=r"It is deleted.*Another program"):
            anna.threads.delete(thread)
        with pytest.raises(UncleanError):
            anna.forget([memory.id])
        assert "Kazan" not in anna.export() and bob.ask("Hi").text == "OK."
    bob.start("Hi").join()
    bob.finish_erasing()
    assert on_disk(home, "private thought", "kazan") == []


def test_a_full_disk_stops_nobody_and_the_erasure_finishes_later(model, home, monkeypatch):
    with Assistant.open(model=model) as assistant:
        assistant.user("anna").memories.save("Lives in Kazan")
        bob = assistant.user("bob")
        bob.memories.save("Likes tea")
        thread, usage = said(bob, "Good morning to you"), shutil.disk_usage(home)
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10_000))
            with pytest.raises(UncleanError, match="Free some disk space"):
                assistant.user("anna").erase_everything()
            with Assistant.open(model=model) as again:
                assert "Kazan" not in again.user("anna").export()
                again.user("bob").threads.delete(thread)
                assert facts(again.user("bob").memories.all()) == ["Likes tea"]
    with Assistant.open(model=model):
        assert on_disk(home, "kazan", "good morning") == []


def test_many_memories_go_at_once_from_among_many_alike(model):
    with Assistant.open(model=model, embeddings="none") as assistant:
        anna = assistant.user("anna")
        remember(anna, (f"Has read book number {1000 + n}" for n in range(2_000)))
        thread = said(anna, "I have read book number 1003. I have read book number 2500.")
        going = [memory.id for memory in anna.memories.all() if int(memory.fact[-4:]) < 1020]
        assert len(anna.forget(going).memories) == 20
        assert texts(anna, thread) == ["[forgotten] I have read book number 2500."]
