"""Projects and groups, in Chromium."""

import pytest

from browser import add_user, click, expect, menu, open_page, press, running_app, say, settle
from memory_tools.testing import call

pytestmark = pytest.mark.browser


def make(page, label, name, button):
    click(page, "Projects and groups")
    settle(page)
    page.get_by_role("textbox", name=label).fill(name)
    click(page, button)
    settle(page)


def test_projects_stay_apart_a_chat_moves_and_a_fact_is_shared(openai, anna):
    def sent(text):
        click(page, "New chat")
        say(page, text)
        settle(page)
        return str(openai.requests[-1])

    allergy = anna.memories.save("Is allergic to lupins")
    with running_app() as url, open_page() as page:
        page.goto(url)
        make(page, "New project", "Novel", "Make it")
        openai.script = [[call("save_memory", fact="The villain is Vexley")]]
        sent("My villain is Vexley.")
        expect(page.locator(".note.saved")).to_have_text("The villain is Vexley (in Novel)")
        make(page, "New project", "Work", "Make it")
        assert "Vexley" not in (request := sent("Plan my day.")) and "lupins" in request
        menu(page, "Plan my day", "Move")
        click(page, "Move")
        settle(page)
        assert [thread.title for thread in anna.threads.all()] == ["Plan my day."]

        make(page, "Group", "Home", "Join")
        click(page, "Memories")
        press(page, f"move_{allergy.id}")
        click(page, "Share with Home")
        add_user(page, "bob")
        make(page, "Group", "Home", "Join")
        expect(page.get_by_text("Shared by anna")).to_be_visible()
        assert "lupins" in sent("Dinner?")
        page.goto(f"{url}/?user=anna&page=memories")
        press(page, f"move_{allergy.id}")
        click(page, "Take back from Home")
        settle(page)
        page.goto(f"{url}/?user=bob")
        assert "lupins" not in sent("Lunch?")
