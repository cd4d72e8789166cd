"""The pages, through Streamlit's AppTest: no browser needed."""

import os
import time

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from archives import chatgpt, file
from helpers import ROOT, facts, remember
from memory_tools import Choices
from memory_tools.testing import call
from openai_server import Status


@pytest.fixture
def app(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "app")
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
    press(app, "Use this key")
    assert "The API key is empty" in seen(app)
    app.text_input("api_key").input(" sk-pasted-key ")
    press(app, "Use this key")
    app.chat_input[0].set_value("Hi").run()
    assert "OK." in seen(app) and openai.requests[0]["key"] == "Bearer sk-pasted-key"
    assert "sk-pasted-key" in (home / ".env").read_text()


def test_a_failed_turn_shows_its_cause_and_can_be_retried(app, openai):
    openai.script = [Status(401), [call("save_memory", fact="Likes tea")], "Noted."]
    app.run().chat_input[0].set_value("I like tea.").run()
    assert "refused the API key" in seen(app) and "I like tea." in seen(app)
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
    app.run().text_input("new_fact").input("Lives in Kazan")
    press(app, "Add")
    assert facts(anna.memories.all()) == ["Lives in Kazan", "Allergic to nuts"]
    app.text_input("search_memories").input("What can't I eat?").run()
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
    assert seen(app).index("Simmer lentils") < seen(app).index("Oil the chain")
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
    app.run().text_input("search_memories").input("omar").run()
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
    assert [m.value for m in app.main.markdown] == ["**Health**", "**Interests**"]
    app.toggle[0].set_value(False).run()
    app.text_area[0].input("Use metric units.")
    press(app, "Keep instructions")
    assert anna.preferences.get() == Choices(saving=False, instructions="Use metric units.")
    assert "paused" in app.info[0].value


def test_the_owner_of_smollm2_is_offered_the_new_model(app, tmp_path):
    os.environ |= {"REMEMBRANCER_CACHE": str(tmp_path), "REMEMBRANCER_MODEL": "local"}
    (tmp_path / "smollm2-1.7b-instruct-q8").mkdir()
    app.query_params["page"] = "model"
    assert any("Download SmolLM3" in button.label for button in app.run().button)


def test_a_tick_holds_while_its_box_is_out_of_sight(app, anna, model, openai):
    thread = anna.threads.add([("user", " ".join(f"My Kazan trip {n}." for n in range(60)))]).id
    model.script = [call("forget_memory", fact=anna.memories.save("Lives in Kazan").id)]
    asked = anna.ask("Forget it.")
    last = next(m for m in asked.pending_forget.mentions if m.text == "My Kazan trip 55.")
    app.query_params.update(thread=asked.thread)
    app.run().toggle(key="forget_sure").set_value(True).run()
    app.checkbox(key=f"forget_{last.id}").uncheck().run()
    app.toggle(key="forget_sure").set_value(False).run()
    app.button(key="forget_yes").click().run()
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
