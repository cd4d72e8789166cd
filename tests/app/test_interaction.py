"""Everyday tasks in Chromium: while a reply streams, across chats, and without a mouse."""

import os
from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeoutError

from browser import click, expect, last_reply, messages, open_page, press, running_app, say, settle
from helpers import remember, said
from memory_tools.testing import call
from openai_server import OpenAIServer, Slow

pytestmark = pytest.mark.browser

CONTRAST = """element => {
  const numbers = (colour) => colour.match(/[\\d.]+/g).map(Number);
  let opacity = 1, behind;
  for (let at = element; at; at = at.parentElement) {
    const style = getComputedStyle(at), colour = numbers(style.backgroundColor);
    opacity *= style.opacity;
    behind ??= (colour[3] ?? 1) === 1 ? colour : undefined;
  }
  const ink = numbers(getComputedStyle(element).color), share = opacity * (ink[3] ?? 1);
  const light = (colour) => [0.2126, 0.7152, 0.0722].reduce(
    (sum, weight, n) => sum + weight * ((colour[n] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
  const ratio = light(behind.map((part, n) => part + share * (ink[n] - part))) / light(behind);
  return Math.max(ratio, 1 / ratio);
}"""


@pytest.fixture
def page(openai):
    with running_app() as url, open_page(permissions=["clipboard-read", "clipboard-write"]) as page:
        page.goto(url)
        yield page


def send(page, text):
    page.get_by_placeholder("Message Remembrancer").fill(text)
    expect(page.get_by_test_id("stChatInputSubmitButton")).to_be_enabled()
    page.keyboard.press("Enter")


def test_a_new_user_connects_a_server_and_the_choice_survives_a_restart():
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    with OpenAIServer() as server, open_page() as page:
        with running_app() as url:
            page.goto(url)
            page.get_by_role("combobox", name="Provider").click()
            page.get_by_role("option", name="Another server").click()
            settle(page)
            page.get_by_label("Address").fill(server.url)
            click(page, "List the models")
            click(page, "Try it and connect")
            expect(page.get_by_text("What should I remember?")).to_be_visible()
            say(page, "Hi")
            assert last_reply(page) == "OK." and server.requests[-1]["model"] == "qwen3"
        with running_app() as url:
            page.goto(f"{url}/?page=model")
            expect(page.get_by_text("You are talking to")).to_contain_text("127.0.0.1")


def test_the_page_is_alive_while_a_reply_streams(page, openai, anna, assistant):
    older, dialog = said(anna, "Older chat", "Yes."), page.get_by_role("dialog")
    said(anna, "Newer chat", "Yes.")
    openai.script = [Slow("word " * 900, 0.2), Slow("Never", 100), Slow("word " * 900, 0.2)]
    page.goto(f"{page.url.partition('?')[0]}?thread={older}")
    say(page, "Talk.")
    expect(page.locator(".st-key-live")).to_contain_text("word word")
    more = page.get_by_role("button", name="More for Older chat")
    more.click()
    page.get_by_role("menuitem", name="Rename").click()
    dialog.get_by_role("button", name="Rename").click()
    expect(dialog).to_contain_text("busy with a reply")
    page.keyboard.press("Escape")
    more.click()
    page.get_by_role("menuitem", name="Delete").click()
    dialog.get_by_role("button", name="Delete chat").click()
    expect(page.locator(".st-key-threads")).not_to_contain_text("Older chat")

    say(page, "Be silent.")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Retry")).to_be_visible(timeout=20_000)
    click(page, "New chat")
    click(page, "Ask as demo-anna")
    expect(page.locator(".st-key-live")).to_contain_text("word word")
    expect(page.get_by_text("Newer chat")).to_have_count(0)
    page.get_by_role("button", name="Add a user").click()
    for _ in range(3):  # on a loaded machine, a click amid the reply's redraws is sometimes lost
        with suppress(BrowserTimeoutError):
            page.get_by_role("textbox", name="Name").fill("Tess", timeout=10_000)
            dialog.get_by_role("button", name="Add").click(timeout=10_000)
            page.wait_for_url("**user=Tess*", timeout=15_000)
            break
    page.wait_for_url("**user=Tess*")
    assert "Tess" in assistant.users()


