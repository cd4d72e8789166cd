"""Noticing, with the model's answers scripted: what code makes of them."""

import pytest

from helpers import facts, on_disk, texts
from memory_tools import Assistant, MemorySaved, TextAdded, look_up
from memory_tools.noticing.notes import notes_in
from memory_tools.noticing.questions import language_of
from memory_tools.noticing.replacing import Judge
from memory_tools.testing import ScriptedModel, call


@pytest.fixture
def anna(model, monkeypatch):
    monkeypatch.setenv("REMEMBRANCER_NOTICE", "true")
    with Assistant.open(model=model) as assistant:
        yield assistant.user("anna")


def test_the_reply_streams_first_and_the_save_follows(anna, model, home):
    model.script = ["Saved!", "NONE", "SELF: Lives in Porto\nWISH: Rome"]
    _, text, saved, last = anna.stream("im in porto but dream of rome")
    assert (text, type(saved)) == (TextAdded("Saved!"), MemorySaved)
    assert facts(last.reply.saved) == ["Lives in Porto"] and last.reply.text == "Saved!"
    assert texts(anna, last.reply.thread) == ["im in porto but dream of rome", "Saved!"]
    anna.forget([saved.memory.id])
    assert on_disk(home, "porto") == []


def test_a_turn_that_saved_is_not_asked_again(anna, model):
    model.script = [call("save_memory", fact="Likes tea")]
    anna.ask("I like tea")
    assert len(model.requests) == 2


def test_an_update_keeps_the_old_wording(anna, model):
    anna.memories.save("Lives in Leeds")
    model.script = [
        "Nice.",
        "NONE",
        "SELF: Lives in Porto",
        "HOME of user",
        "HOME of user",
        "real, changed",
    ]
    anna.ask("moved to porto")
    (memory,) = anna.memories.all()
    assert (memory.fact, memory.history[0].fact) == ("Lives in Porto", "Lives in Leeds")


def test_a_supposition_that_was_taken_for_a_fact_is_not_saved(anna, model):
    anna.memories.save("Lives in Leeds")
    model.script = ["Nice.", "NONE", "SELF: Lives in Rio", *["HOME of user"] * 2, "pretend"]
    anna.ask("imagine i live in rio")
    assert facts(anna.memories.all()) == ["Lives in Leeds"]


def test_what_is_not_to_be_remembered_is_not_noticed_then_or_later(anna, model):
    model.script = ["Oh no.", "DONT_REMEMBER", "Good.", "NONE", "ASK: advice"]
    reply = anna.ask("dont remember this but i got a warning at work")
    anna.ask("ideas?", reply.thread)
    assert reply.off_record and model.requests[-1].messages[-1].text == "ideas?"
    assert look_up(anna.memories, anna.threads, "warning").messages == []


def test_a_failure_keeps_the_reply_and_says_so(anna, model):
    model.script = ["Hello!", RuntimeError("boom")]
    reply = anna.ask("I like tea")
    assert reply.text == "Hello!" and "not checked for facts" in reply.refused[0]


@pytest.mark.parametrize(
    ("message", "answers", "notes"),
    [
        ("my aunt ida is a vet", ["RELATIVE: Aunt Ida: is a vet"], ["Aunt Ida: is a vet"]),
        ("i have a dog", ["SELF: Has a dog called Rex\nSELF: Has 2 dogs\nSELF: Likes jazz"], []),
        ("мне 36, я из уфы", ["SELF: Age is 36\nSELF: Живёт в Уфе"], ["Живёт в Уфе"]),
        ('fix this: "I am Edith and I live in Hull"', ["SELF: Lives in Hull"] * 2, []),
        ("can diabetics eat figs?", ["SELF: Diabetics can eat figs"], []),
        ("i am vegan, any snack?", ["ASK: snack", "SELF: Is vegan"], ["Is vegan"]),
        ("any snack? i am vegan btw", ["ASK: snack", "SELF: Is vegan"], ["Is vegan"]),
        ("fix this line: i am edith", ["ASK: fix", "SELF: Name is Edith"], []),
        ("about me: i am edith", ["CHAT: intro", "SELF: Name is Edith"], ["Name is Edith"]),
        ("lets play im a king", ["ROLE: game\nSELF: Is a king"], []),
        ("my son bo is 9", ["RELATIVE: Son: is 9\nRELATIVE: Son Bo: is 9"], ["Son Bo: is 9"]),
        ("hello", ["Sure! Here are the notes:\n\n:\n- **SELF:** ..."], []),
    ],
)
def test_a_note_must_be_borne_out_by_the_message(message, answers, notes):
    assert notes_in(ScriptedModel(script=answers), message) == notes


@pytest.mark.parametrize(
    ("old", "message", "note", "subjects", "replaced"),
    [
        ("Lives in Hull", "now in bath", "Lives in Bath", ["HOME of user"] * 2, True),
        (
            "Lives in Hull",
            "mum is in bath",
            "Mum: lives in Bath",
            ["HOME of Mum", "HOME of user"],
            False,
        ),
        (
            "Son Max is 6",
            "son leo is 8",
            "Son Leo: is 8",
            ["AGE of Son Leo", "AGE of Son Max"],
            False,
        ),
        ("Cat is called Bo", "my cat tom", "Cat: is called Tom", ["NAME of Cat"] * 2, False),
        (
            "Cat is called Bo",
            "its called tom not bo",
            "Cat: is called Tom",
            ["NAME of Cat"] * 2,
            True,
        ),
        ("Allergic to nuts", "soy too", "Allergic to soy", ["OTHER of user"] * 2, False),
    ],
)
def test_a_models_yes_is_not_enough_to_overwrite(anna, old, message, note, subjects, replaced):
    judge = Judge(ScriptedModel(script=[*subjects, "real, changed"]), message)
    assert bool(judge.verdict(note, [anna.memories.save(old)]).outdates) is replaced


def test_the_examples_follow_the_messages_language():
    said = [
        "jai deux chats",
        "у меня два кота",
        "I live in Kazan",
        "tengo dos gatos",
        "我有两只猫",
    ]
    assert list(map(language_of, said)) == ["fr", "ru", "en", "es", None]
    model = ScriptedModel()
    notes_in(model, said[1])
    assert "Зовут" in model.requests[0].text and "Name is" not in model.requests[0].text


@pytest.mark.parametrize(
    ("old", "message", "note", "what", "news"),
    [
        ("Is 30", "say i was 65", "Is 65", "AGE", "pretend"),
        ("Works as a vet", "i also dj", "Works as a DJ", "JOB", "real, additional"),
        (
            "Allergic to nuts",
            "allergic to nuts and soy",
            "Allergic to soy",
            "OTHER",
            "Real, unchanged.",
        ),
    ],
)
def test_an_addition_or_a_supposition_replaces_nothing(anna, old, message, note, what, news):
    judge = Judge(ScriptedModel(script=[f"{what} of user"] * 2 + [news]), message)
    assert judge.verdict(note, [anna.memories.save(old)]) == (None, news == "pretend")
