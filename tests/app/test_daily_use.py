"""Files, and pages that are quick to read, in Chromium."""

import pytest
from playwright.sync_api import expect

from browser import click, last_reply, menu, open_page, running_app, say, settle
from documents import lease
from helpers import on_disk, remember, said
from memory_tools.testing import call

pytestmark = pytest.mark.browser
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 760}


@pytest.fixture
def url(openai):
    with running_app() as url:
        yield url


def test_a_pdf_is_attached_found_from_another_chat_and_forgotten_from(url, anna, openai, home):
    def answer(body):
        return "Odalys Brannigan." if "Odalys" in str(body) else "?"

    with open_page(viewport=LAPTOP) as page:
        page.goto(url)
        settle(page)
        file = {"name": "lease.pdf", "mimeType": "application/pdf", "buffer": lease().getvalue()}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_test_id("stChatInputSubmitButton")).to_be_enabled()
        say(page, "Here is my lease.")
        expect(page.locator(".note.file")).to_have_text("lease.pdf · 40 pages")
        expect(page.get_by_text("read its best passages")).to_be_visible(timeout=120_000)
        click(page, "New chat")
        openai.script = [[call("recall_memories", query="who lets my flat?")], answer]
        say(page, "Who lets my flat?")
        assert last_reply(page) == "Odalys Brannigan."
        page.get_by_role("link", name="lease.pdf, page 31").click()
        expect(page.locator(".st-key-found")).to_contain_text("4 Quay Street")

        click(page, "Memories")
        page.get_by_label("Search, add or forget").fill("Odalys Brannigan")
        click(page, "Forget…")
        expect(page.get_by_role("dialog")).to_contain_text("3 mentions in 2 chats will go")
        click(page, "Forget")
        expect(page.get_by_text("Forgot 3 mentions")).to_be_visible()
        openai.requests.clear()
        for title in ("Here is my lease.", "Who lets my flat?"):
            click(page, title)
            openai.script = [[call("recall_memories", query="landlord, signed")], answer]
            say(page, "Who is the landlord?")
            assert last_reply(page) == "?"
    assert "Brannigan" not in str(openai.requests) + anna.export()
    assert on_disk(home, "Odalys", "Brannigan") == []


def test_formulas_are_typeset_and_only_they_scroll_on_a_phone(url, anna):
    formulas = [
        r"\[ \begin{aligned} 2x + 6 &= 14 \\ 2x &= 8 \end{aligned} \]",
        r"\( \boxed{x} \) and $x+1$",
        r"$$" + " + ".join(f"a_{{{n}}}" for n in range(40)) + "$$",
        r"\(\href{http://127.0.0.1:9/a}{b} \includegraphics{http://127.0.0.1:9/c.png}\) \(\frac{\)",
    ]
    thread = said(anna, "Solve it.", "\n\n".join(formulas))
    with open_page(viewport=PHONE) as page:
        page.goto(f"{url}/?thread={thread}")
        expect(page.locator(".reply .katex")).to_have_count(5)
        expect(page.locator(".reply .mtable")).to_be_visible()
        assert page.locator(".reply .fbox").bounding_box()["width"] > 10
        expect(page.locator(".reply :is(a, img)")).to_have_count(0)
        expect(page.locator(".reply")).to_contain_text(r"\(\frac{\)")
        is_wider = "it => it.scrollWidth > it.clientWidth"
        assert page.locator(".formula.displayed").last.evaluate(is_wider)
        assert not page.get_by_test_id("stAppScrollToBottomContainer").evaluate(is_wider)


def test_a_result_opens_at_its_words_each_time_and_any_chat_has_a_menu(url, anna):
    said(anna, "Older", "Fine.")
    said(anna, "Herbs", "\n\n".join([*["Dill is good."] * 80, "Lovage is best."]), *["More"] * 20)
    with open_page(viewport=LAPTOP) as page:
        page.goto(url)
        menu(page, "Older", "Pin")
        expect(page.locator(".note.group").first).to_have_text("Pinned")
        assert "thread=" not in page.url and anna.threads.all()[1].pinned
        page.get_by_placeholder("Search chats").fill("lovage")
        page.keyboard.press("Enter")
        expect(page.locator(".note.excerpt").first).to_be_visible()
        for _ in range(2):
            click(page, "Herbs")
            expect(page.locator("mark")).to_be_in_viewport()
            page.mouse.move(700, 400)
            page.mouse.wheel(0, -9_000)
            expect(page.locator("mark")).not_to_be_in_viewport()


def test_a_dozen_memories_fit_and_a_search_starts_at_its_first_page(url, anna, assistant):
    remember(anna, (f"Lent Omar book {n}" for n in range(50)))
    assistant.add_user("bob")
    with open_page(viewport=LAPTOP) as page:
        page.goto(f"{url}/?page=memories")
        expect(page.locator("[class*=st-key-memory_row_]").nth(11)).to_be_in_viewport(ratio=1)
        expect(page.get_by_text("Save from chats")).to_be_in_viewport()
        pages, box = page.get_by_test_id("stPagination"), page.get_by_label("Search, add or forget")
        pages.get_by_test_id("stPaginationPage").filter(visible=True).first.click()
        box.fill("omar")
        box.press("Enter")
        expect(page.get_by_text("50 memories with that text")).to_be_visible()
        expect(pages.locator("[aria-current=page]:visible")).to_have_text("1")
        page.get_by_role("combobox", name="User").fill("bob")
        page.keyboard.press("Enter")
        expect(page.get_by_text("0 memories of bob")).to_be_visible()
        expect(box).to_have_value("")


def test_the_question_opens_with_the_fact_and_the_counts_on_a_phone(url, anna, model):
    fact = anna.memories.save("Has glaucoma")
    for n in range(14):
        said(anna, f"My glaucoma was bad on day {n}.")
    model.script = [call("forget_memory", fact=fact.id)]
    thread = anna.ask("Forget my glaucoma.").thread
    with open_page(viewport=PHONE) as page:
        page.goto(f"{url}/?thread={thread}")
        counts, question = page.locator(".note.counts"), page.locator(".st-key-question")
        expect(counts).to_contain_text("1 memory and 15 mentions in 15 chats")
        expect(question.locator("strong")).to_be_in_viewport()
        expect(question.get_by_role("button", name="Forget", exact=True)).to_be_in_viewport()
        expect(question.get_by_role("checkbox")).to_have_count(4)
        click(page, "Untick all 15")
        expect(counts).to_contain_text("0 mentions")
        click(page, "Show all 15")
        expect(question.get_by_role("checkbox")).to_have_count(16)
