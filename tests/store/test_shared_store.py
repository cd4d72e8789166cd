"""The store may be shared with other programs, whose records we read and must not spoil."""

from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore

from helpers import facts
from memory_tools import Assistant, save_memory
from memory_tools.testing import call

ANNAS = ("users", "anna", "memories")


@pytest.fixture
def store():
    return InMemoryStore()


@pytest.fixture
def assistant(store, model):
    with Assistant.open(store=store, model=model) as assistant:
        yield assistant


def test_the_tools_take_any_context_with_a_user_id(store, model):
    @dataclass
    class Ctx:
        user_id: str
        plan: str

    model.script = [call("save_memory", fact="Likes tea")]
    agent = create_agent(model, [save_memory], store=store, context_schema=Ctx)
    agent.invoke({"messages": "Hi"}, context=Ctx("anna", "pro"))
    assert [item.value["fact"] for item in store.search(ANNAS)] == ["Likes tea"]


@pytest.mark.parametrize(
    "theirs",
    [
        {"pinned": "no", "source": "crm", "history": ["call"], "category": "drink"},
        {"v": 7, "embedder": "ada", "created_at": 1700000000, "expires": "never"},
    ],
)
def test_searching_and_pinning_keep_every_key_and_value(store, anna, theirs):
    record = {"fact": "Likes tea"} | theirs
    store.put(ANNAS, "crm-1", record)
    anna.memories.save("Owns a van")
    assert anna.memories.recall("beverage")[0].id == "crm-1"
    anna.memories.pin("crm-1")
    assert anna.memories.get("crm-1").pinned
    assert store.get(ANNAS, "crm-1").value.items() >= record.items()


@pytest.mark.parametrize("id", ["anna@corp", "Анна"])
def test_records_under_an_unencoded_id_are_adopted(store, assistant, id):
    store.put(("users", id, "memories"), "m1", {"fact": "Likes tea", "category": "drink"})
    user = assistant.user(id)
    assert facts(user.memories.adopt()) == facts(user.memories.recall("tea")) == ["Likes tea"]
    assert user.memories.adopt() == [] and assistant.users() == [id]
    assert [item.value["category"] for item in store.search(()) if item.key == "m1"] == ["drink"]


def test_adopting_never_takes_another_users_records(assistant):
    assistant.user("a@b").memories.save("Likes tea")
    assert assistant.user("a%40b").memories.adopt() == []
    assert facts(assistant.user("a@b").memories.all()) == ["Likes tea"]


def test_erasing_everything_says_what_stayed(store, anna):
    store.put(ANNAS, "theirs", {"data": "Likes pizza"})
    anna.memories.save("Likes tea")
    receipt = anna.erase_everything()
    assert receipt.kept == ("theirs",) and "not 1 record of other programs" in str(receipt)
    assert [item.value for item in store.search(ANNAS)] == [{"data": "Likes pizza"}]
