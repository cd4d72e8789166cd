"""Undoing an import takes back what it brought, and nothing that the user has made their own."""

import io
import shutil

import pytest

from archives import chatgpt, file
from faults import HTTPError, Storage, open_assistant
from helpers import ROOT, Gate, facts, on_disk, said, texts
from memory_tools.testing import call

ALLERGY = "Is allergic to nuts"
SOUP = ["A soup?", "Borscht.", "With sorrel?", "Gladly."]


@pytest.fixture
def assistant(model):
    with open_assistant(model) as assistant:
        yield assistant


@pytest.fixture
def full(home, model):
    """Anna, with the imports that an earlier release recorded."""
    shutil.copytree(ROOT / "tests" / "data" / "v2-full" / "home", home)
    with open_assistant(model) as assistant:
        yield assistant.user("anna@example.com")


def known(user):
    return sorted(facts(user.memories.all(include_expired=True)))


def import_facts(user, *facts):
    return user.import_file(file(facts)).id


def soup(*lines):
    return file([chatgpt("c1", "Soup", *(lines or SOUP))])


def import_soup(user, *lines):
    return user.import_file(soup(*lines)).chats[0].id


def export_of(user):
    return io.BytesIO(user.export().encode())


def titled(user, title):
    return next(thread.id for thread in user.threads.all() if thread.title == title)


def edit(user, thread, text="With my own nettles?"):
    user.start_again(thread, text).reply()


CHANGES = {
    "edited": edit,
    "edited twice": lambda user, thread: [edit(user, thread, text) for text in ("One?", "Two?")],
    "renamed": lambda user, thread: user.threads.rename(thread, "For Sunday"),
    "written in": lambda user, thread: user.ask("And bread?", thread),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_chat_that_was_changed_since_stays(anna, home, change):
    anna.import_file(file([chatgpt("c1", "Soup", *SOUP), chatgpt("c2", "Bike", "It squeaks.")]))
    thread = titled(anna, "Soup")
    CHANGES[change](anna, thread)
    before = anna.threads.get(thread), anna.threads.messages(thread)
    undone = anna.undo_import()
    assert (undone.chats, undone.kept) == (1, 1)
    assert (*anna.threads.all(), anna.threads.messages(thread)) == before
    assert on_disk(home, "borscht", "squeaks") == ["borscht"]


def test_an_edit_stays_in_a_chat_that_the_import_only_extended(anna):
    thread = import_soup(anna, *SOUP[:2])
    import_soup(anna)
    edit(anna, thread)
    while anna.imports():
        anna.undo_import()
        assert texts(anna, thread) == [*SOUP[:2], "With my own nettles?", "OK."]


def test_an_edit_stays_though_an_earlier_release_recorded_the_import(full):
    edit(full, thread := titled(full, "Bike"), "My brakes squeal.")
    assert full.undo_import().kept == 1
    assert texts(full, thread) == ["My brakes squeal.", "OK."]


def test_an_edit_that_failed_is_no_change(anna, model):
    thread = import_soup(anna)
    model.script = [HTTPError(401)]
    anna.start_again(thread, "With my own nettles?").join()
    assert anna.undo_import().chats == 1 and anna.threads.all() == []


@pytest.mark.parametrize(
    "save",
    [{"fact": ALLERGY}, {"fact": "is allergic to nuts."}, {"fact": ALLERGY, "pinned": True}, None],
    ids=["said again", "in other letters", "pinned in a chat", "pinned by hand"],
)
def test_a_fact_that_was_said_again_or_pinned_stays(anna, model, save):
    import_facts(anna, ALLERGY, "Rows")
    if save:
        model.script = [call("save_memory", **save)]
        anna.ask("I am allergic to nuts.")
    else:
        anna.memories.pin(anna.memories.find(ALLERGY).id)
    before = anna.memories.find(ALLERGY)
    undone = anna.undo_import()
    assert anna.memories.all() == [before] and (undone.memories, undone.kept) == (1, 1)


def test_a_fact_that_the_model_was_only_given_goes(anna, model):
    import_facts(anna, ALLERGY)
    model.script = [call("recall_memories", query="nuts")]
    assert facts(anna.ask("What can I eat?").used) == [ALLERGY]
    anna.undo_import()
    assert known(anna) == []


def test_a_fact_that_came_pinned_goes(anna, bob):
    bob.memories.save(ALLERGY, pinned=True)
    anna.import_file(export_of(bob))
    anna.undo_import()
    assert known(anna) == []


def test_a_newer_wording_that_was_pinned_since_stays(anna, bob):
    id = bob.memories.save("Avoids nuts").id
    anna.import_file(export_of(bob))
    bob.memories.save(ALLERGY, replaces=id)
    anna.import_file(export_of(bob))
    pinned = anna.memories.pin(id)
    anna.undo_import()
    assert anna.memories.all() == [pinned]


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 1, 0)], ids=str)
def test_a_fact_stays_until_every_import_that_holds_it_is_undone(anna, home, order):
    anna.memories.save("Keeps bees")
    own = ["Rows", "Sings", "Welds"]
    imports = [import_facts(anna, ALLERGY, "Keeps bees", fact) for fact in own]
    for number in order:
        assert anna.memories.find(ALLERGY)
        anna.undo_import(imports[number])
        assert not anna.memories.find(own[number])
    assert known(anna) == ["Keeps bees"] and on_disk(home, "bees", "allergic") == ["bees"]


def test_a_fact_that_was_said_again_outlives_both_imports(anna, model):
    imports = [import_facts(anna, ALLERGY, "Rows")]
    model.script = [call("save_memory", fact=ALLERGY)]
    anna.ask("I am allergic to nuts.")
    imports.append(import_facts(anna, ALLERGY, "Sings"))
    for id in imports:
        anna.undo_import(id)
    assert known(anna) == [ALLERGY]


