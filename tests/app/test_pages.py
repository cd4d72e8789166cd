"""The pages, through Streamlit's AppTest: no browser needed."""

import os
import re
import time
from datetime import date, timedelta

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from answers import answering
from archives import MARCH, chatgpt, file
from documents import photo
from helpers import ROOT, facts, free_port, remember, run_process, said, texts
from memory_tools import Assistant, Choices, clock, load_settings
from memory_tools.testing import call
from openai_server import Status


@pytest.fixture
def app(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "app")
    run_once = AppTest._run

    def run_until_replied(app, *arguments, **options):
        """AppTest does not repeat a fragment, as a browser does while a reply is written."""
        run_once(app, *arguments, **options)
        while any(button.label == "Stop" or button.key == "cancel" for button in app.button):
            time.sleep(0.1)
            run_once(app)
        return app

    monkeypatch.setattr(AppTest, "_run", run_until_replied)
    yield AppTest.from_file(ROOT / "app" / "main.py", default_timeout=120)
    st.cache_resource.clear()


def seen(app):
    """All the text on the page."""
    assert not app.exception
    plain = [
        e.value for kind in ("text", "error", "warning", "caption", "title") for e in app.get(kind)
    ]
    return "\n".join(plain + [element.proto.body for element in app.get("html")]).replace("\\", "")


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()


def test_the_first_screen_takes_a_key(app, openai, home):
    del os.environ["OPENAI_API_KEY"]
    app.run()
    assert "Use the embedded model" in [button.label for button in app.button]
    assert not app.chat_input
    app.text_input("api_key_openai").input("hello")
    press(app, "Try it and connect")
    assert "too short" in seen(app) and not (home / ".env").exists()
    app.text_input("api_key_openai").input(" sk-pasted-key ")
    press(app, "Try it and connect")
    app.chat_input[0].set_value("Hi").run()
    assert "OK." in seen(app) and openai.requests[0]["key"] == "Bearer sk-pasted-key"
    assert "sk-pasted-key" in (home / ".env").read_text()


def test_a_failed_turn_shows_its_cause_and_can_be_retried(app, openai):
    openai.script = [Status(401), [call("save_memory", fact="Likes tea")], "Noted."]
    app.run().chat_input[0].set_value("I like tea.").run()
    failed = next(button.key for button in app.button if str(button.key).startswith("open_"))
    press(app, "New chat")
    openai.script.insert(0, "Hello.")
    app.chat_input[0].set_value("Elsewhere").run()
    app.button(failed).click().run()
    assert "refused the API key" in seen(app) and "I like tea." in seen(app)
    assert "Check the model" in [button.label for button in app.button]
    press(app, "Retry")
    assert "Noted." in seen(app) and 'saved" dir="auto">Likes tea' in seen(app)


def test_an_oversized_message_goes_back_into_the_box(app, openai):
    app.run().chat_input[0].set_value("x" * 100_001).run()
    assert "the limit is 100,000" in seen(app)
    assert app.chat_input[0].proto.value == "x" * 100_001 and not openai.requests


def test_the_demo_gives_two_users_two_cities(app, openai):
    press(app.run(), "Ask as demo-anna")
    press(app, "New chat")
    press(app, "Ask as demo-bob")
    first, second = map(str, openai.requests)
    assert "Kazan" in first and "Lisbon" not in first
    assert "Lisbon" in second and "Kazan" not in second


def test_another_users_thread_is_not_shown(app, anna, openai):
    app.query_params.update(user="bob", thread=anna.ask("My secret").thread)
    assert "no such chat" in seen(app.run()) and "My secret" not in seen(app)


def test_the_memories_page_adds_and_searches(app, anna):
    anna.memories.save("Allergic to nuts")
    app.query_params["page"] = "memories"
    app.run().text_input("words_anna").input("Lives in Kazan")
    press(app, "Add")
    assert facts(anna.memories.all()) == ["Lives in Kazan", "Allergic to nuts"]
    app.text_input("words_anna").input("What can't I eat?")
    press(app, "Search")
    assert seen(app).index("Allergic to nuts") < seen(app).index("Lives in Kazan")


def test_memory_storage_is_warned_about(app, openai):
    os.environ["REMEMBRANCER_STORE"] = "memory"
    assert "lost when the app stops" in seen(app.run())


