"""Editing, restoring, merging and undoing a memory lose nothing, and leave nothing behind."""

import io
from datetime import UTC, date, datetime

import pytest

import memory_tools
from faults import HTTPError, open_assistant, unsalted_hash
from helpers import facts, on_disk
from memory_tools import InputError, NotFoundError, Source
from memory_tools.testing import call

PAST, FAR = date(2020, 1, 1), date(2999, 1, 1)
SPRING, SUMMER = datetime(2019, 4, 1, tzinfo=UTC), datetime(2019, 7, 1, tzinfo=UTC)


@pytest.fixture
def assistant(model):
    with open_assistant(model) as assistant:
        yield assistant


def reword(memories, id, fact):
    return memories.save(fact, replaces=id)


MEANWHILE = {
    "reworded": lambda memories, id: reword(memories, id, "Lives in Oslo"),
    "respelled": lambda memories, id: memories.edit(
        id, "Lives in KAZAN", pinned=False, expires=None
    ),
    "pinned": lambda memories, id: memories.pin(id),
    "ended": lambda memories, id: memories.expire(id, PAST),
    "reworded and restored": lambda memories, id: memories.restore(
        reword(memories, id, "Lives in Oslo").id
    ),
}


@pytest.mark.parametrize("change", MEANWHILE)
def test_an_edit_of_an_outdated_version_is_refused(anna, change):
    seen = anna.memories.save("Lives in Kazan")
    now = MEANWHILE[change](anna.memories, seen.id)
    with pytest.raises(memory_tools.ConflictError) as refusal:
        anna.memories.edit(seen.id, seen.fact, pinned=True, expires=None, was=seen)
    assert isinstance(refusal.value, InputError) and anna.memories.get(seen.id) == now
    edited = anna.memories.edit(now.id, now.fact, pinned=True, expires=FAR, was=now)
    assert (edited.fact, edited.pinned, edited.expires) == (now.fact, True, FAR)


def test_a_refused_merge_leaves_both(anna):
    tea, seen = anna.memories.save("Likes tea"), anna.memories.save("Likes coffee")
    now = reword(anna.memories, seen.id, "Gave up coffee")
    with pytest.raises(memory_tools.ConflictError):
        anna.memories.edit(seen.id, tea.fact, pinned=False, expires=None, merge=True, was=seen)
    assert anna.memories.all() == [now, tea]


def test_an_edit_does_not_bring_back_what_was_forgotten_meanwhile(anna):
    seen = anna.memories.save("Lives in Kazan")
    anna.forget([seen.id])
    with pytest.raises((memory_tools.ConflictError, NotFoundError)):
        anna.memories.edit(seen.id, seen.fact, pinned=True, expires=None, was=seen)
    assert anna.memories.all() == []


def test_a_version_is_current_however_it_was_read(anna, model):
    model.script = [call("save_memory", fact="Lives in Kazan")]
    (seen,) = anna.ask("I live in Kazan.").saved
    anna.memories.save("Likes tea")
    anna.ask("Where do I live?")
    anna.memories.edit(seen.id, "Lives in Oslo", pinned=False, expires=None, was=seen)
    (seen,) = anna.memories.recall("Oslo", limit=1)
    assert anna.memories.edit(seen.id, seen.fact, pinned=True, expires=None, was=seen).pinned


@pytest.mark.parametrize(
    ("its_own", "the_others"), [(None, PAST), (None, FAR), (FAR, PAST), (PAST, None)]
)
@pytest.mark.parametrize("other", ["Is staying in Madrid", "Lives in Porto"])
def test_a_restored_wording_has_its_own_last_day_and_source(anna, other, its_own, the_others):
    """The wording that it replaces may be the same words, said again later."""
    memories, source = anna.memories, Source("chat", "porto", "m1")
    id = memories.save("Lives in Porto", at=SPRING, expires=its_own, source=source).id
    memories.save("Is travelling", at=SUMMER, replaces=id)
    memories.save(other, replaces=id, expires=the_others, source=Source("chat", "later", "m2"))
    restored = memories.restore(id, 0)
    assert (restored.fact, restored.expires, restored.source) == ("Lives in Porto", its_own, source)
    assert memories.get(id) == restored


