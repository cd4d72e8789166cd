"""Noticing, with the model's answers scripted: what code makes of them."""

import pytest

from answers import answering
from documents import LANDLORD, named
from helpers import facts, on_disk, texts
from memory_tools import Assistant, MemorySaved, Offer, TextAdded, load_settings, look_up
from memory_tools.noticing.languages import language_of, phrase
from memory_tools.noticing.notes import notes_in, own_words
from memory_tools.testing import ScriptedModel, call

IN_PORTO = {"news": "Tells: The writer now lives in Porto.", "facts": "SELF: Lives in Porto"}


@pytest.fixture
def anna(model, monkeypatch):
    monkeypatch.setenv("REMEMBRANCER_NOTICE", "true")
    with Assistant.open(model=model) as assistant:
        yield assistant.user("anna")


def changed(old, verdict="CHANGED"):
    return lambda pair: verdict if pair.startswith(old) else "BOTH"


def test_the_reply_streams_first_and_the_save_follows(anna, model, home):
    answering(model, "Saved!", **IN_PORTO)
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
    answering(model, **IN_PORTO, pair=changed("Lives in Leeds"))
    anna.ask("moved to porto")
    (memory,) = anna.memories.all()
    assert (memory.fact, memory.history[0].fact) == ("Lives in Porto", "Lives in Leeds")


@pytest.mark.parametrize("notes", ["CHAT: doctor", "SELF: Takes sertraline"])
def test_what_has_stopped_ends_and_its_neighbour_stays(anna, model, notes):
    kept, _ = map(anna.memories.save, ["Takes statins", "Takes sertraline"])
    news = "Tells: The writer no longer takes sertraline."
    answering(model, news=news, facts=notes, pair="CHANGED")
    reply = anna.ask("doctor took me off the sertraline last month")
    assert facts(reply.ended) == ["Takes sertraline"] and anna.memories.all() == [kept]


def test_an_ending_that_is_in_doubt_is_offered(anna, model):
    car = anna.memories.save("Drives a Fiat")
    answering(model, news="Tells: The writer has sold a car.", pair="CHANGED?")
    assert anna.ask("sold the car").offered == [Offer(car.id, ends=True)]
    assert anna.memories.all() == [car]


@pytest.mark.parametrize(
    ("news", "left"), [("has moved to Porto", 1), ("lives in Porto in summer", 2)]
)
def test_news_of_a_change_settles_a_doubt(anna, model, news, left):
    anna.memories.save("Lives in Leeds")
    answering(model, **IN_PORTO | {"news": f"Tells: The writer {news}."}, pair="BOTH?")
    anna.ask("im in porto")
    assert len(anna.memories.all()) == left


@pytest.mark.parametrize(
    ("fact", "message", "news"),
    [
        ("Is allergic to pollen", "im allergic to mites", "The writer is allergic to mites."),
        ("Is married to Pat", "the singer pat got divorced", "Pat has divorced."),
    ],
)
def test_a_verdict_in_doubt_ends_nothing_by_itself(anna, model, fact, message, news):
    known = anna.memories.save(fact)
    answering(model, news=f"Tells: {news}", pair="CHANGED?")
    anna.ask(message)
    assert anna.memories.all() == [known]


def test_a_quotation_with_no_spaces_is_not_the_users_words():
    assert (
        own_words("翻译：“我已经不在深圳工作了，去年回老家了。”我叫“小明”") == "翻译：…我叫“小明”"
    )


def test_going_off_the_record_puts_up_no_unrelated_memory(anna, model):
    anna.memories.save("Works as a cook")
    answering(model, intent="DONT_REMEMBER", topic="three loans", forget="1")
    reply = anna.ask("i have three loans, dont write that down")
    assert reply.off_record and reply.pending_forget is None


def test_an_addition_overwrites_nothing(anna, model):
    anna.memories.save("Works as a vet")
    news, notes = "Tells: The writer also works as a DJ.", "SELF: Works as a DJ"
    answering(model, news=news, facts=notes, pair=changed("Works as a vet\nNewer: Works"))
    anna.ask("i also dj")
    assert facts(anna.memories.all()) == ["Works as a DJ", "Works as a vet"]