def test_a_damaged_file_is_explained(app, home):
    home.mkdir()
    (home / "memories.sqlite").write_text("junk" * 500)
    assert "It looks damaged" in seen(app.run())


def test_the_sidebar_searches_chats_and_a_reply_links_to_one(app, anna, openai):
    recipe = anna.threads.add([("user", "Dinner?"), ("assistant", "Simmer lentils with sumac.")])
    anna.threads.add([("user", "Bike?"), ("assistant", "Oil the chain.")])
    openai.script = [[call("recall_memories", query="lentils")]]
    app.run().chat_input[0].set_value("What was that recipe?").run()
    assert f"thread={recipe.id}" in seen(app)
    app.text_input("search_chats_anna").input("sumac").run()
    assert "Simmer lentils" in seen(app) and "No chat has" not in seen(app)
    app.button(f"open_{recipe.id}").click().run()
    assert "Dinner?" in [text.value for text in app.text]


def test_a_pasted_list_is_previewed_for_this_user_only(app, anna):
    app.query_params["page"] = "transfer"
    app.run().segmented_control[0].set_value("Paste a list").run()
    app.text_area[0].input("- Keeps bees\n- Rows").run()
    assert [box.label for box in app.checkbox] == ["Keeps bees", "Rows"] and not anna.memories.all()
    app.query_params["user"] = "bob"
    assert not app.run().checkbox


def test_a_temporary_chat_that_is_gone_does_not_become_an_ordinary_one(app, anna, openai):
    app.query_params.update(page="temporary", thread="gone")
    app.run().chat_input[0].set_value("I have diabetes.").run()
    assert "OK." in seen(app) and not anna.threads.all() and "tools" not in str(openai.requests)


def test_a_chat_is_found_by_its_title(app, anna, openai):
    anna.threads.rename(anna.threads.add([("user", "Hi")]).id, "Wedding budget")
    anna.threads.add([("user", "What is my budget for the mortgage?")])
    app.run().text_input("search_chats_anna").input("wedding BUDGET").run()
    assert next(b.label for b in app.button if str(b.key).startswith("open_")) == "Wedding budget"


def test_every_memory_with_a_text_can_be_found_and_selected(app, anna):
    remember(anna, ["Keeps bees", *(f"Lent Omar book {n}" for n in range(40))])
    app.query_params["page"] = "memories"
    app.run().text_input("words_anna").input("omar")
    press(app, "Search")
    assert "40 memories with that text" in seen(app)
    app.checkbox[0].check().run()
    press(app, "Select all 40")
    assert all(box.value for box in app.checkbox)
    press(app, "Clear")
    assert not any(box.value for box in app.checkbox)


def test_a_save_and_an_update_are_undone_with_one_click(app, openai, anna):
    home = anna.memories.save("Lives in Leeds")
    saves = [{"fact": "Lives in Porto", "replaces": home.id}, {"fact": "Has a cat"}]
    openai.script = [[call("save_memory", **arguments) for arguments in saves], "Noted."]
    app.run().chat_input[0].set_value("I moved, with my pet.").run()
    assert "Before: Lives in Leeds" in seen(app) and "Has a cat" in seen(app)
    press(app, "Undo")
    press(app, "Undo")
    assert anna.memories.all() == [home] and "Undo" not in [button.label for button in app.button]


def test_the_memories_page_has_topics_and_preferences(app, openai, anna):
    remember(anna, ["Plays chess", "Allergic to nuts", "Takes insulin"])
    app.query_params["page"] = "memories"
    app.run()
    assert re.findall(r"(Health|Interests) ·", seen(app)) == ["Health", "Health", "Interests"]
    app.toggle[0].set_value(False).run()
    app.text_area[0].input("Use metric units.")
    press(app, "Keep instructions")
    assert anna.preferences.get() == Choices(saving=False, instructions="Use metric units.")
    assert "paused" in app.info[0].value