@pytest.mark.parametrize("at_first", [4, 2], ids=["the same", "longer"])
def test_a_chat_stays_until_the_later_import_that_holds_it_is_undone(anna, home, at_first):
    anna.memories.save("Keeps bees")
    older = anna.import_file(soup(*SOUP[:at_first]))
    anna.import_file(file([chatgpt("c1", "Soup", *SOUP), chatgpt("c2", "Bike", "It squeaks.")]))
    anna.undo_import(older.id)
    assert [texts(anna, thread.id) for thread in anna.threads.all()].count(SOUP) == 1
    anna.undo_import()
    assert anna.threads.all() == [] and on_disk(home, "bees", "borscht", "sorrel") == ["bees"]


def forget_the_wording(user, fact):
    receipt = user.forget(user.plan_forget(about=fact))
    assert (receipt.wordings, receipt.memories) == (1, ())


@pytest.mark.parametrize(
    "cities",
    [["Kazan", "Oslo"], ["Kazan", "Bergen", "Oslo"]],
    ids=["next wording", "a wording between"],
)
@pytest.mark.parametrize("older_first", [False, True])
def test_an_import_is_undone_though_what_it_replaced_is_forgotten(
    anna, bob, home, cities, older_first
):
    city, car = bob.memories.save("Lives in Kazan"), bob.memories.save("Drives a Skoda")
    older = anna.import_file(export_of(bob))
    for name in cities[1:]:
        bob.memories.save(f"Lives in {name}", replaces=city.id)
    bob.memories.save("Drives a Volvo", replaces=car.id)
    said(bob, "It squeaks.")
    newer = anna.import_file(export_of(bob))
    bob.erase_everything()
    anna.memories.save("Keeps bees")
    forget_the_wording(anna, "Lives in Kazan")
    if older_first:
        anna.undo_import(older.id)
    anna.undo_import(newer.id)
    assert newer.id not in [past.id for past in anna.imports()]
    assert on_disk(home, "bees", "kazan", "volvo", "squeaks") == ["bees"]
    assert older_first or anna.memories.get(car.id) == car


def test_so_is_one_that_an_earlier_release_recorded(full, home):
    forget_the_wording(full, "Drives a Skoda")
    full.undo_import()
    assert len(full.imports()) == 2
    assert on_disk(home, "bees", "skoda", "stamps", "gazpacho") == ["bees"]


@pytest.mark.parametrize("brought", ["facts", "chats", "more of a chat", "a fact held twice"])
def test_an_undo_that_was_killed_is_finished_by_the_next_start(model, brought):
    files = {
        "facts": [file([ALLERGY, "Picks sorrel"])],
        "chats": [file([chatgpt("c1", "Soup", *SOUP), chatgpt("c2", "Bike", "It squeaks.")])],
        "more of a chat": [soup(*SOUP[:2]), soup()],
        "a fact held twice": [file([ALLERGY]), file([ALLERGY, "Picks sorrel"])],
    }[brought]

    def state(user):
        return user.export(), [past.id for past in user.imports()]

    storage = Storage()
    with storage.open(model) as assistant:
        anna = assistant.user("anna")
        anna.memories.save("Keeps bees")
        for source in files:
            undone = state(anna)
            anna.import_file(source)
        imported = state(anna)
    for left in storage.after_each_kill(model, lambda anna: anna.undo_import()):
        with left.open(model) as assistant:
            anna = assistant.user("anna")
            words = left.holds("sorrel")  # before an export, which would finish an erasure
            assert (state(anna), words) in [(imported, ["sorrel"]), (undone, [])]
    assert words == []


@pytest.mark.parametrize("change", ["edited", "edited twice", "regenerated"])
def test_importing_again_does_not_bring_back_what_was_replaced(anna, change):
    thread = import_soup(anna)
    if change == "regenerated":
        anna.start_again(thread).reply()
    else:
        CHANGES[change](anna, thread)
    before = texts(anna, thread)
    assert not anna.preview_import(soup()).changes_anything
    anna.import_file(soup())
    assert texts(anna, thread) == before


def test_nor_does_a_backup_from_before_the_edit(anna, model):
    model.script = [call("save_memory", fact="Works night shifts"), "Sleep well."]
    thread = anna.ask("I work night shifts.").thread
    backup = export_of(anna)
    edit(anna, thread, "I work day shifts.")
    with open_assistant(model) as restarted:
        restarted.user("anna").import_file(backup)
    assert texts(anna, thread) == ["I work day shifts.", "OK."]


def test_nor_does_a_file_in_which_the_chat_went_on(anna):
    edit(anna, thread := import_soup(anna))
    before = texts(anna, thread)
    anna.import_file(soup(*SOUP, "And bread?", "Rye."))
    after = texts(anna, thread)
    assert after[:4] == before and not set(SOUP[2:]) & set(after)


def test_a_chat_that_was_edited_and_deleted_can_be_imported_anew(anna):
    edit(anna, thread := import_soup(anna))
    anna.threads.delete(thread)
    assert texts(anna, import_soup(anna)) == SOUP


def test_a_chat_whose_reply_is_being_regenerated_stays(anna, model):
    anna.import_file(soup(*SOUP))
    (thread,) = anna.threads.all()
    model.script = [gate := Gate("Another soup.")]
    turn = anna.start_again(thread.id)
    assert gate.reached.wait(30) and anna.undo_import().kept == 1
    gate.opened.set()
    turn.join()
    assert texts(anna, thread.id) == [*SOUP[:-1], "Another soup."]
