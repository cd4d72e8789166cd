"""`UserMemory` on a stock store, with no settings, files or chat model."""

import asyncio
import json
import subprocess
import sys
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langgraph.graph import StateGraph
from langgraph.store.memory import InMemoryStore

from helpers import facts, said, texts
from memory_tools import Context, MemoryMiddleware, SettingsError, UserMemory


@pytest.fixture
def store():
    return InMemoryStore()


@pytest.fixture
def memory(store):
    return UserMemory(store, Context("anna"))


def test_it_saves_forgets_exports_and_erases_with_a_store_alone(memory, store, home):
    city, _ = map(memory.memories.save, ["Lives in Kazan", "Likes tea"])
    thread = said(memory, "I live in Kazan. It is cold.", "Dress warmly.")
    assert memory.forget(memory.plan_forget([city.id])).mentions == 1
    assert texts(memory, thread)[0] == "[forgotten] It is cold."
    assert [m["fact"] for m in json.loads(memory.export())["memories"]] == ["Likes tea"]
    assert memory.erase_everything().chats_deleted == 1
    assert store.search(()) == [] and not home.exists()


def test_any_context_with_a_user_id_names_the_same_user_and_no_other(memory, store):
    memory.memories.save("Likes tea")
    assert facts(UserMemory(store, {"user_id": "anna"}).memories.all()) == ["Likes tea"]
    assert UserMemory(store, Context("anna", "acme")).memories.all() == []
    with pytest.raises(SettingsError, match="user_id"):
        UserMemory(store, {})


def test_its_prompt_is_what_the_middleware_tells_the_model(memory, store, model):
    memory.memories.save("Likes tea", pinned=True)
    memory.preferences.update(instructions="Be brief.")
    agent = create_agent(model, middleware=[MemoryMiddleware()], store=store)
    agent.invoke({"messages": "A drink?"}, context=Context("anna"))
    assert memory.prompt("A drink?") == model.requests[0].messages[0].text
    assert "save_memory" not in memory.prompt("A drink?", rules=False)


def test_past_its_budget_the_prompt_has_the_memories_that_match(memory):
    for fact in ["Plays the theremin", *(f"Owns stamp number {n}" for n in range(40))]:
        memory.memories.save(fact)
    prompt = memory.prompt("My theremin broke.", memory_tokens=100, rules=False)
    assert "Plays the theremin" in prompt and prompt.count("stamp") < 10


def test_an_async_node_of_a_hand_written_graph_reaches_it(memory, store):
    class State(TypedDict):
        text: str

    async def node(state, runtime):
        mine = UserMemory.of(runtime)
        await mine.acall(mine.memories.save, state["text"], pinned=True)
        return {"text": await mine.acall(mine.prompt, "Hello")}

    graph = StateGraph(State, Context).add_node(node).set_entry_point("node").compile(store=store)
    answer = asyncio.run(graph.ainvoke({"text": "Keeps bees"}, context=Context("anna")))
    assert "Keeps bees" in answer["text"] and memory.memories.all()[0].pinned


def test_the_core_loads_no_settings_database_or_provider():
    code = "import sys, memory_tools.agent; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    outside = ["settings", "assistant", "backends", "models", "transfer"]
    unwanted = [*(f"memory_tools.{part}" for part in outside), "dotenv", "langgraph.store.sqlite"]
    assert "memory_tools.user_memory" in loaded and not set(unwanted) & set(loaded)
