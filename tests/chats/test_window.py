"""The part of a chat that the model is sent."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from helpers import days_ago, paired, texts
from memory_tools import Assistant, Context, MemoryMiddleware, clock
from memory_tools.base import limits
from memory_tools.chats.window import recent
from memory_tools.testing import call


@pytest.mark.parametrize("size", range(400, 2500, 500))
def test_a_long_chat_is_trimmed_between_turns_and_stays_readable(model, size):
    os.environ["REMEMBRANCER_CONTEXT_TOKENS"] = "4000"
    with Assistant.open(model=model, store="memory", embeddings="none") as assistant:
        anna, thread = assistant.user("anna"), None
        for number in range(14):
            model.script = [[call("recall_memories"), call("recall_memories", query="x")]]
            thread = anna.ask(f"Turn {number} " + "x" * size, thread).thread
        assert all(map(paired, model.requests))
        assert max(limits.tokens(request.text) for request in model.requests) <= 4000
        assert "Turn 13" in model.requests[-2].text and "Turn 0" not in model.requests[-2].text
        assert len(texts(anna, thread)) == 28


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 900), min_size=1, max_size=40), st.integers(50, 1_000))
def test_the_recent_turns_fit_and_do_not_depend_on_what_was_dropped(sizes, tokens):
    whole, kept = [], []
    for size in sizes:
        asked, answer = HumanMessage("x" * size), AIMessage("y" * (size // 2))
        sent = recent([*whole, asked], tokens)
        assert sent == recent([*kept, asked], tokens) and sent[0].type == "human"
        assert sent == [asked] or sum(limits.tokens(m.text) for m in sent) <= tokens
        assert recent([*whole, asked, answer], tokens) == [*sent, answer]
        whole, kept = [*whole, asked, answer], [*sent, answer]


def test_old_messages_carry_their_dates(anna, model):
    said = [("user", "my interview is tomorrow"), ("assistant", "Good luck!")]
    thread = anna.threads.add(said, at=days_ago(21)).id
    anna.ask("Any tips?", thread)
    anna.ask("More?", thread)
    _, old, _, recent, _, _ = model.requests[-1].messages
    assert str(clock.local_day(days_ago(21))) in old.text and recent.text == "Any tips?"
    assert anna.threads.messages(thread)[0].text == "my interview is tomorrow"


def test_old_messages_carry_their_dates_in_a_hosts_agent(model, monkeypatch):
    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    agent, then = create_agent(model, middleware=[MemoryMiddleware()], **storage), days_ago(21)
    config = {"configurable": {"thread_id": "1"}}
    with monkeypatch.context() as past:
        past.setattr(clock, "now", lambda: then)
        agent.invoke({"messages": "my interview is tomorrow"}, config, context=Context("anna"))
    agent.invoke({"messages": "Any tips?"}, config, context=Context("anna"))
    assert str(clock.local_day(then)) in model.requests[-1].messages[1].text
