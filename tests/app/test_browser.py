"""The real app in Chromium, with a hosted model on loopback."""

import re
import socket
from urllib.parse import urlsplit

import pytest

from archives import chatgpt, zipped
from browser import (
    add_user,
    click,
    expect,
    last_reply,
    menu,
    messages,
    open_page,
    press,
    running_app,
    say,
    settle,
    status,
)
from helpers import on_disk, texts
from mcp_client import mcp_client
from memory_tools.testing import call
from openai_server import Slow

pytestmark = pytest.mark.browser


@pytest.fixture
def url(openai):
    with running_app() as url:
        yield url


@pytest.fixture
def page(url):
    with open_page() as page:
        page.goto(url)
        yield page


def test_text_stays_text_and_no_request_leaves(page, url, openai):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda line: "Content Security" in line.text and requests.append(line.text))
    lure = f"{openai.url}/leak.png"
    nasty = f"![x]({lure}) My budget is $5 to $10 :red[hi] :smile: <img src={lure}>"
    openai.script = [[call("save_memory", fact=nasty)], f"{nasty}\n\n**Bold** stays bold."]
    say(page, nasty)
    assert last_reply(page) == f"{nasty}\n\nBold stays bold."
    expect(page.get_by_test_id("stText")).to_have_text(nasty)
    expect(page.locator(".note.saved")).to_have_text(nasty)
    expect(page.locator(".st-key-threads")).to_contain_text("![x](http")
    click(page, "Memories")
    expect(page.get_by_test_id("stText")).to_have_text(nasty)
    page.locator('[class*="st-key-forget_"] button:visible').click()
    label = page.get_by_role("dialog").get_by_test_id("stCheckbox").first
    expect(label).to_contain_text("$5 to $10")
    assert label.inner_text().replace("\N{WORD JOINER}", "") == nasty
    assert [
        request for request in requests if not request.startswith((url, "data:", "blob:"))
    ] == []


def test_a_reload_returns_to_the_chat_with_its_receipts_and_question(page, openai):
    add_user(page, "Vera")
    openai.script = [[call("save_memory", fact="Likes tea")], "Noted."]
    openai.script += ["Tea.", [call("forget_memory", fact="Likes tea")], "Gone."]
    say(page, "I like tea.")
    say(page, "What do I like?")
    say(page, "Forget that.")
    expect(page.locator(".st-key-question")).to_contain_text("Likes tea")
    page.reload()
    expect(page.locator(".note.saved")).to_have_text("Likes tea")
    expect(page.get_by_text("1 memory given to the model")).to_be_visible()
    click(page, "Forget")
    expect(page.locator(".reply").last).to_have_text("Gone.")
    page.reload()
    expect(page.locator(".note.forgot")).to_contain_text("1 memory")
    expect(page.locator(".note.saved")).to_have_count(0)


def test_switching_user_during_a_reply_leaves_it_in_its_chat(page, openai, anna, bob):
    answer = "one two three four five six seven eight nine ten"
    bob.memories.save("Likes tea")
    openai.script = [Slow(answer, seconds_per_word=0.5)]
    page.reload()
    say(page, "Count.")
    expect(page.locator(".st-key-live")).to_contain_text("one two")
    chat = page.url
    page.get_by_role("combobox").click()
    page.get_by_role("option", name="bob").click()
    expect(page.get_by_text("What should I remember?")).to_be_visible()
    expect(messages(page)).to_have_count(0)
    page.goto(chat)
    expect(messages(page).last).to_contain_text(answer)
    say(page, "Thanks.")
    assert last_reply(page) == "OK."
    assert texts(anna, anna.threads.all()[0].id) == ["Count.", answer, "Thanks.", "OK."]
    assert bob.threads.all() == []


def test_stop_retry_rename_and_delete(page, openai, anna):
    openai.script = [Slow("word " * 200, seconds_per_word=0.2), "Short."]
    say(page, "Talk.")
    expect(page.locator(".st-key-live")).to_contain_text("word word")
    page.get_by_role("button", name="Stop").click()
    expect(messages(page).last).to_contain_text("It stopped here.")
    expect(messages(page).last).to_contain_text("word word")
    click(page, "Retry")
    expect(page.locator(".reply").last).to_have_text("Short.")
    menu(page, "", "Rename")
    page.get_by_role("textbox", name="Title").fill("Renamed")
    page.get_by_role("textbox", name="Title").press("Enter")
    expect(page.locator(".st-key-threads")).to_contain_text("Renamed")
    menu(page, "Renamed", "Delete")
    click(page, "Delete chat")
    expect(page.get_by_text("What should I remember?")).to_be_visible()
    assert anna.threads.all() == []


def test_it_listens_on_one_loopback_address_and_checks_the_host(url):
    port = urlsplit(url).port
    assert (status(port, "localhost"), status(port, "evil.example")) == (200, 400)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port), timeout=2)


