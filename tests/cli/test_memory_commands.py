"""Editing and pinning memories from the command line."""

import os

from helpers import run
from memory_tools.testing import call


def test_editing_and_pinning_from_the_command_line(anna):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    id = anna.memories.save("Lives in Kazan").id
    assert (
        "Lives in Perm (until 2999-01-01)"
        in run("memories", "edit", id, "Lives in Perm", "--expires", "2999-01-01").stdout
    )
    assert "(pinned)" in run("memories", "pin", id).stdout
    assert run("memories", "edit", id, "--undo").stdout.endswith("Lives in Kazan (pinned)\n")


def test_editing_from_the_command_line_keeps_the_link_to_the_chat(anna, model):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    model.script = [call("save_memory", fact="Keeps bes", pinned=True)]
    (bees,) = anna.ask("I keep bees.").saved
    anna.memories.save("Keeps bees", expires="2020-01-01")
    run("memories", "edit", bees.id, "Keeps bees")
    (both,) = anna.memories.all(include_expired=True)
    assert (both.fact, both.pinned, both.expires) == ("Keeps bees", True, None)
    assert (both.source.thread, both.source.message) == (bees.source.thread, bees.source.message)


def test_a_saved_secret_can_be_given_a_last_day_from_the_command_line(anna):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    id = anna.memories.save("The wifi password is Maple7river", allow_secret=True).id
    assert "until 2999-01-01" in run("memories", "edit", id, "--expires", "2999-01-01").stdout
    assert "not saved" in run("memories", "edit", id, "The wifi password is Birch8lake").stderr
    assert run("memories", "edit", id, "--no-expiry").stdout.endswith("Maple7river\n")
