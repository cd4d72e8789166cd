"""What a page sends may be out of date, or may fail. Nothing is lost by it."""

import os
import time
from datetime import date
from unittest.mock import Mock

import pytest
import streamlit as st
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from faults import open_assistant
from helpers import ROOT, facts, texts
from memory_tools.testing import call
from openai_server import Status

NIGHTS, DAYS = "I work night shifts.", "I work day shifts."
PAST, FAR = date(2020, 1, 1), date(2999, 1, 1)


@pytest.fixture
def assistant(model):
    """The other tab."""
    with open_assistant(model) as assistant:
        yield assistant


@pytest.fixture
def app(monkeypatch, openai):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    monkeypatch.syspath_prepend(ROOT / "app")
    # Each AppTest reads every installed package's metadata for components, and we use none.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
    yield AppTest.from_file(ROOT / "app" / "main.py", default_timeout=120)
    st.cache_resource.clear()


def settled(app):
    """AppTest does not repeat a fragment, as a browser does while a reply is written."""
    app.run()
    while buttons(app, "Stop"):
        time.sleep(0.05)
        app.run()
    assert not app.exception
    return app


def buttons(app, label):
    return [button for button in app.button if button.label == label]


def press(app, label):
    buttons(app, label)[0].click()
    return settled(app)