def test_the_memories_page_edits_restores_pins_links_and_forgets_several(page, anna, model):
    model.script = [call("save_memory", fact="Lives in Kazan")]
    reply = anna.ask("I live in Kazan. Trains are late.")
    city, tea = reply.saved[0], anna.memories.save("Likes tea")
    click(page, "Memories")
    expect(page.get_by_text("2 memories of anna")).to_be_visible()
    press(page, f"pin_{tea.id}")
    expect(page.get_by_text("Pinned ·")).to_be_visible()
    press(page, f"edit_{city.id}")
    page.get_by_role("textbox", name="Fact").fill("Lives in Perm")
    click(page, "Save")
    expect(page.get_by_text("1 earlier wording")).to_be_visible()
    press(page, f"edit_{city.id}")
    click(page, "Restore")
    expect(page.get_by_test_id("stText")).to_have_text(["Likes tea", "Lives in Kazan"])
    assert anna.memories.get(tea.id).pinned and anna.memories.get(city.id).expires is None
    page.get_by_role("link", name="I live in Kazan").click()
    expect(page.locator(".st-key-found")).to_contain_text("Trains are late.")
    expect(messages(page).first).to_contain_text("Trains are late.")
    click(page, "Memories")
    for memory in (city, tea):
        settle(page)
        page.locator(f".st-key-select_{memory.id}_0 label").click()
    click(page, "Forget 2 selected")
    expect(page.get_by_role("dialog")).to_contain_text("You: I live in Kazan.")
    click(page, "Forget")
    expect(page.get_by_text("Forgot 2 memories and 1 mention in 1 chat")).to_be_visible()
    assert texts(anna, reply.thread)[0] == "[forgotten] Trains are late."


def test_a_temporary_chat_and_erasing_everything(page, anna, openai, home):
    anna.memories.save("Likes tea")
    click(page, "Temporary chat")
    expect(page.get_by_text("It reads no memory")).to_be_visible()
    say(page, "A fleeting thought")
    assert last_reply(page) == "OK."
    assert "Likes tea" not in str(openai.requests) and on_disk(home, "fleeting") == []
    click(page, "Memories")
    click(page, "Erase everything about me")
    page.get_by_text("I understand").click()
    click(page, "Erase everything")
    expect(page.get_by_text("0 memories of anna")).to_be_visible()


def test_a_fact_saved_over_mcp_shows_in_the_app(page):
    click(page, "Memories")
    with mcp_client("anna") as client:
        client.call("save_memory", fact="Indents with tabs")
    page.reload()
    expect(page.get_by_text("Indents with tabs", exact=True)).to_be_visible()
    expect(page.get_by_text("saved by another assistant")).to_be_visible()


def test_upload_preview_import_and_download(page, anna):
    def upload(name, content):
        settle(page)
        file = {"name": name, "mimeType": "text/plain", "buffer": content}
        page.get_by_test_id("stFileUploader").locator("input").set_input_files(file)

    click(page, "Import and export")
    upload("photo.txt", b"\xff\xd8\xff")
    expect(page.get_by_text("The file is not UTF-8 text")).to_be_visible()
    upload("facts.csv", b"Fact;Date\r\nKeeps bees;03/04/2025\r\n![x](/a.png);\r\nKeeps bees;")
    page.get_by_text("3 April").click()
    expect(page.get_by_text("2 memories to add, 0 already known, 1 to skip.")).to_be_visible()
    expect(page.get_by_text("[2025-04-03] Keeps bees")).to_be_visible()
    expect(page.get_by_text("![x](/a.png)")).to_be_visible()
    assert not anna.memories.all()
    click(page, "Import")
    expect(page.get_by_text("2 memories added, 0 already known, 1 skipped.")).to_be_visible()

    anna.memories.save("Saved after the page was drawn")
    with page.expect_download() as download:
        press(page, "export_json")
    assert download.value.path().read_text("utf-8") == anna.export()


def test_the_preview_asks_for_columns_switches_headings_and_follows_an_undo(page, anna):
    click(page, "Import and export")
    settle(page)
    table = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"Qui,Quoi\nOlga,Rows"}
    page.get_by_test_id("stFileUploader").locator("input").set_input_files(table)
    for column in ("Qui", "Quoi"):
        settle(page)
        page.get_by_role("combobox", name="The fact").fill(column)
        page.get_by_role("option", name=column).click()
    page.keyboard.press("Escape")
    expect(page.get_by_text(re.compile("Olga:.? Rows"))).to_be_visible()
    click(page, "Import")
    expect(page.get_by_text("1 memory added")).to_be_visible()

    page.get_by_text("Paste a list").click()
    page.get_by_label("One fact a line").fill("## Sport\n### Olga\n- Rows")
    click(page, "Preview")
    expect(page.get_by_text("1 memory to add")).to_be_visible()
    page.get_by_text("Sport", exact=True).click()
    expect(page.get_by_text("1 already known")).to_be_visible()
    click(page, "Undo")
    click(page, "Undo the import")
    expect(page.get_by_text("1 memory to add")).to_be_visible()
    click(page, "Import")
    expect(page.get_by_text("1 memory added")).to_be_visible()
    assert [memory.fact for memory in anna.memories.all()] == ["Olga: Rows"]