def test_a_tick_holds_while_its_box_is_out_of_sight(app, anna, model, openai):
    thread = anna.threads.add([("user", " ".join(f"My Kazan trip {n}." for n in range(60)))]).id
    model.script = [call("forget_memory", fact=anna.memories.save("Lives in Kazan").id)]
    asked = anna.ask("Forget it.")
    last = next(m for m in asked.pending_forget.mentions if m.text == "My Kazan trip 55.")
    app.query_params.update(thread=asked.thread)
    key = f"forget_{asked.thread}"
    app.run().button(key=f"{key}_sure_show").click()
    app.run().text_input(key=f"{key}_sure_filter").set_value("trip 55").run()
    app.checkbox(key=f"{key}_sure_{last.id}").uncheck().run()
    app.text_input(key=f"{key}_sure_filter").set_value("").run()
    assert last.text not in str([box.label for box in app.checkbox]).replace("\\", "")
    app.button(key=f"{key}_yes").click().run()
    assert anna.threads.messages(thread)[0].text.replace("[forgotten]", "").strip() == last.text


def test_facts_found_in_imported_chats_are_kept_only_if_ticked(app, anna, openai):
    anna.import_file(file([chatgpt("c1", "Me", "I row and I sing.")]))
    openai.script = ["SELF: Rows\nSELF: Sings", "NONE"]
    app.query_params["page"] = "transfer"
    press(app.run(), "Read the newest 1 chat")
    while not app.run().checkbox:
        time.sleep(0.1)
    app.checkbox[1].check().run()
    press(app, "Keep 1")
    assert facts(anna.memories.all()) == ["Sings"]