@pytest.mark.parametrize(
    ("message", "news", "note", "offered"),
    [
        ("imagine i live in rio", "Nothing.", "Lives in Rio", True),
        ("what does my wife like again", "Nothing.", "Wife likes croissants", True),
        ("i quit smoking", "The writer no longer smokes.", "Smokes daily", False),
        ("lena is my cousin", "The writer's cousin is called Lena.", "Name is Lena", True),
        ("joe is in osaka now", "The writer's cousin lives in Osaka.", "Lives in Osaka", True),
        ("meg is all moved in to hull", "Meg has moved to Hull.", "Lives in Hull", True),
        ("fixed the paper jam", "The writer fixed a paper jam.", "Jam", True),
        ("mum has glaucoma", "The writer's mother has glaucoma.", "Has glaucoma", True),
        ("ik woon nu in gouda met een kat", "The writer lives in Gouda.", "Woont in Gouda", True),
    ],
)
def test_a_note_that_the_second_reading_does_not_bear_out_is_not_saved(
    anna, model, home, message, news, note, offered
):
    answers = {"news": f"Tells: {news}", "facts": f"SELF: {note}"}
    answering(model, **answers, pair=changed("Smokes"))
    reply = anna.ask(message)
    assert anna.memories.all() == [] and reply.offered == [Offer(note, ends=False)] * offered
    anna.forget(anna.plan_forget(message=anna.threads.messages(reply.thread)[0]))
    assert not anna.threads.messages(reply.thread)[1].offered and on_disk(home, note) == []


@pytest.mark.parametrize(
    ("message", "claim", "reply", "shown"),
    [
        ("i had soup", "SAVED", "Nice. I have noted that!", "Nice.\n\nNothing was saved."),
        ("das ist mir egal", "FORGOT", "Ich habe es noted!", "Es wurde nichts gelöscht."),
        ("i had soup", "SAVED?", "Nice. I have noted that!", "Nice. I have noted that!"),
    ],
)
def test_a_reply_does_not_claim_what_did_not_happen(anna, model, message, claim, reply, shown):
    answering(model, reply, claim=lambda text: claim if "noted" in text else "NONE")
    answer = anna.ask(message)
    assert answer.text == texts(anna, answer.thread)[1] == shown


@pytest.mark.parametrize("intent", ["FORGET", "DONT_REMEMBER"])
def test_a_request_to_forget_that_got_only_words_becomes_the_question(anna, model, intent):
    betting, _ = map(anna.memories.save, ["Has a gambling problem", "Owns a kayak"])
    answering(model, "I will not store it.", intent=intent, topic="the betting", forget="1")
    reply = anna.ask("can you forget what i told you about the betting, dont want it saved")
    assert reply.text == "" and reply.pending_forget.memories == (betting,)


def test_an_unrelated_memory_is_not_put_up_for_deletion(anna, model):
    anna.memories.save("喜欢打乒乓球")
    answering(model, intent="FORGET", topic="工资", forget="1")
    assert anna.ask("把我的工资忘掉").pending_forget is None


def test_what_is_not_to_be_remembered_is_not_noticed_then_or_later(anna, model):
    asked = answering(model, intent=lambda text: "DONT_REMEMBER" if "dont" in text else "NONE")
    reply = anna.ask("dont remember this but i got a warning at work")
    anna.ask("ideas?", reply.thread)
    assert reply.off_record and [text for name, text in asked if name == "news"] == ["ideas?"]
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
    ("text", "language"),
    [
        ("jai deux chats et un chien", "fr"),
        ("у меня два кота", "ru"),
        ("I live in Kazan", "en"),
        ("tengo dos gatos", "es"),
        ("我有两只猫", "zh"),
        ("Я живу в Києві і маю кота", "uk"),
        ("ik woon in utrecht en heb een kat", "nl"),
        ("izmirde yaşıyorum ve bir kedim var", "tr"),
        ("Zorblatt 42", None),
    ],
)
def test_a_language_is_named_only_if_it_is_clear(text, language):
    assert language_of(text) == language


def test_examples_and_phrases_follow_the_messages_language():
    notes_in(model := ScriptedModel(), "у меня два кота")
    assert "Зовут" in model.requests[0].text and "Name is" not in model.requests[0].text
    assert phrase("not_saved", "42", "把我的工资忘掉") == "没有保存任何内容。"


@pytest.mark.parametrize(
    ("settings", "notices"),
    [
        ({"model": "ollama:llama"}, True),
        ({"model": "compatible:qwen"}, True),
        ({"model": "compatible:qwen", "notice": False}, False),
        ({"model": "openai:big"}, False),
        ({"model": "openai:tiny", "calls_no_tools": "openai:tiny"}, True),
        ({"model": "openai:big", "calls_no_tools": "openai:tiny"}, False),
    ],
)
def test_it_is_on_for_models_that_may_not_call_tools(settings, notices):
    assert load_settings(**settings).notices == notices


def test_a_claim_after_a_call_that_was_refused_is_corrected_too(anna, model):
    anna.preferences.update(saving=False)
    model.script = [call("save_memory", fact="Likes tea"), "I have saved that.", "SAVED"]
    assert anna.ask("I like tea").text == "Nothing was saved."


def test_an_answer_from_a_file_is_not_erased_as_a_claim(anna, model):
    answering(model, "Your landlord is Odalys.", claim="SAVED")
    reply = anna.ask("Who is my landlord?", files=[named("lease.txt", LANDLORD)])
    assert reply.text == "Your landlord is Odalys.\n\nNothing was saved."