def test_the_view_and_a_draft_follow_the_chat(page, anna, openai):
    lines = [f"Line {n}" for n in range(100)]
    said(anna, *lines[:10], "A lovage question", *lines[11:])
    said(anna, *(f"Other {n}" for n in range(40)))
    page.reload()
    box = page.get_by_placeholder("Message Remembrancer").first
    click(page, "Temporary chat")
    expect(page.get_by_text("It reads no memory")).to_be_visible()
    settle(page)
    box.fill("private")
    click(page, "New chat")
    expect(box).to_have_value("")
    box.fill("for later")

    page.get_by_placeholder("Search chats").fill("lovage")
    page.keyboard.press("Enter")
    expect(page.locator(".note.excerpt").first).to_have_text("A lovage question")
    click(page, "Line 0")
    expect(page.locator(".st-key-found")).to_contain_text("A lovage question")
    page.wait_for_timeout(3_000)
    expect(page.locator(".st-key-found")).to_be_in_viewport()
    openai.script = ["Try `this`:\n\n```python\nprint(1)\n```\n\\( x^2 \\)"]
    send(page, "From far above")
    expect(page.locator(".reply .katex .msupsub")).to_be_in_viewport()
    settle(page)
    for name, start in (("Copy code", "print(1)\n"), ("Copy this reply", "Try `this`")):
        page.get_by_role("button", name=name).last.click()
        assert page.evaluate("navigator.clipboard.readText()").startswith(start)
    click(page, "Other 0")
    expect(messages(page).last).to_contain_text("Other")
    click(page, "New chat")
    expect(box).to_have_value("for later")


def test_a_linked_message_stays_in_view_until_the_person_scrolls(page, anna):
    said(anna, *("A lovage question" if n == 10 else f"Line {n}" for n in range(100)))
    page.reload()
    found = page.locator(".st-key-found")
    for _ in range(6):  # it races with Streamlit's own scrolling
        click(page, "New chat")
        settle(page)
        page.get_by_placeholder("Search chats").fill("lovage")
        page.keyboard.press("Enter")
        expect(page.locator(".note.excerpt").first).to_have_text("A lovage question")
        click(page, "Line 0")
        expect(found).to_contain_text("A lovage question")
        page.wait_for_timeout(3_000)
        expect(found).to_be_in_viewport()
    found.hover()
    page.mouse.wheel(0, 2_000)
    page.wait_for_timeout(1_000)
    expect(found).not_to_be_in_viewport()


def test_a_dialog_starts_from_its_own_memory(page, anna):
    tea = anna.memories.save("Likes tea", expires="2040-01-01")
    bees = anna.memories.save("Keeps bes")
    click(page, "Memories")
    press(page, f"edit_{tea.id}")
    page.get_by_text("Pinned: give it").click()
    page.keyboard.press("Escape")
    settle(page)
    page.get_by_role("button", name="Edit Keeps bes", exact=True).focus()
    page.keyboard.press("Enter")
    page.get_by_role("textbox", name="Fact").fill("Keeps bees")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_test_id("stText").get_by_text("Keeps bees")).to_be_visible()
    bees = anna.memories.get(bees.id)
    assert (bees.pinned, bees.expires) == (False, None) and anna.memories.get(tea.id) == tea


def test_a_double_click_starts_one_chat_and_forgetting_shows_its_work(page, anna, openai):
    remember(anna, (f"Lent Omar book {n}" for n in range(100)))
    openai.script = [[call("recall_memories")]]
    settle(page)
    page.get_by_role("button", name="What do you know about me?").dblclick()
    assert last_reply(page) == "OK." and len(anna.threads.all()) == 1
    click(page, "Memories")
    settle(page)
    page.locator("[class*=st-key-select_] label").first.click()
    click(page, "Select all 100")
    click(page, "Forget 100 selected")
    with anna.memories.index.lock():  # so that it lasts
        click(page, "Forget")
        expect(page.get_by_role("button", name="Keep", exact=True)).to_be_disabled()
        expect(page.get_by_role("dialog")).to_contain_text("Forgetting")
    expect(page.get_by_text("Forgot 100 memories")).to_be_visible()


def test_small_print_and_buttons_can_be_read(page):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.goto(f"{page.url.partition('?')[0]}?page=memories")
        settle(page)
        for text in ("Nothing yet.", "0 memories of"):
            assert page.get_by_text(text).evaluate(CONTRAST) >= 4.5, (scheme, text)
        assert page.get_by_text("Add", exact=True).evaluate(CONTRAST) >= 4.5


def test_a_message_that_is_sent_during_a_turn_waits_for_it(page, openai):
    openai.script = [Slow("word " * 25, 0.2), "Second reply"]
    say(page, "First")
    expect(page.locator(".st-key-live")).to_contain_text("word")
    send(page, "Second")
    expect(page.locator(".st-key-live")).to_contain_text("To be sent next: Second")
    expect(page.locator(".reply").last).to_have_text("Second reply")
    expect(messages(page)).to_have_count(4)
