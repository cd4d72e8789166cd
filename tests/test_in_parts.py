"""Using only some of the memory, and what a turn costs a host."""

import tomllib
from collections import Counter
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from helpers import ROOT, Recorder, facts
from memory_tools import (
    Assistant,
    Context,
    MemoryMiddleware,
    SettingsError,
    UserMemory,
    save_memory,
)
from memory_tools.testing import call

ANNA, CHAT = Context("anna"), {"configurable": {"thread_id": "1"}}


class Counting(InMemoryStore):
    calls = 0

    def batch(self, ops):
        self.calls += 1
        return super().batch(ops)


@pytest.fixture
def embedder():
    return Recorder()


@pytest.fixture
def build(model, embedder):
    def build(**options):
        storage = {"store": Counting(index={"embed": embedder, "dims": 64})}
        middleware = [MemoryMiddleware(**options)]
        return create_agent(model, middleware=middleware, checkpointer=InMemorySaver(), **storage)

    return build


def test_recall_without_recording(build, model):
    agent = build(record=False)
    model.script = [
        call("save_memory", fact="Likes tea"),
        "OK.",
        call("forget_memory", fact="Likes tea"),
    ]
    agent.invoke({"messages": "I sip oolong daily."}, CHAT, context=ANNA)
    assert "__interrupt__" in agent.invoke({"messages": "Forget."}, CHAT, context=ANNA)
    assert "Likes tea" in model.requests[-1].messages[0].text
    agent.invoke(Command(resume=True), CHAT, context=ANNA)
    assert UserMemory(agent.store, ANNA).memories.all() == []
    assert "oolong" not in repr(agent.store.search((), limit=99))
    MemoryMiddleware.erase_user(agent, ANNA)
    assert list(agent.checkpointer.list(None)) == agent.store.search(()) == []


def test_a_choice_of_tools_and_ones_own_rules(build, model):
    build(tools=["recall_memories"]).invoke({"messages": "Hi"}, CHAT, context=ANNA)
    build(rules="Save only hobbies.").invoke({"messages": "Hi"}, CHAT, context=ANNA)
    reading, own = model.requests
    assert [tool["name"] for tool in reading.tools] == ["recall_memories"]
    assert "save_memory" not in reading.text and "forget_memory" not in reading.text
    assert own.text.startswith("Save only hobbies.") and "Forgetting" not in own.text
    with pytest.raises(SettingsError, match="recall_memories"):
        MemoryMiddleware(tools=["recall"])


def test_a_plain_turn_makes_at_most_twelve_store_calls(build):
    agent = build()
    UserMemory(agent.store, ANNA).memories.save("Likes tea")
    for number in range(20):
        agent.store.calls = 0
        agent.invoke({"messages": f"Message {number}"}, CHAT, context=ANNA)
        assert agent.store.calls <= 12


def test_the_hosts_embedder_gets_each_text_once(build, model, embedder):
    agent = build()
    model.script = [call("save_memory", fact="Likes tea"), "Noted."]
    agent.invoke({"messages": "I like tea."}, CHAT, context=ANNA)
    assert Counter(embedder.texts) == Counter(["Likes tea", "I like tea.", "Noted."])
    with Assistant.open(store=agent.store) as assistant:
        assert facts(assistant.user("anna").memories.recall("a drink")) == ["Likes tea"]
    assert max(Counter(embedder.texts).values()) == 1 and len(embedder.texts) <= 5


class Modelled(BaseModel):
    messages: Annotated[list, add_messages]


class Renamed(TypedDict):
    history: Annotated[list, add_messages]


@pytest.mark.parametrize(("schema", "key"), [(Modelled, "messages"), (Renamed, "history")])
def test_the_tools_work_in_any_shape_of_state(schema, key):
    graph = StateGraph(schema).add_node("tools", ToolNode([save_memory], messages_key=key))
    graph = graph.add_edge(START, "tools").compile(store=InMemoryStore())
    saving = AIMessage("", tool_calls=[call("save_memory", fact="Likes tea")])
    graph.invoke({key: [HumanMessage("I like tea.", id="asked"), saving]}, context=ANNA)
    (memory,) = UserMemory(graph.store, ANNA).memories.all()
    assert memory.source.is_message("asked")


def test_slim_is_the_core_with_the_same_version_and_bounds():
    full, slim = (tomllib.loads((ROOT / to / "pyproject.toml").read_text()) for to in (".", "slim"))
    assert slim["project"]["version"] == full["project"]["version"]
    assert set(slim["project"]["dependencies"]) < set(full["project"]["dependencies"])
    layers = full["tool"]["importlinter"]["contracts"][0]["layers"]
    core = set(" | ".join(layers[layers.index("agent") :]).split(" | "))
    included = slim["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].values()
    assert core <= {path.removeprefix("memory_tools/").removesuffix(".py") for path in included}
