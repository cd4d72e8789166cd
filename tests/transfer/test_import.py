"""Importing: the preview, the counts, and doing it twice."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import Gate, facts, on_disk, run, run_process
from memory_tools import Assistant, BusyError, InputError
from memory_tools.base import clock
from memory_tools.base.progress import reporting_to


def file(text):
    return io.BytesIO(text.encode())


def counts(report):
    return len(report.added), len(report.known), len(report.skipped)


@pytest.fixture
def quick(model):
    with Assistant.open(model=model, embeddings=DeterministicFakeEmbedding(size=8)) as assistant:
        yield assistant.user("anna")


def test_the_same_line_twice_and_the_same_file_twice(anna, bob):
    anna.memories.save("Keeps bees")
    listed = file("Likes tea\nkeeps bees.\nRows\nLIKES  TEA")
    preview = anna.preview_import(listed)
    assert counts(preview) == (2, 1, 1) and facts(anna.memories.all()) == ["Keeps bees"]
    assert anna.import_file(listed) == preview
    assert (preview.skipped[0].where, preview.skipped[0].reason) == ("Line 4", "It repeats line 1.")
    assert counts(anna.import_file(listed)) == (0, 3, 1)
    assert sorted(facts(anna.memories.all())) == ["Keeps bees", "Likes tea", "Rows"]
    assert not bob.memories.all()


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Pacific/Auckland"])
def test_a_date_is_kept(zone, monkeypatch):
    monkeypatch.setenv("TZ", zone)
    monkeypatch.setenv("REMEMBRANCER_EMBEDDINGS", "none")
    run_process("import", "-", "--yes", input="fact,date\nWent to Paris yesterday,2023-05-24")
    assert "2023-05-24  Went to Paris yesterday" in run_process("memories", "list").stdout


def test_the_model_is_given_the_imported_date(anna, model):
    anna.import_file(file("[2023-05-24] - Went to Paris yesterday"))
    (memory,) = anna.memories.recall("France")
    assert (clock.local_day(memory.created_at), memory.source.kind) == (date(2023, 5, 24), "import")
    anna.ask("When did I travel?")
    assert '(2023-05-24) "Went to Paris yesterday"' in str(model.requests[0])


def test_an_old_list_does_not_bring_back_what_was_corrected(anna):
    anna.import_file(file("Lives in Tartu"))
    anna.memories.save("Lives in Perm", replaces=anna.memories.all()[0].id)
    assert (
        "changed to “Lives in Perm”" in anna.import_file(file("Lives in Tartu")).skipped[0].reason
    )
    assert facts(anna.memories.all()) == ["Lives in Perm"]


def test_a_secret_is_neither_stored_nor_shown(anna, home):
    report = anna.import_file(file(f"My password is hunter2x\nRows\n{'long ' * 500}"))
    assert counts(report) == (1, 0, 2) and "hunter2x" not in str(report)
    assert "a password" in report.skipped[0].reason and "2,000" in report.skipped[1].reason
    assert not on_disk(home, "hunter2x")


def test_an_interrupted_import_is_finished_by_the_next(quick):
    def stop(_task, _share):
        raise KeyboardInterrupt

    listed = file("\n".join(f"Fact {n}" for n in range(600)))
    with pytest.raises(KeyboardInterrupt), reporting_to(stop):
        quick.import_file(listed)
    done = len(quick.memories.all())
    assert 0 < done < 600 and counts(quick.import_file(listed)) == (600 - done, done, 0)
    assert len(quick.memories.all()) == 600


def test_two_imports_at_once_count_each_fact_once(quick):
    text = "\n".join(f"Fact {n}" for n in range(600))
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(quick.import_file, [file(text), file(text)]))
    assert sum(len(report.added) for report in reports) == len(quick.memories.all()) == 600
    assert all(sum(counts(report)) == 600 for report in reports)


def test_an_import_keeps_nobody_waiting_while_it_embeds():
    gate = Gate(None)

    class Slow(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            if "Rows" in texts:
                gate(texts)
            return super().embed_documents(texts)

    with Assistant.open(embeddings=Slow(size=8)) as assistant, ThreadPoolExecutor() as pool:
        anna = assistant.user("anna")
        importing = pool.submit(anna.import_file, file("Rows\nSings"))
        assert gate.reached.wait(30)
        anna.memories.save("Sings")
        gate.opened.set()
        assert counts(importing.result()) == (1, 1, 0)


def test_erasing_is_declined_while_an_import_would_write_on(quick):
    def erase(_task, _share):
        with pytest.raises(BusyError, match="an import is running"):
            quick.erase_everything()

    with reporting_to(erase):
        quick.import_file(file("Rows"))
    assert facts(quick.memories.all()) == ["Rows"]


def test_a_missing_or_oversized_file(anna):
    with pytest.raises(InputError, match=r"Cannot read gone\.txt: No such file"):
        anna.import_file("gone.txt")
    with Path("huge.json").open("wb") as huge:
        huge.truncate(10**10)
    with pytest.raises(InputError, match="limit of 200 MB"):
        anna.import_file("huge.json")


def test_the_command_previews_asks_and_counts(anna):
    Path("me.txt").write_text("[2025-03-22] - Keeps bees\nRows\nRows")
    declined = run("import", "me.txt", input="n\n")
    assert "[2025-03-22] Keeps bees" in declined.stderr and "Line 3: It repeats" in declined.stderr
    assert declined.returncode == 1 and not anna.memories.all()
    assert run("import", "-", "--yes", input="fact,date\nRows,soon").returncode == 1
    dry = json.loads(run("import", "me.txt", "--dry-run", "--json").stdout)
    assert len(dry["added"]) == 2 and not anna.memories.all()
    done = run("import", "me.txt", input="y\n")
    assert done.stdout == "2 memories added, 0 already known, 1 skipped.\n"
    assert "100%" in done.stderr and len(anna.memories.all()) == 2


def test_a_changed_pin_in_a_second_upload_is_named(quick):
    quick.import_file(file("fact,pinned\nRows,yes\nSings,"))
    assert not quick.preview_import(file("Rows")).warnings
    (warning,) = quick.preview_import(file("fact,pinned\nRows,\nSings,")).warnings
    assert "“Rows”" in warning and "Sings" not in warning
