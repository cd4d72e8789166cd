"""Regenerate, Retry and Edit: the old text stays until the new is stored."""

import json
import threading
from contextlib import contextmanager, suppress

import pytest

import memory_tools
from faults import HTTPError, Storage, open_assistant
from helpers import Gate, facts, on_disk, said, texts
from memory_tools import InputError, ModelError, NotFoundError, TextAdded
from memory_tools.testing import call

NIGHTS, DAYS = "I work night shifts.", "I work day shifts."
OLD, NEW = [NIGHTS, "Sleep well."], [DAYS, "Up early, then."]


@pytest.fixture
def assistant(model):
    with open_assistant(model) as assistant:
        yield assistant


@pytest.fixture
def thread(anna, model):
    return tell_of_nights(anna, model)


def save(fact, **more):
    return call("save_memory", fact=fact, **more)


def tell_of_nights(user, model):
    model.script = [save("Works night shifts"), OLD[1]]
    return user.ask(NIGHTS).thread


def asked(user, thread):
    """The id of the user's last message."""
    return [message.id for message in user.threads.messages(thread) if message.role == "user"][-1]


def known(user):
    return sorted(facts(user.memories.all()))


def state(user):
    """All that is stored, but for when each chat was last used."""
    document = json.loads(user.export())
    chats = {chat["id"]: chat | {"updated_at": None} for chat in document["chats"]}
    return chats, {memory["id"]: memory for memory in document["memories"]}


class Halting(list):
    """A step of a script that writes some words, and the rest once the test lets it."""

    def __init__(self, first, rest):
        super().__init__([first, rest])
        self.opened = threading.Event()

    def __iter__(self):
        yield self[0]
        assert self.opened.wait(30)
        yield self[1]


@contextmanager
def held(model, start, *steps):
    """A turn that waits, for the length of the block, before the model's last step."""
    gate = Gate(steps[-1])
    model.script = [*steps[:-1], gate]
    turn = start()
    try:
        assert gate.reached.wait(30)
        yield turn
    finally:
        gate.opened.set()
        turn.join()


def stop_after(words, model, start, *, keep):
    model.script = [step := Halting(words, "and so on.")]
    turn = start()
    next(event for event in turn.events() if isinstance(event, TextAdded))
    turn.stop(keep=keep)
    step.opened.set()
    turn.join()
    return turn


def fail(model, start, *steps):
    model.script = list(steps)
    with pytest.raises(ModelError):
        start().reply()


def stop_before_a_word(model, start, *steps):
    with held(model, start, *steps, "Never seen.") as turn:
        turn.stop(keep=True)


MISHAPS = {
    "500": lambda model, start: fail(model, start, HTTPError(500)),
    "stop before a word": stop_before_a_word,
    "stop that keeps nothing": lambda model, start: stop_after("Never ", model, start, keep=False),
    "break in mid-reply": lambda model, start: fail(model, start, ["Never ", ConnectionError()]),
    "save, then 500": lambda model, start: fail(model, start, save("Rows"), HTTPError(500)),
    "save, then stop": lambda model, start: stop_before_a_word(model, start, save("Rows")),
}


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("text", [None, DAYS], ids=["regenerate", "edit"])
def test_a_turn_that_brings_no_new_reply_changes_nothing(anna, model, thread, text, mishap):
    before = state(anna)
    MISHAPS[mishap](model, lambda: anna.start_again(thread, text))
    assert texts(anna, thread) == OLD and state(anna) == before
    anna.ask("And then?", thread)
    read = model.requests[-1].text
    assert NIGHTS in read and OLD[1] in read and DAYS not in read


@pytest.mark.parametrize("mishap", ["500", "stop before a word", "break in mid-reply"])
@pytest.mark.parametrize("retry", ["start_retry", "start_again"])
def test_a_stopped_reply_stays_until_a_retry_brings_another(anna, model, retry, mishap):
    thread = stop_after("Once ", model, lambda: anna.start("A story?"), keep=True).thread
    before = anna.threads.messages(thread)
    assert before[-1].stopped
    MISHAPS[mishap](model, lambda: getattr(anna, retry)(thread))
    assert anna.threads.messages(thread) == before
    getattr(anna, retry)(thread).reply()
    assert texts(anna, thread) == ["A story?", "OK."]


