"""Leaving lines out, undoing, embedding in the background, and learning from imported chats."""

import io
import json
import os
import time
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from archives import MARCH, chatgpt, file
from helpers import Gate, everything, facts, live_a_little, on_disk, run, texts
from memory_tools import Assistant, NotFoundError, reporting_to
from memory_tools.testing import call


def listed(*lines):
    return io.BytesIO("\n".join(lines).encode())


def many_chats(count=30):
    said = ([f"Note {chat} {n} kw{chat}x{n}" for n in range(10)] for chat in range(count))
    return file([chatgpt(f"c{n}", f"Chat {n}", *lines) for n, lines in enumerate(said)])


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_lines_and_chats_can_be_left_out(anna):
    source = listed("Rows", "Sings", "Keeps bees")
    report = anna.import_file(source, without=anna.preview_import(source).added[1:2])
    assert sorted(facts(anna.memories.all())) == ["Keeps bees", "Rows"]
    assert str(report.skipped[0]) == "Line 2: You left it out. “Sings”"
    source = file([chatgpt("c1", "Soup", "Hi"), chatgpt("c2", "Bikes", "Hi")])
    report = anna.import_file(source, without=anna.preview_import(source).chats[:1])
    assert [thread.title for thread in anna.threads.all()] == ["Bikes"] and not report.chats_known


def test_undoing_takes_back_only_that_import(anna, home):
    anna.memories.save("Keeps bees")
    first = anna.import_file(listed("Keeps bees", "Plays theremin", "Lives in Tartu"))
    anna.memories.save("Lives in Perm", replaces=anna.memories.find("Lives in Tartu").id)
    anna.import_file(file([chatgpt("c1", "Soup", "Sorrel?"), chatgpt("c2", "Bikes", "Oil?")]))
    bikes = anna.threads.search("oil")[0].thread
    anna.ask("More", bikes)
    assert [past.memories for past in anna.imports()] == [0, 2]
    assert str(anna.undo_import()) == "Took back 1 chat. 1 that you have changed since stayed."
    assert anna.undo_import(first.id).memories == 1
    assert sorted(facts(anna.memories.all())) == ["Keeps bees", "Lives in Perm"]
    assert [thread.id for thread in anna.threads.all()] == [bikes]
    assert on_disk(home, "theremin", "sorrel") == []
    with pytest.raises(NotFoundError):
        anna.undo_import()


def test_undoing_a_newer_export_goes_back_to_the_older(anna, bob, model):
    live_a_little(anna, model)
    bob.import_file(io.BytesIO(anna.export().encode()))
    before = everything(bob)
    anna.memories.save("Keeps wasps", replaces=anna.memories.find("Is learning Greek").id)
    anna.ask("And again?", anna.threads.all()[-1].id)
    anna.preferences.update(instructions="Be brief")
    report = bob.import_file(io.BytesIO(anna.export().encode()))
    assert report.updated and report.chats_added and report.preferences
    bob.undo_import()
    assert everything(bob) == before and not bob.preferences.get().instructions


def test_an_import_that_was_cut_short_can_be_undone_or_finished(anna):
    def stop(_task, _share):
        raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt), reporting_to(stop):
            anna.import_file(many_chats())
        assert 0 < len(anna.threads.all()) < 30
        anna.undo_import()
        assert not anna.threads.all()
    assert anna.import_file(many_chats()).chats_added == 30


def test_erasing_everything_leaves_no_record_of_imports(anna, home):
    anna.import_file(listed("Rows"))
    anna.erase_everything()
    assert not anna.imports() and on_disk(home, "anna") == []


