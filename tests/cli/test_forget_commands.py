"""Forgetting from the command line."""

from helpers import on_disk, run, said, texts
from memory_tools.testing import call
from samples import WARNING


def test_mentions_can_be_unticked_in_the_terminal(anna):
    thread = said(anna, "Hi", "Kazan is big. Kazan is old.")
    run("memories", "forget", anna.memories.save("Lives in Kazan").id, input="2\ny\n")
    assert texts(anna, thread)[1] == "[forgotten] Kazan is old."


def test_deleting_a_thread_offers_to_forget_what_it_taught(anna, model, home):
    model.script = [call("save_memory", fact="Plays the theremin")]
    thread = anna.ask("Guess my instrument, dear machine.").thread
    done = run("threads", "delete", thread, input="y\ny\n")
    assert "Plays the theremin" in done.stderr and "Forgot 1 memory" in done.stdout
    assert on_disk(home, "theremin", "dear machine") == []


def test_the_command_line_forgets_a_subject(anna, home):
    said(anna, WARNING)
    assert "Nothing about that" in run("memories", "forget", "--about", "qwxzzy", "--yes").stderr
    done = run("memories", "forget", "--about", "the warning at work", input="y\n")
    assert WARNING in done.stderr and "Forgot 1 mention in 1 chat" in done.stdout
    assert on_disk(home, "warning") == []