def test_an_archive_is_imported_searched_continued_and_forgotten_from(page, anna, openai):
    chats = [chatgpt(f"c{n}", f"Errand {n}", f"List {n}?", "Here.") for n in range(2_000)]
    chats[700] = chatgpt("old", "Moving", "I am moving to Tromsø. What do I pack?", "Warm boots.")
    data = zipped({"conversations-000.json": chats[:999], "conversations-001.json": chats[999:]})
    click(page, "Import and export")
    settle(page)
    upload = {"name": "export.zip", "mimeType": "application/zip", "buffer": data.getvalue()}
    page.get_by_test_id("stFileUploader").locator("input").set_input_files(upload)
    expect(page.get_by_text("can bring back what you have forgotten")).to_be_visible()
    page.get_by_text("] Errand 1 (2 messages)").click()
    click(page, "Import 1,999 of 2,000")
    expect(page.get_by_text("1,999 chats added, 0 already here, 1 skipped.")).to_be_visible()
    expect(page.get_by_text("Preparing search by meaning")).to_be_visible()

    page.get_by_placeholder("Search chats").fill("tromsø")
    page.keyboard.press("Enter")
    click(page, "Moving")
    expect(messages(page)).to_have_count(2)
    openai.script = ["And a lamp.", [call("forget_memory", fact="moving to Tromsø")], "Done."]
    say(page, "Anything else?")
    assert last_reply(page) == "And a lamp."
    say(page, "Forget the move.")
    click(page, "Forget")
    expect(messages(page).first).to_contain_text("[forgotten] What do I pack?")
    assert "Tromsø" not in anna.export()

    click(page, "Import and export")
    click(page, "Undo")
    click(page, "Undo the import")
    expect(page.get_by_text("Took back 1,998 chats.")).to_be_visible()


def test_on_a_phone_choosing_a_page_closes_the_sidebar(url):
    with open_page(viewport={"width": 390, "height": 760}) as page:
        page.goto(url)
        settle(page)
        page.get_by_test_id("stExpandSidebarButton").click()
        click(page, "Memories")
        expect(page.get_by_text("0 memories of anna")).to_be_visible()
        expect(page.get_by_test_id("stExpandSidebarButton")).to_be_visible()


def test_a_subject_a_message_and_a_refusal_are_handled_on_the_screen(page, anna):
    thread = anna.threads.add([("user", "i got a warning at work."), ("assistant", "Oh dear.")]).id
    page.goto(f"{page.url.partition('?')[0]}?page=memories")
    page.get_by_label("Search, add or forget").fill("the warning at work")
    click(page, "Forget…")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("i got a warning at work.")
    dialog.get_by_role("button", name="Forget", exact=True).click()
    expect(page.locator("body")).to_contain_text("Forgot 1 mention")

    page.get_by_label("Search, add or forget").fill("Gym locker PIN is 4821")
    click(page, "Add")
    dialog.get_by_role("button", name="Save it anyway").click()
    expect(page.locator("body")).to_contain_text("1 memory of anna")

    page.goto(f"{page.url.partition('?')[0]}?thread={thread}")
    expect(page.locator("body")).to_contain_text("Oh dear.")
    settle(page)
    page.locator("[class*=st-key-erase_] button:visible").last.click()
    expect(dialog).to_contain_text("Oh dear.")
    settle(page)
    dialog.get_by_role("button", name="Forget", exact=True).click()
    expect(page.locator("body")).to_contain_text("Forgot 1 mention")
    assert [message.text for message in anna.threads.messages(thread)] == ["[forgotten]"] * 2


def test_what_is_erased_on_the_screen_is_in_no_later_request(page, anna, openai):
    anna.preferences.update(instructions="Be brief. Never bring up my warning at work.")
    openai.script = [
        "Tartu is strict.",
        call("recall_memories", query="driving test Tartu"),
        "Yes.",
    ]
    for text in ("I failed my driving test in Tartu.", "i got a warning at work. I like soup."):
        say(page, text)
        settle(page)
    dialog, chat = page.get_by_role("dialog"), page.url
    page.locator("[class*=st-key-erase_] button:visible").first.click()
    expect(dialog).to_contain_text("Tartu is strict.")
    settle(page)
    dialog.get_by_role("button", name="Forget", exact=True).click()
    expect(page.locator("body")).to_contain_text("Forgot 2 mentions")

    click(page, "Memories")
    page.get_by_label("Search, add or forget").fill("the warning at work")
    click(page, "Forget…")
    expect(dialog).to_contain_text("In your standing instructions")
    settle(page)
    dialog.get_by_role("button", name="Forget", exact=True).click()
    expect(page.locator("body")).to_contain_text("Forgot 2 mentions")

    page.goto(chat)
    expect(page.locator("body")).to_contain_text("I like soup.")
    openai.requests.clear()
    openai.script = [call("recall_memories", chat="this"), "Go on."]
    say(page, "What have we talked about?")
    assert last_reply(page) == "Go on."
    sent = repr(openai.requests)
    assert "I like soup." in sent and "Be brief." in sent
    assert not [words for words in ("Tartu", "driving", "a warning", "my warning") if words in sent]
