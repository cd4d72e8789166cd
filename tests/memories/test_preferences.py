"""The person's preferences: saving, past chats and standing instructions."""

import io

import pytest

from helpers import facts, on_disk, recall
from memory_tools import Choices, InputError, SecretError, prompts
from memory_tools.testing import call


def test_paused_saving_stops_the_model_and_not_the_person(anna, model):
    anna.preferences.update(saving=False)
    model.script = [call("save_memory", fact="Likes tea")]
    assert "paused" in anna.ask("I like tea").refused[0]
    assert prompts.PAUSED in model.requests[0].messages[0].text
    anna.memories.save("Has a cat")
    assert facts(anna.memories.all()) == ["Has a cat"]


def test_past_chats_can_be_turned_off(anna, model):
    chat = anna.threads.add([("user", "Name a fern.")]).id
    anna.preferences.update(past_chats=False)
    assert "Name a fern" not in recall(anna, model, query="fern today") + recall(
        anna, model, chat=chat
    )
    anna.preferences.update(past_chats=True)
    assert "Name a fern" in recall(anna, model, query="fern")


def test_standing_instructions_are_given_exported_and_erased(anna, bob, model, home):
    anna.preferences.update(instructions="Use furlongs.", past_chats=False)
    anna.ask("Hi")
    anna.temporary().ask("Hi")
    bob.ask("Hi")
    assert ["furlongs" in request.text for request in model.requests] == [True, False, False]
    assert bob.import_file(io.BytesIO(anna.export().encode())).preferences
    assert bob.preferences.get() == Choices(past_chats=False, instructions="Use furlongs.")
    anna.erase_everything()
    bob.erase_everything()
    assert on_disk(home, "furlongs") == []


def test_bad_preferences_are_refused(anna):
    for changes in ({"saving": "no"}, {"colour": "red"}, {"instructions": "x" * 3_001}):
        with pytest.raises(InputError):
            anna.preferences.update(**changes)
    with pytest.raises(SecretError):
        anna.preferences.update(instructions="My password is Maple7river!")
    assert anna.preferences.get() == Choices()