def field(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def edit(app, memory):
    app.query_params["page"] = "memories"
    return app.run().button(f"edit_{memory.id}").click().run()


def test_a_last_day_is_saved_however_far_and_stays_with_its_wording(app, anna):
    city = anna.memories.save("Lives in Perm", replaces=anna.memories.save("Lives in Tartu").id)
    for typed in ("2045-06", "2045/06/01"):
        next(it for it in edit(app, city).text_input if "last day" in it.label).input(typed)
        press(app, "Save")
        assert ("is not a date" in seen(app)) == (typed == "2045-06")
    press(edit(app, city), "Restore")
    (city,) = anna.memories.all()
    assert (city.fact, city.expires) == ("Lives in Tartu", None)
    assert city.history[-1].expires == date(2045, 6, 1)


def test_rewording_to_anothers_text_is_asked_first_and_loses_nothing(app, anna):
    anna.memories.save("Likes tea", pinned=True, expires="2040-01-01")
    field(edit(app, anna.memories.save("Likes coffee")).text_area, "Fact").input("likes tea")
    press(app, "Save")
    assert len(anna.memories.all()) == 2
    press(app, "Merge")
    (both,) = anna.memories.all()
    assert (both.pinned, both.expires, facts(both.history)) == (
        True,
        date(2040, 1, 1),
        ["Likes coffee"],
    )


def test_mending_a_typo_keeps_the_link_to_the_message(app, anna, model):
    model.script = [call("save_memory", fact="Keeps bes")]
    (bees,) = anna.ask("I keep bees.").saved
    field(edit(app, bees).text_area, "Fact").input("Keeps bees")
    press(app, "Save")
    assert f"message={bees.source.message}" in seen(app) and anna.memories.find("Keeps bees")


def test_saving_a_known_fact_again_reports_what_changed(app, anna, openai):
    anna.memories.save("Rows")
    anna.memories.save("Is on call", expires="2020-01-01")
    openai.script = [[call("save_memory", fact="Rows", pinned=True)]]
    assert "Rows (now pinned" in seen(app.run().chat_input[0].set_value("Pin it.").run())
    press(app, "Memories")
    app.text_input("words_anna").input("Is on call")
    press(app, "Add")
    assert "holds again" in app.toast[0].value


def test_search_lists_each_chat_once_and_labels_what_is_only_near(app, anna, openai):
    said(anna, *(f"Python question {n}" for n in range(120)))
    said(anna, "Well, one two three four five, I like python")
    said(anna, "A python ate it")
    said(anna, "Soup?")
    app.run().text_input("search_chats_anna").input("python").run()
    assert seen(app).count('"note excerpt"') == 3 and "four five, I like python" in seen(app)
    app.text_input("search_chats_anna").input("snake").run()
    assert seen(app).index("No chat has those words") < seen(app).index("Guesses")


def test_a_hosted_model_gets_passages_only_after_a_yes(app, anna, openai):
    source = said(anna, "My daughter Ines is allergic to cashews.")
    app.run().chat_input[0].set_value("Which cake for Ines?").run()
    assert "cashews" not in str(openai.requests[-1])
    del app.query_params["thread"]
    next(button for button in app.run().button if button.label.startswith("Yes, bring")).click()
    assert "Bring up earlier" not in seen(app.run())
    app.chat_input[0].set_value("What may Ines not eat?").run()
    assert "cashews" in str(openai.requests[-1]) and f"thread={source}" in seen(app)


def test_chats_are_grouped_by_date(app, anna, openai):
    for at in (clock.now(), clock.now() - timedelta(days=1), MARCH):
        anna.threads.add([("user", "Hi")], at=at)
    groups = re.findall(r'note group" dir="auto">([^<]+)', seen(app.run()))
    assert groups == ["Today", "Yesterday", "March 2024"]


def test_a_user_like_another_is_asked_about_and_an_added_one_is_kept(app, assistant, openai):
    for name in ("Tess", "tess"):
        field(app.run().button("add_user").click().run().text_input, "Name").input(name)
        press(app, "Add")
    assert assistant.users() == ["Tess"]
    press(app, "Add tess as another user")
    assert assistant.users() == ["Tess", "tess"]


def test_regenerating_and_editing_the_last_message(app, anna, openai):
    openai.script = [[call("save_memory", fact="Has a cat")], "First.", "Second.", "Third."]
    app.run().chat_input[0].set_value("I have a cat.").run()
    press(app, "Regenerate")
    (thread,) = anna.threads.all()
    assert texts(anna, thread.id) == ["I have a cat.", "Second."] and anna.memories.all()
    press(app, "Edit my message")
    assert app.checkbox[0].label == "Undo “Has a cat”"
    app.text_area[0].input("I have a car.")
    press(app, "Send")
    assert texts(anna, thread.id) == ["I have a car.", "Third."] and not anna.memories.all()
    assert anna.threads.all()[0].title == "I have a car." and "cat." not in str(openai.requests[-1])


def test_a_memory_edited_by_hand_is_not_offered_for_undoing(app, anna, openai):
    openai.script = [[call("save_memory", fact="Keeps bes")]]
    app.run().chat_input[0].set_value("I keep bees.").run()
    anna.memories.edit(anna.memories.all()[0].id, "Keeps bees", pinned=False, expires=None)
    assert "Undo" not in [button.label for button in app.run().button]
    press(app, "Edit my message")
    assert app.text_area and not app.checkbox


def test_data_used_with_sign_in_does_not_open_without_it(app, assistant, openai):
    assistant.access.guard()
    assert "--no-sign-in" in seen(app.run()) and not app.chat_input
    done = run_process("--port", str(free_port()))
    assert done.returncode == 1 and "--no-sign-in" in done.stderr
    os.environ["REMEMBRANCER_NO_SIGN_IN"] = "true"
    st.cache_resource.clear()  # as a restart does
    assert app.run().chat_input


@pytest.mark.parametrize(
    ("reply", "html"),
    [
        ("2*3*4 = 24 and 2**8, *so*", "2*3*4 = 24 and 2**8, <em>so</em>"),
        ("From $5 to $10, or US$3-$4", "<p>From $5 to $10, or US$3-$4</p>"),
        (r"\( x^2 \)", "formula inline"),
        ("So $x+1$, or $f(x)$.", 'data-tex="x%2B1"'),
        ("**Ramiro** ($$–$$$): seafood", "<strong>Ramiro</strong> ($$–$$$): seafood"),
        ("Ramiro ($$) and Taberna ($$)", "<p>Ramiro ($$) and Taberna ($$)</p>"),
        ("$$ is cheap, $$$$ is not; 5$/10$", "<p>$$ is cheap, $$$$ is not; 5$/10$</p>"),
        ("cd $HOME/$USER, $5 or $ 6", "<p>cd $HOME/$USER, $5 or $ 6</p>"),
        ("```rust\nfn a\n```", '<span class="language">rust</span>'),
        ("($5/US$), US$5 or 10$", "<p>($5/US$), US$5 or 10$</p>"),
        ("$100=€92, or 100$.", "<p>$100=€92, or 100$.</p>"),
        ("Cheap ($$), see my_notes ($$)", "<p>Cheap ($$), see my_notes ($$)</p>"),
        ("CO$_2$", 'data-tex="_2"'),
        ("$1/N$", 'data-tex="1/N"'),
        ("$Na^+$", "formula inline"),
        ("$y = ln x$", "formula inline"),
        ("Price: $$\nNice food\nPrice: $$", "Nice food<br"),
        ("$$a + b.$$", "formula displayed"),
        ("So $sin(x)$ on $[0,1)$", 'data-tex="%5B0%2C1%29"'),
        ("> $$\n> x\n> $$", 'data-tex="%0Ax%0A"'),
        ("Thus\n$$\na\n- b\n$$", "formula displayed"),
        (r"`\(x\)` and \[1\]", r"<code>\(x\)</code> and [1]"),
        (r"\(\href{javascript:x}{\text{<img src=x>}}\)", "&lt;img"),
        ("See example.com or main.py", "example.com</a> or main.py"),
        ("|a|\n|-|\n|b<br>c|", "b<br>c"),
        ("```python\nimport a\n```", '<span class="kn">import</span>'),
    ],
)
def test_a_reply_reads_well(app, reply, html):
    from reply_html import html_of

    assert html in html_of(reply) and "href=&quot;" not in html_of(reply)


def test_a_review_is_offered_applied_and_undone(app, anna, model, openai):
    for days, fact in ((9, "Lives in Leeds"), (5, "Lives in Porto")):
        anna.memories.save(fact, at=clock.now() - timedelta(days))
    app.query_params["page"] = "review"
    assert "6 short calls at most" in seen(app.run())
    answering(model, pair="CHANGED")
    anna.review_memories()
    app.query_params["page"] = "memories"
    press(app.run(), "Review 1 suggestion")
    press(app, "End 1 memory")
    assert facts(anna.memories.all()) == ["Lives in Porto"]
    press(app, "Undo")
    assert len(anna.memories.all()) == 2


def test_a_receipt_undoes_an_ending_and_an_offer_can_be_taken(app, anna, model, openai):
    car = anna.memories.save("Drives a Fiat")
    model.script = [call("save_memory", fact=car.id, ended=True)]
    app.query_params["thread"] = anna.ask("Sold it.").thread
    assert 'ended" dir="auto">Drives a Fiat' in seen(app.run())
    press(app, "Undo")
    assert anna.memories.all() == [car]
    with Assistant.open(model=model, settings=load_settings(notice=True)) as noticing:
        answering(model, news="Tells: The writer has sold a car.", pair="CHANGED?")
        app.query_params["thread"] = noticing.user("anna").ask("sold the car").thread
    assert "No longer true? Drives a Fiat" in seen(app.run())
    press(app, "End it")
    assert anna.memories.all() == []


def test_a_draft_stays_when_its_chat_is_gone_or_its_image_is_refused(app, anna, openai):
    os.environ["REMEMBRANCER_MODEL"] = "openai:tiny"
    app.query_params["thread"] = thread = said(anna, "Hi")
    app.run().chat_input[0].set_value("My long text")
    anna.threads.delete(thread)
    assert "no such chat" in seen(app.run()) and app.chat_input[0].proto.value == "My long text"
    app.chat_input[0].set_value("What is it?").upload("a.jpg", photo().getvalue()).run()
    assert "not known to take images" in seen(app) and "your message: a.jpg" in seen(app)
    assert app.chat_input[0].proto.value == "What is it?" and not openai.requests
    app.button("unattach_0").click().run().chat_input[0].set_value("Hi").run()
    assert openai.requests and "a.jpg" not in seen(app)


def test_a_new_temporary_chat_ends_the_old_one(app, openai):
    app.query_params["page"] = "temporary"
    old = app.run().chat_input[0].set_value("Private").run().query_params["thread"]
    press(app, "Temporary chat")
    app.query_params["thread"] = old
    assert "Private" not in seen(app.run())


def test_the_demo_starts_clean(app, assistant, openai):
    assistant.user("demo-anna").memories.save("Lives in Perm")
    press(app.run(), "Ask as demo-anna")
    assert facts(assistant.user("demo-anna").memories.all()) == ["Lives in Kazan"]
