"""The three tools alone, in someone else's agent."""

import asyncio

import pytest
from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore

from conftest import CACHE
from helpers import facts
from listings import facts_in
from mcp_client import mcp_client
from memory_tools import (
    Context,
    SettingsError,
    forget_memory,
    recall_memories,
    save_memory,
)
from memory_tools.models.local import minilm
from memory_tools.testing import ScriptedModel, call

TOOLS = [save_memory, recall_memories, forget_memory]
NAMESPACE = ("users", "u42", "memories")


@pytest.fixture(params=["no index", "index"])
def store(request):
    index = {"embed": minilm.load(CACHE), "dims": 384} if request.param == "index" else None
    return InMemoryStore(index=index)


@pytest.fixture(params=["invoke", "ainvoke"])
def use(request, store):
    """Has a model make one tool call, and returns what the tool told it."""

    def use(tool, user="u42", **arguments):
        model = ScriptedModel(script=[call(tool, **arguments)])
        agent = create_agent(model, TOOLS, store=store, context_schema=Context)
        result = getattr(agent, request.param)({"messages": "Hi"}, context=Context(user_id=user))
        state = asyncio.run(result) if request.param == "ainvoke" else result
        return state["messages"][2].text

    return use


def best(result):
    return next(iter(facts_in(result).values()))


def stored(store):
    return sorted(item.value["fact"] for item in store.search(NAMESPACE, limit=1000))


def test_a_fact_is_saved_recalled_and_forgotten(use, store):
    for fact in ("Has a cat", "Lives in Kazan", "Likes tea"):
        use("save_memory", fact=fact)
    assert stored(store) == ["Has a cat", "Likes tea", "Lives in Kazan"]
    for query, fact in [("living", "Lives in Kazan"), ("cats", "Has a cat"), ("tea", "Likes tea")]:
        assert best(use("recall_memories", query=query)) == fact
    assert "Kazan" not in use("recall_memories", user="u4")
    assert use("forget_memory", fact="lives in kazan.").startswith("Forgot")
    assert stored(store) == ["Has a cat", "Likes tea"]


@pytest.mark.parametrize("store", ["index"], indirect=True)
def test_the_stores_index_finds_a_fact_by_meaning(use, store):
    answers = {"pet": "Has a cat", "hometown": "Lives in Kazan", "beverage": "Likes tea"}
    for fact in answers.values():
        use("save_memory", fact=fact)
    for query, fact in answers.items():
        assert best(use("recall_memories", query=query)) == fact
        assert store.search(NAMESPACE, query=query)[0].value["fact"] == fact


def test_forgetting_by_description_only_lists_candidates(use, store):
    use("save_memory", fact="Lives in Kazan")
    (item,) = store.search(NAMESPACE)
    result = use("forget_memory", fact="where I live")
    assert result.startswith("Nothing was forgotten") and item.key in result
    assert use("forget_memory", user="someone else", fact=item.key).startswith("Nothing")
    assert stored(store) == ["Lives in Kazan"]
    use("forget_memory", fact=item.key)
    assert stored(store) == []


def test_a_bare_record_by_other_code_is_a_memory(use, store):
    store.put(NAMESPACE, "m1", {"fact": "Likes tea"})
    store.put(NAMESPACE, "other", {"note": "not a fact"})
    assert "[m1]" in use("recall_memories")
    assert use("save_memory", fact="Likes tea") == "Already known as m1."
    assert use("forget_memory", fact="Likes tea") == "Forgot m1."


def test_a_long_list_says_that_it_is_cut(use, store):
    for number in range(60):
        store.put(NAMESPACE, f"m{number}", {"fact": f"Fact {number}"}, index=False)
    assert use("recall_memories").startswith("Listed 50 of 60 memories. The list is cut")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"fact": " "}, "empty"),
        ({"fact": "x" * 2001}, "limit is 2,000"),
        ({"fact": "In Rome", "expires": "Friday"}, "YYYY-MM-DD"),
        ({"fact": "Lives in Perm", "replaces": "nope"}, "no memory 'nope'"),
    ],
)
def test_the_model_is_told_why_nothing_was_saved(use, store, arguments, reason):
    result = use("save_memory", **arguments)
    assert result.startswith("Nothing was saved") and reason in result
    assert store.search(("users",)) == []


def test_the_model_sees_no_user_id():
    model = ScriptedModel(script=[call("save_memory", fact="Likes tea"), call("recall_memories")])
    agent = create_agent(model, TOOLS, store=InMemoryStore(), context_schema=Context)
    agent.invoke({"messages": "Hi"}, context=Context(user_id="secret-user"))
    assert {t["name"]: list(t["parameters"]["properties"]) for t in model.requests[0].tools} == {
        "save_memory": ["fact", "replaces", "pinned", "expires", "ended"],
        "recall_memories": ["query", "topic", "chat", "message", "page", "since", "until"],
        "forget_memory": ["fact"],
    }
    assert "secret-user" not in repr(model.requests)


@pytest.mark.parametrize(("store", "advice"), [(None, "store="), (InMemoryStore(), "context=")])
def test_a_missing_store_or_context_is_explained(store, advice):
    agent = create_agent(ScriptedModel(script=[call("recall_memories")]), TOOLS, store=store)
    with pytest.raises(SettingsError, match=advice):
        agent.invoke({"messages": "Hi"})


def test_lenient_about_spelling_and_strict_about_meaning(anna, model):
    city = anna.memories.save("Lives in Tartu")
    model.script = [
        call("save_memory", fact="Rows", replaces="null", expires="None"),
        call("save_memory", fact="Lives in Perm", replaces=f"[{city.id}]"),
        call("save_memory", fact="Lives in Oslo", replaces=city.id, expires="2020-01-01"),
        call("save_memory", fact="Rows", pinned=True),
    ]
    anna.ask("Hi")
    assert (
        "last day has passed" in model.requests[3].text and "Already" not in model.requests[4].text
    )
    with mcp_client("anna") as client:
        client.call("save_memory", fact="Lives in Kazan", replaces=f"[{city.id}]")
        client.call("save_memory", fact="Sings", replaces="null")
    assert sorted(facts(anna.memories.all())) == ["Lives in Kazan", "Rows", "Sings"]