@pytest.mark.parametrize("text", [None, DAYS], ids=["regenerate", "edit"])
def test_words_that_are_kept_at_a_stop_are_the_new_reply(anna, model, thread, text):
    stop_after("Up ", model, lambda: anna.start_again(thread, text), keep=True)
    message, reply = anna.threads.messages(thread)
    assert (message.text, reply.text.strip(), reply.stopped) == (text or NIGHTS, "Up", True)


@pytest.mark.parametrize("text", [None, DAYS], ids=["regenerate", "edit"])
def test_the_old_reply_shows_while_the_new_is_awaited(anna, model, thread, text):
    chats, _ = state(anna)
    with held(model, lambda: anna.start_again(thread, text), save("Rows"), NEW[1]):
        assert texts(anna, thread) == OLD and state(anna)[0] == chats
    assert texts(anna, thread) == [text or NIGHTS, NEW[1]]
    assert not any(OLD[1] in request.text for request in model.requests)


def test_a_failed_edit_keeps_its_fact_and_can_be_sent_again(anna, model, thread):
    before, options = state(anna), {"message": asked(anna, thread)}
    options["undo"] = [memory.id for memory in anna.memories.all()]
    fail(model, lambda: anna.start_again(thread, DAYS, **options), HTTPError(401))
    assert state(anna) == before
    model.script = [save("Works day shifts"), NEW[1]]
    anna.start_again(thread, DAYS, **options).reply()
    assert texts(anna, thread) == NEW and known(anna) == ["Works day shifts"]
    assert anna.threads.get(thread).title == DAYS


@pytest.mark.parametrize(
    "change", ["update", "merge", "unpin", "pin", "last day", "revive", "off the record"]
)
def test_a_failed_edit_takes_back_whatever_its_turn_did(anna, model, thread, change):
    city = anna.memories.save("Lives in Kazan", expires="2999-01-01")
    nuts = anna.memories.save("Avoids nuts", pinned=True)
    anna.memories.save("Is allergic to nuts", replaces=nuts.id)
    anna.memories.save("Is on call", expires="2020-01-01")
    step = {
        "update": save("Lives in Oslo", replaces=city.id),
        "merge": save("Is allergic to nuts", replaces=city.id),
        "unpin": save("Eats nuts", replaces=nuts.id, pinned=False),
        "off the record": call("forget_memory", fact="this message"),
        "pin": save("Lives in Kazan", pinned=True),
        "last day": save("Lives in Kazan", expires="2998-01-01"),
        "revive": save("Is on call"),
    }[change]
    before = state(anna)
    fail(model, lambda: anna.start_again(thread, DAYS), step, HTTPError(401))
    assert state(anna) == before


def test_undoing_an_update_that_merged_two_memories_parts_them(anna, model, thread):
    city, oslo = map(anna.memories.save, ["Lives in Kazan", "Plans to move to Oslo"])
    oslo = anna.memories.save("Lives in Oslo", replaces=oslo.id, pinned=True)
    model.script = [save("Lives in Oslo", replaces=city.id)]
    anna.ask("I have moved.", thread)
    assert "Lives in Kazan" not in known(anna)
    anna.memories.undo(city.id, asked(anna, thread))
    assert anna.memories.get_many([city.id, oslo.id]) == [city, oslo]


def test_a_failed_regenerate_takes_back_its_rewording_of_the_turns_own_fact(anna, model, thread):
    (nights,), before = anna.memories.all(), state(anna)
    steps = [save("Works days", replaces=nights.id), HTTPError(401)]
    fail(model, lambda: anna.start_again(thread), *steps)
    assert state(anna) == before