def test_keywords_work_at_once_and_embedding_resumes():
    gate = Gate(None)

    class Held(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if len(texts) > 20:
                gate(texts)
            return super().embed_documents(texts)

    with Assistant.open(embeddings=Held(size=8)) as assistant:
        anna = assistant.user("anna")
        anna.import_file(many_chats())
        assert gate.reached.wait(30) and anna.threads.backlog().waiting == 300
        assert anna.threads.search("kw17x3")[0].text == "Note 17 3 kw17x3"
        assert anna.forget(anna.plan_forget(about="kw29x8")).mentions == 1
        gate.opened.set()
    with Assistant.open(embeddings=Held(size=8)) as assistant:
        anna = assistant.user("anna")
        wait_for(lambda: not anna.threads.backlog().waiting)
        assert anna.reindex() == 0 and "kw29x8" not in anna.export()


def test_a_failure_in_the_background_is_reported():
    class Down(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if texts:
                raise ConnectionError("refused")
            return []

    with Assistant.open(embeddings=Down(size=8)) as assistant:
        (anna := assistant.user("anna")).import_file(many_chats())
        wait_for(lambda: anna.threads.backlog().failure)
        assert "embedder" in anna.threads.backlog().failure


def test_facts_are_proposed_from_the_newest_chats_and_not_saved(anna, model):
    anna.memories.save("Keeps bees")
    old = chatgpt("c1", "Old", "I row.", at=MARCH.replace(year=2020))
    new = chatgpt("c2", "New", "I keep bees and live in Perm.", "Nice.", "dont remember: I smoke")
    anna.import_file(file([old, new]))
    model.script = ["SELF: Keeps bees\nSELF: Lives in Perm", "NONE", "SELF: a", "SELF: Smokes"]
    model.script += ["DONT_REMEMBER"]
    (found,) = anna.propose_facts(anna.imported_chats()[:1])
    assert (found.fact, found.at) == ("Lives in Perm", MARCH) and len(anna.memories.all()) == 1
    kept = anna.memories.save(found.fact, at=found.at, source=found.source)
    anna.forget([kept.id])
    assert texts(anna, found.source.thread)[0] == "[forgotten]"


def test_secrets_are_hidden_from_the_model_that_proposes_facts(anna, model):
    lines = ["I row. My password is Maple7river.", "Noted.", "I like Maple7river, and I sing."]
    anna.import_file(file([chatgpt("c1", "Me", *lines)]))
    model.script = ["SELF: Rows", "NONE", "SELF: Likes [hidden]\nSELF: Sings", "NONE"]
    found = list(anna.propose_facts(anna.imported_chats()))
    assert not any("Maple7river" in request.text for request in model.requests)
    assert [(it.fact, it.said) for it in found] == [("Rows", lines[0]), ("Sings", lines[2])]


def test_the_commands(anna, openai):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    Path("me.txt").write_text("Rows\nSings\nKeeps bees\nWelds")
    assert "not among the lines 1 to 4" in run("import", "me.txt", input="5\n").stderr
    assert run("import", "me.txt", "--without", "1", input="3 - 4\n").returncode == 0
    assert facts(anna.memories.all()) == ["Sings"]
    assert run("undo-import", input="y\n").stdout == "Took back 1 memory.\n"

    run("import", "-", "--yes", input=json.dumps([chatgpt("c1", "Me", "I row and I sing.")]))
    openai.script = ["SELF: Rows\nSELF: Sings", "NONE"]
    assert run("learn", input="1\n").stdout == "Kept 1 fact of 2 found.\n"
    assert facts(anna.memories.all()) == ["Sings"]


def test_tool_arguments_that_no_checkpoint_could_hold_are_refused(anna, bob, model):
    model.script = [call("save_memory", fact="Rows")]
    anna.ask("I row.")
    for value in (10**30, json.loads("[" * 300 + "]" * 300)):
        document = json.loads(anna.export())
        document["chats"][0]["messages"][1]["tool_calls"][0]["args"]["x"] = value
        with pytest.raises(ValueError, match="too deep, or hold too large"):
            bob.import_file(file(document))
    assert not (bob.memories.all() or bob.threads.all())
