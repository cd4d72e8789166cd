"""Leaving lines out of an import, and taking an import back."""

import io

import pytest

from archives import chatgpt, file, many_chats
from helpers import everything, facts, live_a_little, on_disk
from memory_tools import Choices, NotFoundError, reporting_to


def listed(*lines):
    return io.BytesIO("\n".join(lines).encode())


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


def test_preferences_are_a_line_of_the_preview(anna, bob):
    anna.preferences.update(instructions="Be brief", past_chats=False)
    source = listed(anna.export())
    bob.preferences.update(saving=False)
    (line,) = bob.preview_import(source).choices
    assert str(line) == "Preferences: past chats off, instructions “Be brief”"
    assert not bob.import_file(source, without=[line]).changes_anything
    bob.import_file(source)
    assert bob.preferences.get() == Choices(False, False, "Be brief")
    bob.undo_import()
    assert bob.preferences.get() == Choices(saving=False)
    bob.preferences.update(instructions="Be kind")
    assert "Be brief" in str(bob.import_file(source).skipped)
    assert bob.preferences.get().instructions == "Be kind"