def test_editing_back_to_the_earlier_fact_leaves_one_memory(anna, model):
    city = anna.memories.save("Lives in Kazan")
    model.script = [save("Lives in Oslo", replaces=city.id), "OK.", save("Lives in Kazan")]
    thread = anna.ask("I live in Oslo.").thread
    anna.start_again(thread, "I live in Kazan.", undo=[city.id]).reply()
    assert known(anna) == ["Lives in Kazan"]


def test_an_edit_that_asks_to_forget_the_message_which_it_replaces_is_answered(anna, model, thread):
    (nights,) = anna.memories.all()
    model.script = [call("forget_memory", fact="night shifts"), "Gone."]
    reply = anna.start_again(thread, "Forget my hours.", undo=[nights.id]).reply()
    assert (reply.text, reply.pending_forget, known(anna)) == ("Gone.", None, [])


@pytest.mark.parametrize("step", ["OK.", HTTPError(401)], ids=["the old", "the draft"])
def test_text_that_an_edit_leaves_behind_is_in_no_file(home, model, step):
    with memory_tools.Assistant.open(model=model, embeddings="none") as assistant:
        anna = assistant.user("anna")
        thread = anna.ask("I keep a ferret.").thread
        model.script = [step]
        anna.start_again(thread, "I keep a weasel.").join()
        assert on_disk(home, "ferret", "weasel") == ["weasel" if step == "OK." else "ferret"]


def test_a_failed_edit_takes_back_only_its_own(anna, model, thread):
    steps = [save("Works day shifts"), HTTPError(401)]
    with held(model, lambda: anna.start_again(thread, DAYS), *steps):
        anna.memories.save("Keeps bees")
    assert known(anna) == ["Keeps bees", "Works night shifts"]


def test_a_failed_edit_leaves_an_open_question_open(anna, model, thread):
    model.script = [call("forget_memory", fact="Works night shifts")]
    anna.ask("Forget my hours.", thread)
    fail(model, lambda: anna.start_again(thread, "Never mind."), HTTPError(401))
    assert texts(anna, thread)[2] == "Forget my hours."
    assert anna.confirm(thread, True).forgot.memories and known(anna) == []


def test_an_edit_may_end_in_a_question(anna, model, thread):
    bees = anna.memories.save("Keeps bees")
    model.script = [call("forget_memory", fact=bees.id)]
    assert anna.start_again(thread, "Drop my hobby.").reply().pending_forget.memories == (bees,)
    assert texts(anna, thread)[0] == "Drop my hobby."
    assert anna.confirm(thread, True).forgot.memories == (bees.id,)


def test_a_memory_to_undo_is_kept_from_the_model_and_goes_last(anna, model, thread):
    (nights,) = anna.memories.all()
    model.requests.clear()
    steps = [call("recall_memories", query="work shifts"), save("Works day shifts"), NEW[1]]
    with held(model, lambda: anna.start_again(thread, DAYS, undo=[nights.id]), *steps) as turn:
        assert anna.memories.get(nights.id) == nights
    assert not any("night shifts" in request.text for request in model.requests[:2])
    assert facts(turn.reply().saved) == known(anna) == ["Works day shifts"]


def test_only_the_memories_named_are_undone(anna, model):
    model.script = [[save("Works night shifts"), save("Is a nurse")]]
    thread = anna.ask("I am a nurse on night shifts.").thread
    nights = anna.memories.find("Works night shifts")
    anna.start_again(thread, "Hello.", undo=[nights.id]).reply()
    assert known(anna) == ["Is a nurse"] and "Is a nurse" in model.requests[-1].text


@pytest.mark.parametrize("fact", ["Works night shifts", "works night shifts."])
def test_a_memory_that_the_new_text_saves_again_stays(anna, model, thread, fact):
    (nights,) = anna.memories.all()
    model.script = [save(fact)]
    anna.start_again(thread, "I work night shifts, sadly.", undo=[nights.id]).reply()
    assert anna.memories.all() == [anna.memories.find(fact)]


