"""Exporting, and restoring from an export."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding
from markdown_it import MarkdownIt

from archives import file
from helpers import everything, facts, live_a_little, remember, run, texts
from memory_tools import Assistant, InputError, StorageError
from memory_tools.store.store import Store
from memory_tools.testing import call


def exported(user, format="json"):
    return io.BytesIO(user.export(format).encode())


def test_an_export_restores_whole_under_another_embedder(anna, bob, model, tmp_path):
    waiting = live_a_little(anna, model)
    bob.memories.save("Collects stamps")
    assert "stamps" not in anna.export() and "theremin" not in anna.export()
    other = DeterministicFakeEmbedding(size=8)
    with Assistant.open(model=model, embeddings=other, home=tmp_path / "new") as assistant:
        restored = assistant.user("anya")
        report = restored.import_file(exported(anna))
        assert (len(report.added), report.chats_added, report.skipped) == (4, 3, [])
        assert everything(restored) == everything(anna) and restored.export() == anna.export()
        again = restored.import_file(exported(anna))
        assert not again.changes_anything and (len(again.known), again.chats_known) == (4, 3)

        assert restored.threads.search("borscht")[0].text == "Try **borscht**."
        assert restored.confirm(waiting, True).forgot.mentions > 0
        assert "bees" not in restored.export()


def test_a_newer_export_updates_and_an_older_one_undoes_nothing(anna, bob):
    memory, thread = anna.memories.save("Lives in Tartu"), anna.ask("One").thread
    older = exported(anna)
    bob.import_file(older)
    anna.memories.save("Lives in Perm", replaces=memory.id)
    anna.ask("Two", thread)
    report = bob.import_file(exported(anna))
    assert (facts(report.updated), report.added, report.chats_added) == (["Lives in Perm"], [], 1)
    assert everything(bob) == everything(anna)
    assert not bob.import_file(older).changes_anything and everything(bob) == everything(anna)


def test_a_new_memory_may_say_what_an_updated_one_used_to(anna, bob):
    memory = anna.memories.save("Lives in Tartu")
    bob.import_file(exported(anna))
    anna.memories.save("Lives in Perm", replaces=memory.id)
    anna.memories.save("Lives in Tartu")
    bob.import_file(exported(anna))
    assert everything(bob) == everything(anna)


def test_restoring_does_not_refill_a_sentence_that_was_cut(anna):
    memory, thread = anna.memories.save("Owns a theremin"), anna.ask("I own a theremin.").thread
    backup = exported(anna)
    anna.forget([memory.id])
    assert anna.import_file(backup).chats_known == 1 and texts(anna, thread)[0] == "[forgotten]"


@pytest.mark.parametrize("written", [1, 2, 3])
def test_a_chat_that_was_half_restored_is_finished(anna, bob, monkeypatch, written):
    def fail(store, puts):
        store.batch(list(puts)[:written])
        raise StorageError("The disk is full.")

    anna.threads.add([("user", "A soup recipe?"), ("assistant", "Borscht.")])
    with monkeypatch.context() as broken, pytest.raises(StorageError):
        broken.setattr(Store, "put_many", fail)
        bob.import_file(exported(anna))
    assert bob.import_file(exported(anna)).chats_added == 1
    assert everything(bob) == everything(anna) and len(bob.threads.search("soup")) == 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: d.update(version=3), "newer Remembrancer"),
        (lambda d: d.pop("chats"), "damaged at chats"),
        (lambda d: d["memories"][1].update(fact=""), r"memories\.1\.fact: The fact is empty"),
        (lambda d: d["memories"][1].update(expires="soon"), r"memories\.1\.expires"),
        (lambda d: d["chats"][0].update(created_at="0001-01-01T00:00:00Z"), "created_at"),
        (lambda d: d["chats"][0]["messages"][0].update(role="system"), r"messages\.0\.role"),
        (lambda d: d["chats"][0]["messages"][0].update(text="\ud800"), r"messages\.0\.text"),
    ],
)
def test_a_damaged_export_changes_nothing(anna, bob, damage, cause):
    remember(anna, ["Rows", "Sings"])
    anna.ask("Hi")
    damage(document := json.loads(anna.export()))
    with pytest.raises(InputError, match=cause):
        bob.import_file(io.BytesIO(json.dumps(document).encode()))
    assert not any(everything(bob))


def test_a_formula_stays_text_in_a_spreadsheet(anna, bob):
    typed = ["=1+1", "+7 is her dialling code", "-5 is cold", "@ines", "'=quoted", "a;=1", "Чай"]
    remember(anna, typed)
    anna.memories.save("Is on call", pinned=True, expires="2999-06-01")
    cells = [row["fact"] for row in csv.DictReader(io.StringIO(anna.export("csv")[1:]))]
    assert "'=1+1" in cells and not any(cell[0] in "=+-@" for cell in cells)
    bob.import_file(exported(anna, "csv"))
    assert sorted(facts(bob.memories.all())) == sorted([*typed, "Is on call"])
    on_call = bob.memories.find("Is on call")
    assert on_call.pinned and str(on_call.expires) == "2999-06-01"


def test_markdown_has_it_all_and_fetches_nothing(anna, bob, model):
    live_a_little(anna, model)
    anna.memories.save("![x](http://127.0.0.1/a.png) <script>")
    anna.threads.add([("user", "```\n<img src=x>\n# Big")])
    page = MarkdownIt().render(anna.export("markdown"))
    assert all(text in page for text in ("Живёт в Перми", "Tartu", "Hives", "borscht", "![x]("))
    assert not any(tag in page for tag in ("<img", "<script", "<pre", "<h1>Big"))
    bob.import_file(exported(anna, "markdown"))
    assert sorted(facts(bob.memories.all())) == sorted(facts(anna.memories.all()))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text("ab'\"=,;|\\*_[]#-`<> \n", min_size=1).filter(str.strip))
def test_every_format_gives_back_the_fact(fact):
    with Assistant.open(store="memory", embeddings="none") as assistant:
        anna = assistant.user("anna")
        anna.memories.save(fact)
        for format in ("json", "csv", "markdown"):
            (read,) = assistant.user("bob").preview_import(exported(anna, format)).added
            assert read.fact.split() == fact.split()


def test_the_command_writes_a_private_file_and_asks_before_replacing_it(anna):
    anna.memories.save("Любит джаз")
    assert run("export", "me.json").returncode == 0
    assert Path("me.json").read_text("utf-8") == anna.export()
    assert Path("me.json").stat().st_mode & 0o077 == 0
    Path("me.csv").write_text("mine")
    assert run("export", "me.csv").returncode == 1 and Path("me.csv").read_text() == "mine"
    assert run("export", "me.csv", "--yes").returncode == 0
    assert Path("me.csv").read_bytes().startswith(b'\xef\xbb\xbf"fact","date"')
    assert run("export", "me.json", "--user", "Anna", "--yes").returncode == 1  # who has nothing
    assert "джаз" in Path("me.json").read_text("utf-8")
    assert "] Любит джаз" in run("export", "-", "--format", "markdown").stdout
    assert "Cannot write" in run("export", "no/such/folder.json").stderr


def test_tool_arguments_that_no_checkpoint_could_hold_are_refused(anna, bob, model):
    model.script = [call("save_memory", fact="Rows")]
    anna.ask("I row.")
    for value in (10**30, json.loads("[" * 300 + "]" * 300)):
        document = json.loads(anna.export())
        document["chats"][0]["messages"][1]["tool_calls"][0]["args"]["x"] = value
        with pytest.raises(ValueError, match="too deep, or hold too large"):
            bob.import_file(file(document))
    assert not (bob.memories.all() or bob.threads.all())
