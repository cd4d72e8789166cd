"""How search ranks memories: by meaning, keywords and dates."""

import os
from datetime import UTC, datetime

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers import facts, remember, run
from memory_tools import Assistant
from memory_tools.testing import call
from samples import FILLER, MEALS, buried


def test_a_keyword_alone_can_win():
    # These vectors are noise, so meaning cannot be what finds it.
    with Assistant.open(
        store="memory", embeddings=DeterministicFakeEmbedding(size=64)
    ) as assistant:
        memories = assistant.user("anna").memories
        remember(assistant.user("anna"), buried("Booking code is XK4471"))
        assert memories.recall("XK4471")[0].fact == "Booking code is XK4471"


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("running", "Runs every morning"),
        ("орехов", "Аллергия на орехи"),
        ("cheval", "Possède deux chevaux"),
        ("creme", "Aime la crème"),
        ("上海的天气", "住在上海"),
        ("寿司が食べたい", "好きな食べ物は寿司です"),
        ("กรุงเทพ", "อาศัยอยู่ที่กรุงเทพมหานคร"),
    ],
)
def test_keywords_work_in_any_script_without_an_embedder(query, fact):
    with Assistant.open(store="memory", embeddings="none") as assistant:
        memories = assistant.user("anna").memories
        remember(assistant.user("anna"), [*FILLER[:5], fact, "Живёт в Казани", "猫を飼っている"])
        assert memories.recall(query)[0].fact == fact


def test_search_without_an_embedder_says_so(model):
    os.environ["REMEMBRANCER_EMBEDDINGS"] = "none"
    model.script = [call("recall_memories", query="tea")]
    with Assistant.open(model=model) as assistant:
        assistant.user("anna").ask("Tea?")
    assert "by keyword only" in model.requests[-1].text
    assert "by keyword only" in run("threads", "search", "tea").stderr


def test_a_date_in_the_question_picks_that_day(anna):
    for day, place in [(2, "Rome"), (8, "Oslo"), (24, "Lima")]:
        anna.memories.save(f"Flew to {place}", at=datetime(2023, 5, day, 12, tzinfo=UTC))
    assert anna.memories.recall("Where did I fly on 24 May 2023?")[0].fact == "Flew to Lima"
    assert anna.memories.recall("Куда я летала 2 мая 2023?")[0].fact == "Flew to Rome"


def test_meaning_is_found_in_russian(anna):
    for fact in ["Живёт в Казани", "Аллергия на орехи", "Предпочитает короткие ответы"]:
        anna.memories.save(fact)
    assert anna.memories.recall("Что пользователю нельзя есть?")[0].fact == "Аллергия на орехи"


@pytest.mark.parametrize("query", ["?", "the", "🙂", "x" * 50_000])
def test_a_query_with_no_useful_words_still_ranks(anna, query):
    anna.memories.save("🙂")
    assert facts(anna.memories.recall(query)) == ["🙂"]


def test_a_lone_name_comes_first(anna):
    towns = ["Leeds", "Lisbon", "Lyon", "Keith", "Leyton", "Lille", "Neath"]
    remember(anna, [*MEALS[:12], *(f"Visited {town}" for town in towns)])
    wanted = anna.memories.save("The pottery class that Ruth teaches is near the docks in Leith")
    assert anna.memories.recall("leith")[0] == wanted
