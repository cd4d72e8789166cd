"""Passages of other chats that go with a message, though nobody asked for them."""

import io

import pytest
from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore

from helpers import days_ago, on_disk, said
from memory_tools import Assistant, Choices, Context, MemoryMiddleware
from memory_tools.testing import call

TOLD = (
    "Plan my week. " + "Mondays are for email and errands. " * 40 + "Ines is allergic to cashews."
)
ASKED = "Which cake should I bake for Ines?"


@pytest.fixture
def source(anna):
    anna.preferences.update(passages=True)
    said(anna, "Fix my bike?", "Oil the chain.")
    return said(anna, TOLD, "Here is your week.")


def test_a_passage_goes_with_the_message_and_is_on_the_receipt(anna, bob, model, source):
    reply = anna.ask(ASKED)
    (passage,) = reply.passages
    assert passage.thread == source and "cashews" in passage.text and len(passage.text) < 600
    assert "cashews" in model.requests[-1].messages[-1].text
    assert (
        not anna.ask("thanks", reply.thread).passages and "cashews" not in model.requests[-1].text
    )
    bob.import_file(io.BytesIO(anna.export().encode()))
    cited = bob.threads.messages(reply.thread)[1].passages
    assert list(bob.passages(cited).values()) == [passage]


@pytest.mark.parametrize("choice", [{"passages": None}, {"passages": False}, {"past_chats": False}])
def test_a_model_elsewhere_gets_none_without_a_yes(anna, model, source, choice):
    anna.preferences.update(**choice)
    assert not anna.ask(ASKED).passages and "cashews" not in model.requests[-1].text


@pytest.mark.parametrize(
    ("model_name", "address", "is_here"),
    [
        ("local", "", True),
        ("ollama:llama3", "", True),
        ("ollama:gpt-oss:120b-cloud", "", False),
        ("ollama:llama3", "http://localhost.example.org", False),
        ("openai:gpt-5", "", False),
    ],
)
def test_which_models_are_on_this_machine(monkeypatch, model_name, address, is_here):
    monkeypatch.setenv("OLLAMA_HOST", address)
    with Assistant.open(model=model_name, embeddings="none") as assistant:
        assert assistant.model_is_on_this_machine == is_here


def test_secrets_and_what_is_off_the_record_stay_out(anna, model, source):
    said(anna, "The cake shop password for Ines is Tr0ub4dor&3x")
    model.script = [call("forget_memory", fact="this message"), "OK."]
    anna.ask("Don't remember this: the cake for Ines hides a ring.")
    anna.ask(ASKED)
    sent = model.requests[-1].text
    assert "cake shop" in sent and "Tr0ub" not in sent and "hides a ring" not in sent


def test_what_is_erased_leaves_the_prompt_the_receipt_and_the_files(anna, model, home, source):
    reply = anna.ask(ASKED)
    cited = anna.threads.messages(reply.thread)[1].passages
    model.script = [call("forget_memory", fact="cashews"), "Done."]
    anna.confirm(anna.ask("Forget that allergy of Ines.", reply.thread).thread, True)
    assert "cashews" not in model.requests[-1].text + str(anna.passages(cited))
    assert on_disk(home, "cashews") == []
    anna.threads.delete(source)
    assert anna.passages(cited) == {}


@pytest.mark.parametrize("passages", [True, None])
def test_a_host_turns_it_on_with_an_argument(model, passages):
    middleware = [MemoryMiddleware(passages=passages)]
    agent = create_agent(
        model, middleware=middleware, store=InMemoryStore(), context_schema=Context
    )
    for text in ("Ines hates cake with raisins.", "Cake for Ines?"):
        agent.invoke({"messages": text}, context=Context("anna"))
    assert ("raisins" in model.requests[-1].text) == bool(passages)


def test_the_message_itself_is_not_embedded_for_it(anna, model, source):
    model.script = [call("forget_memory", fact="this message"), "OK."]
    thread = anna.start(f"Don't remember this: {TOLD}")
    thread.join()
    kept = anna.store.get(anna.threads.index.namespace, f"{thread.thread}:0").value
    assert not kept.get("sketches") and anna.ask(" " * 2_001 + ASKED).passages


def test_an_import_neither_says_yes_nor_takes_back_a_no(anna, bob, source):
    anna.preferences.update(instructions="Be brief.")
    bob.preferences.update(passages=False)
    bob.import_file(io.BytesIO(anna.export().encode()))
    assert bob.preferences.get() == Choices(instructions="Be brief.", passages=False)
    bob.undo_import()
    assert bob.preferences.get() == Choices(passages=False)


def test_a_mask_does_not_move_the_passage(anna, source):
    key = "sk-proj-" + "aB3dE5gH7jK9" * 60
    said(anna, f"Use {key} here. " + "Lunch was fine. " * 9 + "Staging is on Bramblewood. " + TOLD)
    assert "Bramblewood" in anna.ask("Where is staging, on Bramblewood?").passages[0].text


def test_of_two_equal_sayings_the_later_is_given(anna, source):
    for day, ago in [("Monday", 300), ("Thursday", 200), ("Monday", 5)]:
        anna.threads.add([("user", f"My gym day is {day}.")], at=days_ago(ago))
    passages = anna.ask("When is my gym day?").passages
    assert "Monday" in max((p for p in passages if "gym" in p.text), key=lambda p: p.at).text
