"""Clearing erased text from SQLite's files, without disturbing other users."""

import random
import shutil
import subprocess
import sys

import pytest

from helpers import facts, on_disk, said
from memory_tools import Assistant, UncleanError

READER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("BEGIN")
print(database.execute("SELECT count(*) FROM store").fetchall(), flush=True)
sys.stdin.read()
"""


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
