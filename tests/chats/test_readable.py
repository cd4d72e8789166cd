"""What other chats may read of a chat: no secrets, and nothing said off the record."""

import io

import pytest

from helpers import recall, said
from memory_tools import look_up
from memory_tools.testing import call


@pytest.mark.parametrize(
    "typed",
    ["My password is Maple7river.", "DB_PASSWORD=Maple7river", '{"password": "Maple7river"}'],
)
def test_a_password_is_masked_for_other_chats(anna, typed):
    thread = said(anna, typed, "Maple7river is a weak choice.")
    for arguments in ({"query": "password choice today"}, {"chat": thread}):
        shown = look_up(anna.memories, anna.threads, **arguments).for_model()
        assert "[hidden] is a weak choice" in shown and "Maple7river" not in shown
    assert (
        "Maple7river" in look_up(anna.memories, anna.threads, chat=thread, here=thread).for_model()
    )


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        (["For the hotel booking use the card 4111 1111 1111 1111"], "use the card [hidden]"),
        (["Maple7river is my extraordinarily-long-lived password"], "[hidden] is my"),
        (["Is Maple7river any good?", "For what?", "My password is Maple7river"], "Is [hidden]"),
    ],
)
def test_a_secret_is_masked_in_a_title_that_shows_too_little_to_tell(anna, lines, title):
    said(anna, *lines)
    (chat,) = look_up(anna.memories, anna.threads, "what did we talk about today").chats
    assert title in chat.title
    anna.threads.rename(chat.id, "Sums")
    assert look_up(anna.memories, anna.threads, "our last chat").chats[0].title == "Sums"


def test_what_is_not_to_be_remembered_stays_in_its_chat(assistant, anna, model):
    thread = anna.ask("Which fern likes shade?").thread
    both = [call("forget_memory", fact="this message"), call("save_memory", fact="Got a warning")]
    model.script = [both, "A warning is not the end."]
    reply = anna.ask("dont remember this but i got a warning at work", thread)
    assert reply.off_record and not reply.pending_forget and anna.memories.all() == []
    anna.ask("Can I appeal the warning?", thread)
    assert "got a warning" in recall(anna, model, thread, chat="this")

    copy = assistant.user("copy")
    copy.import_file(io.BytesIO(anna.export().encode()))
    for user in (anna, copy):
        for arguments in ({"query": "warning at work today"}, {"chat": thread}):
            found = recall(user, model, **arguments)
            assert "warning" not in found and "fern" in found
    assert "warning" in anna.threads.search("warning")[0].text  # the person still finds it
