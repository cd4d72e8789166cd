"""Earlier wordings: restoring one, and undoing what a message did."""

from datetime import date

import pytest

from helpers import facts
from memory_tools import InputError, NotFoundError
from memory_tools.testing import call


def test_an_update_can_be_undone_and_the_undoing_too(anna):
    first = anna.memories.save("In Rome", expires=date(2999, 1, 1))
    assert anna.memories.save("In Oslo", replaces=first.id).expires is None
    back = anna.memories.restore(first.id)
    assert (back.fact, back.expires) == ("In Rome", date(2999, 1, 1))
    assert anna.memories.restore(first.id).fact == "In Oslo"
    with pytest.raises(NotFoundError):
        anna.memories.restore(first.id, 9)


def test_a_save_and_an_update_can_be_undone(anna, model):
    home = anna.memories.save("Lives in Leeds")
    saves = [{"fact": "Lives in Porto", "replaces": home.id}, {"fact": "Has a cat"}]
    model.script = [[call("save_memory", **arguments) for arguments in saves]]
    reply = anna.ask("I moved to Porto with my cat.")
    asked, (moved, cat) = anna.threads.messages(reply.thread)[0].id, reply.saved
    assert moved.change_from(asked) == ("Lives in Leeds", "Lives in Porto")
    assert [anna.memories.undo(m.id, asked) for m in (moved, cat)] == [home, None]
    assert anna.memories.all() == [home] and anna.memories.find("Lives in Porto") is None
    with pytest.raises(InputError, match="changed since"):
        anna.memories.undo(home.id, asked)


@pytest.mark.parametrize(
    ("fact", "expires"), [("Keeps bees", None), ("Keeps Bes", None), ("Keeps bes", "2999-01-01")]
)
def test_undoing_is_refused_after_an_edit_by_hand(anna, model, fact, expires):
    model.script = [call("save_memory", fact="Keeps bes")]
    (bees,) = anna.ask("I keep bees.").saved
    edited = anna.memories.edit(bees.id, fact, pinned=False, expires=expires)
    with pytest.raises(InputError, match="changed since"):
        anna.memories.undo(bees.id, bees.source.message)
    assert anna.memories.all() == [edited] and edited.change_from(bees.source.message)


def test_an_edit_by_hand_is_no_part_of_what_a_message_did(anna, model):
    model.script = [call("save_memory", fact="Keeps bes")]
    (bees,) = anna.ask("I keep bees.").saved
    edited = anna.memories.edit(bees.id, "Keeps bees", pinned=False, expires=None)
    assert edited.change_from(bees.source.message) == (None, "Keeps bes")
    anna.memories.restore(bees.id)
    anna.memories.undo(bees.id, bees.source.message)
    assert facts(anna.memories.all()) == ["Keeps bees"]
