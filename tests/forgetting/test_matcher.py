"""Which sentences mention a fact, and which only look alike."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import said, texts, ticked
from memory_tools.forgetting.history import Sieve
from memory_tools.forgetting.language import terms
from memory_tools.forgetting.matcher import Matcher
from memory_tools.testing import call
from samples import TEXTS, WARNING


@pytest.mark.parametrize(
    ("fact", "mentions", "bystanders"),
    [
        (
            "Has a cat",
            ["My cats sleep a lot.", "my cat's bowl"],
            ["Catch the category.", "I have a van."],
        ),
        (
            "Живёт в Казани",
            ["Казань красивая.", "Под Казанью снег.", "Казанский кремль."],
            ["Брат живёт один.", "Казалось бы."],
        ),
        ("Есть кошка", ["Кошек кормят утром.", "Корм для кошки."], ["Где мой кошелёк?"]),
        ("Мужа зовут Иван", ["Привет Ивану!", "С Иваном."], ["Как зовут актёра?"]),
        (
            "Allergique aux noisettes",
            ["Une noisette me rend malade, je suis allergique.", "Votre allergie compte."],
            ["Il fait noir."],
        ),
        ("Possède deux chevaux", ["Mon cheval boite."], ["J'ai deux idées."]),
        ("Brother is called Will", ["Ask Will today."], ["I will call."]),
        ("住在上海", ["我在上海住了很久。"], ["今天下雨。"]),
    ],
)
def test_inflected_mentions_are_ticked_and_bystanders_are_not(anna, fact, mentions, bystanders):
    said(anna, "\n".join(mentions + bystanders))
    assert ticked(anna.plan_forget([anna.memories.save(fact).id])) == sorted(mentions)


def test_a_sentence_about_a_memory_that_stays_is_spared(anna):
    nuts, shellfish = (
        anna.memories.save("Allergic to nuts"),
        anna.memories.save("Allergic to shellfish"),
    )
    said(anna, "I'm allergic to shellfish. I'm allergic to nuts and shellfish. Buy nuts.")
    plan = anna.plan_forget([nuts.id])
    assert ticked(plan) == ["Buy nuts.", "I'm allergic to nuts and shellfish."]
    assert plan.related == (shellfish,)


def test_the_source_is_found_even_in_another_language(anna, model):
    model.script = [call("save_memory", fact="Is afraid of spiders")]
    reply = anna.ask("Привет! Я очень боюсь пауков. Сколько стоит билет?")
    anna.forget([reply.saved[0].id])
    assert texts(anna, reply.thread)[0] == "Привет! [forgotten] Сколько стоит билет?"


@pytest.mark.parametrize(
    ("fact", "cut", "kept"),
    [
        ("Broke up with Tiago in December", "I miss Tiago.", "How to fix a broken dishwasher?"),
        ("Has a dentist appointment on 2026-12-08", "I fear my dentist.", "wait 12 minutes"),
        ("Prefers short answers", "I like my answers short.", "The answer is 42."),
        ("Salary is 85,000 euros", "I make 85000 a year.", "The flat costs 120,000."),
        ("Works at Apple", "My boss at Apple is kind.", "Slice the apple thinly."),
        ("用户养了一只猫", "我的猫今天生病了", "今天下雨了"),
    ],
)
def test_a_look_alike_is_kept(anna, fact, cut, kept):
    thread = said(anna, f"{cut}\n{kept}")
    anna.forget([anna.memories.save(fact).id])
    assert texts(anna, thread) == [f"[forgotten]\n{kept}"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(TEXTS, st.lists(TEXTS, max_size=12))
def test_the_sieve_misses_no_text_that_has_a_word_of_the_fact(fact, texts):
    matcher = Matcher(fact)
    touching = {at for at, text in enumerate(texts) if matcher.hits(terms(text))}
    assert touching <= set(Sieve(texts).touching(matcher))


@pytest.mark.parametrize(
    ("fact", "sentence"),
    [
        ("Has a son", "Your json is invalid."),
        ("Has a cat", "Your education matters."),
        ("Hat einen Sohn", "Dein Johannisbrot ist fertig."),
        ("Tiene un loro", "Tu piscina necesita cloro."),
    ],
)
def test_a_word_inside_another_is_no_mention(anna, fact, sentence):
    thread = said(anna, "Hello", sentence)
    anna.forget([anna.memories.save(fact).id])
    assert texts(anna, thread)[1] == sentence


@pytest.mark.parametrize(
    ("fact", "stated", "beside"),
    [
        ("Had surgery in 2018", "I had surgery in 2018.", "I started my firm in 2018."),
        ("Se divorció en 2009", "Me divorcié en 2009.", "Compré mi casa en 2009."),
        ("Hatte 2020 einen Unfall", "Ich hatte 2020 einen Unfall.", "2020 habe ich geheiratet."),
        ("Keeps bees", "I keep bees.", "I also need a new laptop."),
    ],
)
def test_a_shared_year_or_message_is_no_mention(anna, model, fact, stated, beside):
    model.script = [call("save_memory", fact=fact)]
    reply = anna.ask(f"{stated} {beside}")
    anna.forget([reply.saved[0].id])
    assert texts(anna, reply.thread)[0] == f"[forgotten] {beside}"


@pytest.mark.parametrize(
    ("subject", "told", "reply"),
    [
        ("the warning at work", WARNING, "I am sorry about the written warning."),
        ("my speeding ticket", "I got a speeding ticket.", "A ticket like that can be contested."),
        ("mi despido", "Ayer me comunicaron mi despido.", "Siento mucho lo del despido."),
        ("meine Abmahnung", "Ich habe eine Abmahnung bekommen.", "Eine Abmahnung ist ärgerlich."),
    ],
)
def test_the_direct_reply_is_ticked_and_empty_sentences_are_not_offered(anna, subject, told, reply):
    said(anna, "Add milk to the list.", "Done.", "Anything else?", "No.", "OK.", "Gut.")
    said(anna, told, reply)
    plan = anna.plan_forget(about=subject)
    assert (
        ticked(plan) == sorted(mention.text for mention in plan.mentions) == sorted([told, reply])
    )


@pytest.mark.parametrize(
    ("fact", "sentence"),
    [
        ("גר בחיפה", "אני אוהב את חיפה"),
        ("העיר שלו היא חיפה", "עברתי לחיפה בקיץ"),
        ("يعمل في مستشفى", "أذهب إلى عملي بالمستشفى كل يوم"),
        ("แพ้กุ้ง", "ฉันแพ้กุ้งมาตั้งแต่เด็ก"),
        ("猫を飼っている", "うちの猫がまた吐いた"),
        ("Habite à Nantes", "jhabite a nantes"),
    ],
)
def test_joined_prefixes_and_missing_spaces_hide_no_mention(anna, fact, sentence):
    said(anna, sentence)
    plan = anna.plan_forget([anna.memories.save(fact).id])
    assert [mention.text for mention in plan.mentions] == [sentence]


def test_finding_mentions_asks_no_chat_model(anna, model):
    thread = said(anna, WARNING)
    anna.plan_forget(message=anna.threads.messages(thread)[0])
    assert (
        anna.forget(anna.plan_forget(about="the warning at work")).mentions and not model.requests
    )