def field(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def seen(app):
    """All the text on the page."""
    plain = [e.value for kind in ("text", "error", "warning", "caption") for e in app.get(kind)]
    html = [element.proto.body for element in app.get("html")]
    shown = [body for body in html if not body.startswith(("<script", "<style"))]
    return "\n".join(plain + shown).replace("\\", "")


def refused(app):
    return bool(app.error or app.warning)


def open_chat(app, thread):
    app.query_params["thread"] = thread
    return settled(app)


def open_dialog(app, memory):
    app.query_params["page"] = "memories"
    app.run().button(f"edit_{memory.id}").click()
    return settled(app)


def tell(user, model, text, fact, thread=None, **more):
    """The memory that this message saves."""
    model.script = [call("save_memory", fact=fact, **more), "Noted."]
    return user.ask(text, thread).saved[0]


@pytest.fixture
def thread(anna, model):
    return tell(anna, model, NIGHTS, "Works night shifts").source.thread


def test_a_failed_regenerate_shows_its_cause_and_the_old_reply(app, anna, openai, thread):
    openai.script = [Status(401)]
    press(open_chat(app, thread), "Regenerate")
    assert texts(anna, thread) == [NIGHTS, "Noted."]
    assert "Noted." in seen(app) and "refused the API key" in seen(app)


@pytest.mark.parametrize(
    "first", [[], [[call("save_memory", fact="Works day shifts")]]], ids=["at once", "after a save"]
)
def test_a_failed_edit_loses_nothing_and_can_be_sent_again(app, anna, openai, thread, first):
    openai.script = [*first, Status(401), [call("save_memory", fact="Works day shifts")], "Fine."]
    press(open_chat(app, thread), "Edit my message").text_area[0].input(DAYS)
    press(app, "Send")
    assert texts(anna, thread) == [NIGHTS, "Noted."]
    assert facts(anna.memories.all()) == ["Works night shifts"]
    assert "refused the API key" in seen(app)
    if not app.text_area:
        press(app, "Edit my message")
    assert app.text_area[0].value == DAYS
    press(app, "Send")
    assert texts(anna, thread) == [DAYS, "Fine."]
    assert facts(anna.memories.all()) == ["Works day shifts"]


@pytest.mark.parametrize("other_tab", ["start", "start_again"], ids=["sends", "edits"])
def test_an_edit_is_refused_once_the_chat_has_moved_on(app, anna, openai, thread, other_tab):
    press(open_chat(app, thread), "Edit my message").text_area[0].input(DAYS)
    getattr(anna, other_tab)(thread=thread, text="My sister is visiting.").join()
    before = anna.export()
    press(app, "Send")
    assert "My sister is visiting." in texts(anna, thread)
    assert anna.export() == before and refused(app) and not openai.requests


def test_regenerate_does_not_replace_a_reply_that_the_page_never_showed(app, anna, thread):
    open_chat(app, thread)
    anna.ask("My sister is visiting.", thread)
    before = anna.export()
    press(app, "Regenerate")
    assert anna.export() == before and "My sister is visiting." in seen(app)


def test_saving_a_pin_does_not_bring_back_the_old_text(app, anna):
    city = anna.memories.save("Lives in Kazan")
    field(open_dialog(app, city).checkbox, "Pinned").check()
    anna.memories.save("Lives in Oslo", replaces=city.id)
    press(app, "Save")
    (now,) = anna.memories.all()
    assert now.fact == "Lives in Oslo" and (now.pinned or refused(app))


def test_saving_a_text_does_not_drop_a_new_pin_or_last_day(app, anna):
    city = anna.memories.save("Lives in Kazan")
    field(open_dialog(app, city).text_area, "Fact").input("Lives in Oslo")
    anna.memories.save("Lives in Kazan", pinned=True, expires=FAR)
    press(app, "Save")
    (now,) = anna.memories.all()
    assert (now.pinned, now.expires) == (True, FAR)
    assert now.fact == "Lives in Oslo" or refused(app)


def test_a_merge_does_not_swallow_a_wording_that_it_never_showed(app, anna):
    anna.memories.save("Likes tea")
    coffee = anna.memories.save("Likes coffee")
    field(open_dialog(app, coffee).text_area, "Fact").input("Likes tea")
    press(app, "Save")
    anna.memories.save("Is allergic to coffee", replaces=coffee.id)
    press(app, "Merge")
    assert facts(anna.memories.all()) == ["Is allergic to coffee", "Likes tea"]


def test_restore_does_not_bring_back_a_wording_that_was_forgotten_meanwhile(app, anna):
    city = anna.memories.save("Lives in Oslo", replaces=anna.memories.save("Lives in Kazan").id)
    open_dialog(app, city)
    assert anna.forget(anna.plan_forget(about="Lives in Kazan")).wordings == 1
    press(app, "Restore")
    assert facts(anna.memories.all()) == ["Lives in Oslo"] and "Kazan" not in anna.export()


@pytest.mark.parametrize(("its_own", "the_others"), [(None, PAST), (FAR, None), (None, FAR)])
def test_restore_gives_a_wording_its_own_last_day_and_link(app, anna, model, its_own, the_others):
    porto = tell(anna, model, "I live in Porto.", "Lives in Porto")
    anna.memories.expire(porto.id, its_own)
    tell(anna, model, "I am in Madrid.", "Is staying in Madrid", replaces=porto.id)
    press(open_dialog(app, anna.memories.expire(porto.id, the_others)), "Restore")
    now = anna.memories.get(porto.id)
    assert (now.fact, now.expires, now.source) == ("Lives in Porto", its_own, porto.source)
    assert f"message={porto.source.message}" in seen(app)


@pytest.mark.parametrize("back", ["restored", "said again", "in other letters", "merged"])
def test_no_earlier_wording_is_listed_that_equals_the_current_one(app, anna, back):
    memories = anna.memories
    id = memories.save("Lives in Porto").id
    memories.save("Is staying in Madrid", replaces=id)
    if back == "restored":
        memories.restore(id)
    elif back == "merged":
        memories.save("Lives in Porto")
        memories.edit(id, "Lives in Porto", pinned=False, expires=None, merge=True)
    else:
        memories.save("Lives in Porto" if back == "said again" else "lives in porto.", replaces=id)
    open_dialog(app, memories.get(id))
    assert len(buttons(app, "Restore")) == len(buttons(app, "Forget")) == 1
    press(app, "Restore")
    assert facts(memories.all()) == ["Is staying in Madrid"]


def test_merging_an_ended_memory_into_a_live_one_leaves_it_live(app, anna):
    anna.memories.save("Allergic to nuts", pinned=True)
    ended = anna.memories.save("Avoids nuts", expires=PAST)
    field(open_dialog(app, ended).text_area, "Fact").input("Allergic to nuts")
    press(press(app, "Save"), "Merge")
    assert [(m.fact, m.pinned) for m in anna.memories.all()] == [("Allergic to nuts", True)]


@pytest.mark.parametrize("before", ["by hand", "pinned, with a last day", "in this chat"])
def test_the_receipt_of_an_update_says_that_it_was_undone(app, anna, model, before):
    if before == "in this chat":
        city = tell(anna, model, "I live in Kazan.", "Lives in Kazan")
    else:
        more = {} if before == "by hand" else {"pinned": True, "expires": FAR}
        city = anna.memories.save("Lives in Kazan", **more)
    moved = tell(anna, model, "I moved.", "Lives in Oslo", city.source.thread, replaces=city.id)
    assert "undone" not in seen(open_chat(app, moved.source.thread)).lower()
    buttons(app, "Undo")[-1].click()
    assert "undone" in seen(settled(app)).lower() and "(now " not in seen(app)
    assert anna.memories.all() == [city]


def test_it_says_so_in_any_tab_and_not_of_a_pin(app, anna, model):
    city = anna.memories.save("Lives in Kazan")
    moved = tell(anna, model, "I moved.", "Lives in Oslo", replaces=city.id).source
    anna.memories.undo(city.id, moved.message)
    anna.memories.save("Rows")
    tell(anna, model, "Pin my sport.", "Rows", moved.thread, pinned=True)
    page = seen(open_chat(app, moved.thread))
    assert page.lower().count("undone") == 1 and "Rows (now pinned" in page