def test_history_stays_a_timeline_after_a_restore(anna):
    id = anna.memories.save("Lives in Porto", at=SPRING, pinned=True).id
    anna.memories.save("Is staying in Madrid", at=SUMMER, replaces=id, expires=PAST)
    restored = anna.memories.restore(id)
    assert [(old.fact, old.at, old.expires) for old in restored.history] == [
        ("Lives in Porto", SPRING, None),
        ("Is staying in Madrid", SUMMER, PAST),
    ]
    times = [SPRING, SUMMER, datetime.now(UTC)]
    assert [restored.fact_at(at).split()[-1] for at in times] == ["Porto", "Madrid", "Porto"]
    assert restored.pinned


def merge(memories, one, into):
    """As the app does: with the pin and the last day that the edited one has."""
    return memories.edit(one.id, into.fact, pinned=one.pinned, expires=one.expires, merge=True)


@pytest.mark.parametrize("ended", [PAST, SUMMER], ids=["a day", "a moment"])
@pytest.mark.parametrize("last_day", [None, FAR])
@pytest.mark.parametrize("edited", ["the ended one", "the live one"])
def test_merging_with_an_ended_memory_does_not_end_a_live_one(anna, edited, last_day, ended):
    live = anna.memories.save("Allergic to nuts", pinned=True, expires=last_day)
    over = anna.memories.save("Avoids nuts", expires=ended)
    one, into = (over, live) if edited == "the ended one" else (live, over)
    both = merge(anna.memories, one, into)
    assert (both.fact, both.pinned, both.expires) == (into.fact, True, last_day)
    assert facts(both.history) == [one.fact]
    assert anna.memories.all() == anna.memories.all(include_expired=True) == [both]


def test_two_ended_memories_merge_into_an_ended_one(anna):
    one, into = (anna.memories.save(fact, expires=PAST) for fact in ("Has a cold", "Has flu"))
    assert merge(anna.memories, one, into).expired


def tell(user, model, *facts, replaces):
    """A message that gives the memory these wordings, one after the other."""
    model.script = [call("save_memory", fact=fact, replaces=replaces) for fact in facts]
    return user.threads.messages(user.ask("I have HIV.").thread)[0]


def update_and_undo(anna, bob, model, id):
    anna.memories.undo(id, tell(anna, model, "Has HIV", replaces=id).id)


def update_twice_and_undo(anna, bob, model, id):
    anna.memories.undo(id, tell(anna, model, "Has HIV", "Is unwell", replaces=id).id)


def update_and_edit_the_message(anna, bob, model, id):
    message = tell(anna, model, "Has HIV", replaces=id)
    anna.start_again(message.thread, "I am fine.", undo=[id]).reply()


def update_in_an_edit_that_fails(anna, bob, model, id):
    thread = anna.ask("I am fine.").thread
    model.script = [call("save_memory", fact="Has HIV", replaces=id), HTTPError(401)]
    anna.start_again(thread, "I have HIV.").join()


def update_by_an_import_and_undo(anna, bob, model, id):
    bob.import_file(io.BytesIO(anna.export().encode()))
    bob.memories.save("Has HIV", replaces=id)
    assert anna.import_file(io.BytesIO(bob.export().encode())).updated
    bob.erase_everything()
    anna.undo_import()


def update_and_restore(anna, bob, model, id):
    tell(anna, model, "Has HIV", replaces=id)
    anna.memories.restore(id)


@pytest.mark.parametrize(
    "story",
    [
        update_and_undo,
        update_twice_and_undo,
        update_and_edit_the_message,
        update_in_an_edit_that_fails,
        update_by_an_import_and_undo,
        update_and_restore,
    ],
)
def test_a_wording_that_was_taken_back_and_forgotten_leaves_no_hash(anna, bob, model, home, story):
    anna.memories.save("Keeps bees")  # or all of her records would go with her last memory
    id = anna.memories.save("Has a cough").id
    story(anna, bob, model, id)
    anna.forget(anna.plan_forget(about="Has HIV"))
    anna.forget([id])
    traces = ["Has HIV", "have HIV", "cough", *map(unsalted_hash, ["Has HIV", "Has a cough"])]
    assert on_disk(home, "Keeps bees", *traces) == ["Keeps bees"]
