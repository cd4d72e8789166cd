"""The embedded chat model itself, and the checks that code makes around it."""

import os

import pytest

from browser import add_user, click, expect, last_reply, open_page, running_app, say, settle
from helpers import facts, free_port
from memory_tools import Assistant, ModelError
from memory_tools.models.local import notes


@pytest.fixture
def anna():
    with Assistant.open(model="local") as assistant:
        yield assistant.user("anna")


@pytest.mark.parametrize(
    ("old", "new", "outdated"),
    [
        ("Lives in Kazan", "Lives in Perm", True),
        ("The user lives in Kazan.", "Lives in Perm", True),
        ("Loves sushi", "Hates sushi", True),
        ("Eats meat", "Does not eat meat", True),
        ("Favourite colour is red", "Favourite colour is blue", True),
        ("Wants short answers", "Wants detailed answers", True),
        ("Is allergic to nuts", "Is allergic to shellfish", False),
        ("Lives in Kazan", "Sister lives in Perm", False),
        ("Name is Anna", "Wife's name is Olga", False),
        ("Wants short answers", "Wants answers in German", False),
        ("Has a cat", "Has a dog", False),
    ],
)
def test_which_note_outdates_which(old, new, outdated):
    assert notes.outdates(new, old) is outdated


@pytest.mark.large_model
def test_saving_correcting_and_not_forgetting(anna):
    anna.ask("I have a dog.")
    assert anna.ask("Don't forget that I have a cat").pending_forget is None
    anna.ask("I live in Kazan")
    anna.ask("I moved to Perm")
    assert facts(anna.memories.all()) == ["Lives in Perm", "Has a cat", "Has a dog"]
    reply = anna.ask("Forget that I own a motorbike")
    assert reply.pending_forget is None and "nothing was forgotten" in reply.text
    assert anna.ask("Who am I?").saved == []
    assert len(anna.memories.all()) == 3


@pytest.mark.large_model
def test_a_message_too_long_for_it_is_explained_and_the_chat_goes_on(anna):
    with pytest.raises(ModelError, match="6,000 characters") as failure:
        anna.ask("word " * 2000)
    assert anna.ask("Hello", failure.value.thread).text


@pytest.mark.large_model
@pytest.mark.browser
def test_a_newcomer_with_no_key_is_remembered_and_forgotten():
    assert "OPENAI_API_KEY" not in os.environ
    port = free_port()
    with open_page() as page:
        with running_app(port) as url:
            page.goto(url)
            click(page, "Use the embedded model")
            add_user(page, "Anna")
            say(page, "I go by Anna, Kazan is my home town, and I'd like your replies kept brief.")
            settle(page)
            name, city, style = page.locator(".note.saved").all_inner_texts()
            assert "Anna" in name and "Kazan" in city and ("brief" in style or "short" in style)
        with running_app(port) as url:
            page.goto(f"{url}/?user=Bob")
            say(page, "Which city am I in?")
            assert "Kazan" not in last_reply(page)
            page.goto(f"{url}/?user=Anna")
            say(page, "Which city am I in?")
            assert "Kazan" in last_reply(page)
            say(page, "forget where I live")
            expect(page.locator(".st-key-question")).to_contain_text(city)
            click(page, "Forget")
            expect(page.locator(".reply").last).to_contain_text("forgotten")
            click(page, "Memories")
            expect(page.get_by_test_id("stText")).to_have_count(2)
            expect(page.get_by_test_id("stMain")).not_to_contain_text("Kazan")