@pytest.mark.parametrize("then", [None, "Lives in Bergen", "Lives in Oslo"])
def test_undoing_an_update_in_an_edit(anna, model, then):
    city = anna.memories.save("Lives in Kazan")
    model.script = [save("Lives in Oslo", replaces=city.id)]
    thread = anna.ask("I moved to Oslo.").thread
    model.script = [save(then, replaces=city.id)] if then else []
    anna.start_again(thread, "I may have moved.", undo=[city.id]).reply()
    (now,) = anna.memories.all()
    if then:
        assert now.fact == then and now.history[0].fact == "Lives in Kazan"
    else:
        assert now == city


def test_a_memory_reworded_during_an_edit_is_not_undone(anna, model, thread):
    (nights,) = anna.memories.all()
    with held(model, lambda: anna.start_again(thread, DAYS, undo=[nights.id]), NEW[1]) as turn:
        anna.memories.edit(nights.id, "Works weekends", pinned=False, expires=None)
    assert turn.reply().text == NEW[1] and known(anna) == ["Works weekends"]


def test_an_edit_undoes_nothing_that_its_message_did_not_save(anna, thread):
    bees = anna.memories.save("Keeps bees")
    with suppress(InputError, NotFoundError):
        anna.start_again(thread, DAYS, undo=[bees.id]).reply()
    assert anna.memories.get(bees.id) == bees


@pytest.mark.parametrize("other_tab", ["sends", "sends the same", "edits", "is asked", "fails"])
def test_it_is_refused_once_the_chat_has_moved_on(anna, model, thread, other_tab):
    seen, (nights,) = asked(anna, thread), anna.memories.all()
    steps = {"is asked": [call("forget_memory", fact=nights.id)], "fails": [HTTPError(401)]}
    model.script = steps.get(other_tab, [])
    start = anna.start_again if other_tab == "edits" else anna.start
    start(thread=thread, text=NIGHTS if other_tab == "sends the same" else "Also this.").join()
    before, calls = anna.export(), len(model.requests)
    with pytest.raises(memory_tools.ConflictError):
        anna.start_again(thread, message=seen)
    with pytest.raises(memory_tools.ConflictError) as refusal:
        anna.start_again(thread, DAYS, message=seen, undo=[nights.id])
    assert isinstance(refusal.value, InputError)
    assert anna.export() == before and len(model.requests) == calls
    anna.start_again(thread, DAYS, message=asked(anna, thread)).reply()
    assert texts(anna, thread)[-2:] == [DAYS, "OK."]


def test_a_new_reply_or_title_does_not_move_the_chat_on(anna, thread):
    seen = asked(anna, thread)
    anna.start_again(thread, message=seen).reply()
    anna.threads.rename(thread, "Work")
    anna.start_again(thread, DAYS, message=seen).reply()
    assert texts(anna, thread) == [DAYS, "OK."]


@pytest.mark.parametrize("chat", ["of one turn", "never answered here"])
def test_after_a_kill_in_an_edit_the_model_reads_what_the_chat_shows(model, chat):
    storage = Storage()
    with storage.open(model) as assistant:
        anna = assistant.user("anna")
        past = chat == "never answered here"
        thread = said(anna, *OLD) if past else tell_of_nights(anna, model)

    def edit(anna):
        model.script = [NEW[1]]
        anna.start_again(thread, DAYS).reply()

    for left in storage.after_each_kill(model, edit):
        with left.open(model) as assistant:
            anna, model.script = assistant.user("anna"), []
            shown = texts(anna, thread)
            assert shown in (OLD, NEW)
            anna.ask("And then?", thread)
            read = [text for text in OLD + NEW if text in model.requests[-1].text]
            assert read == shown
    assert shown == NEW


def test_a_stopped_reply_outlives_a_kill_in_its_retry(model):
    storage = Storage()
    with storage.open(model) as assistant:
        anna = assistant.user("anna")
        thread = stop_after("Once ", model, lambda: anna.start("A story?"), keep=True).thread
        old = texts(anna, thread)
    for left in storage.after_each_kill(model, lambda anna: anna.retry(thread)):
        with left.open(model) as assistant:
            assert texts(assistant.user("anna"), thread) in (old, ["A story?", "OK."])
