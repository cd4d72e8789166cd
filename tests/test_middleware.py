"""`MemoryMiddleware` in somebody else's agent: examples/travel_agent.py, sync and async."""

import asyncio
import runpy
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_tool_call
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import tool
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base.batch import AsyncBatchedBaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command

from helpers import ROOT, facts, on_disk, texts
from listings import excerpts_in
from memory_tools import Assistant, Context, MemoryMiddleware, SettingsError, UserMemory
from memory_tools.testing import ScriptedModel, call

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "travel_agent.py"))
ANNA, BOB = EXAMPLE["Traveller"]("anna", "CHF"), EXAMPLE["Traveller"]("bob")
YES = Command(resume={"approve": True})


@pytest.fixture
def agent(model):
    return EXAMPLE["build"](model)


@pytest.fixture(params=["invoke", "ainvoke"])
def say(request, agent, model):
    def say(message, thread, *script, who=ANNA):
        model.script = list(script)
        given = message if isinstance(message, Command) else {"messages": message}
        config = {"configurable": {"thread_id": thread}}
        state = getattr(agent, request.param)(given, config, context=who)
        return asyncio.run(state) if request.param == "ainvoke" else state

    return say


def stored(agent):
    return [item.value["fact"] for item in agent.store.search(("users", "anna", "memories"))]


def checkpointed(agent):
    return repr(list(agent.checkpointer.list(None))).lower()


@pytest.fixture
def asked(say):
    """One thread taught a fact, one mentions it, and a third is asking to forget it."""
    say("I live in Kazan. I like trains.", "a", call("save_memory", fact="Lives in Kazan"), "Good.")
    say("A train home?", "b", call("find_train", to="Kazan"), "Go to Kazan at 09:15. Enjoy.")
    return say("Forget my city.", "c", call("forget_memory", fact="Lives in Kazan"))


def test_the_hosts_tool_prompt_and_context_work_beside_recall(say, model):
    say("Window, please.", "a", call("save_memory", fact="Likes a window seat"))
    state = say("To Lyon?", "b", call("find_train", to="Lyon"), "Booked.")
    system, *_, result = model.requests[-1].messages
    assert system.text.startswith("You book trains.") and "Save seat preferences." in system.text
    assert "Likes a window seat" in system.text and result.text.endswith("40 CHF.")
    assert "window" not in repr(state)
    say("Hi", "c", who=BOB)
    assert "window" not in model.requests[-1].text


def test_a_finished_turn_is_found_from_another_thread(say, model):
    for thread, topic in enumerate(["pine", "oak", "elm", "sumac", "ash", "fir", "yew", "teak"]):
        say("Name a tree.", str(thread), f"Try {topic}.")
    say("Which was it?", "later", call("recall_memories", query="sumac"))
    assert excerpts_in(model.requests[-1].messages[-1].text)[0][2] == "Try sumac."
    say("Which was it?", "bobs", call("recall_memories", query="sumac"), who=BOB)
    assert "Try sumac" not in model.requests[-1].text


@pytest.mark.parametrize("answer", [{"approve": False}, {"approve": "no"}, "yes"])
def test_only_a_yes_forgets(agent, say, model, asked, answer):
    assert asked["__interrupt__"][0].value["fact"] == "Lives in Kazan"
    say(Command(resume=answer), "c")
    assert stored(agent) == ["Lives in Kazan"] and "did not confirm" in model.requests[-1].text


def test_a_new_message_in_place_of_an_answer_means_no(agent, say, model, asked):
    say("Tell me a joke.", "c")
    assert stored(agent) == ["Lives in Kazan"]
    assert [m.type for m in model.requests[-1].messages[-3:]] == ["ai", "tool", "human"]


def test_after_a_yes_the_model_never_reads_the_sentences_again(agent, say, model, asked):
    model.requests.clear()
    state = say(YES, "c")
    assert sorted(state["messages"][-2].artifact["host_threads"]) == ["a", "b", "c"]
    for thread in "abcd":
        say("And now?", thread, call("recall_memories", query="home"))
    assert all("kazan" not in request.text.lower() for request in model.requests)
    assert "[forgotten] I like trains." in model.requests[1].text
    assert stored(agent) == [] and "kazan" not in repr(agent.store.search((), limit=999)).lower()


def test_one_call_clears_the_hosts_checkpoints(agent, say, model, asked):
    say(YES, "c")
    assert "kazan" in checkpointed(agent)
    assert sorted(MemoryMiddleware.clear_checkpoints(agent, ANNA)) == ["a", "b", "c"]
    assert "kazan" not in checkpointed(agent) and "i like trains" in checkpointed(agent)
    assert MemoryMiddleware.clear_checkpoints(agent, ANNA) == []
    say("Again", "b")
    assert "[forgotten] Enjoy." in model.requests[-1].text


def test_the_assistant_on_the_same_store_sees_and_erases_the_hosts_chats(agent, say, model, asked):
    with Assistant.open(store=agent.store, embeddings="none") as assistant:
        anna = assistant.user("anna")
        assert texts(anna, "a") == ["I live in Kazan. I like trains.", "Good."]
        receipt = anna.forget(anna.pending_forget("c"))
    assert sorted(receipt.host_threads) == ["a", "b", "c"]
    say("Hello", "b")
    assert "kazan" not in model.requests[-1].text.lower()


def test_two_facts_are_two_questions(agent, say):
    say("Hi", "a", [call("save_memory", fact="Likes tea"), call("save_memory", fact="Has a cat")])
    both = [call("forget_memory", fact="Likes tea"), call("forget_memory", fact="Has a cat")]
    questions = say("Forget both.", "a", both)["__interrupt__"]
    answers = {q.id: {"approve": q.value["fact"] == "Likes tea"} for q in questions}
    say(Command(resume=answers), "a")
    assert len(questions) == 2 and stored(agent) == ["Has a cat"]


def test_sqlite_files_of_the_hosts_own_are_cleared(home, model):
    home.mkdir()
    with (
        SqliteStore.from_conn_string(str(home / "store.db")) as store,
        sqlite3.connect(home / "saver.db", check_same_thread=False) as database,
    ):
        storage = {"store": store, "checkpointer": SqliteSaver(database)}
        agent = create_agent(model, middleware=[MemoryMiddleware()], **storage)
        model.script = [call("save_memory", fact="Lives in Kazan"), "OK."]
        model.script += [call("forget_memory", fact="Lives in Kazan")]
        for given in ({"messages": "I live in Kazan."}, {"messages": "Forget my city."}, YES):
            agent.invoke(given, {"configurable": {"thread_id": "1"}}, context={"user_id": 7})
        MemoryMiddleware.clear_checkpoints(agent, {"user_id": 7})
        assert on_disk(home, "kazan") == []


def test_with_no_checkpointer_each_turn_is_recorded_once(model):
    store = InMemoryStore(index={"embed": DeterministicFakeEmbedding(size=8), "dims": 8})
    agent, history = create_agent(model, middleware=[MemoryMiddleware()], store=store), []
    for text in ("One", "Two"):
        given = {"messages": [*history, {"role": "user", "content": text}]}
        history = agent.invoke(given, context=Context("anna"))["messages"]
    said = store.search(("users", "anna", "messages"), query="Two")
    assert sorted(item.value["text"] for item in said) == ["OK.", "OK.", "One", "Two"]
    assert said[0].value["text"] == "Two"


def test_blocks_in_the_prompt_and_an_image_in_the_message_reach_the_model(model):
    cached = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    options = {"system_prompt": SystemMessage([cached]), "store": InMemoryStore()}
    agent = create_agent(model, middleware=[MemoryMiddleware()], **options)
    agent.invoke({"messages": [HumanMessage([image])]}, context=Context("anna"))
    system, question = model.requests[0].messages
    assert system.content[0] == cached and question.content == [image]


def test_a_summary_of_the_hosts_is_not_recorded_as_the_users_words(model):
    summarise = SummarizationMiddleware(
        ScriptedModel(script=["A digest."] * 9), trigger=("messages", 4), keep=("messages", 2)
    )
    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    agent = create_agent(model, middleware=[summarise, MemoryMiddleware()], **storage)
    for number in "1234":
        config = {"configurable": {"thread_id": "t"}}
        agent.invoke({"messages": number}, config, context=Context("anna"))
    assert "A digest." in model.requests[-1].text
    with Assistant.open(store=storage["store"], embeddings="none") as assistant:
        assert texts(assistant.user("anna"), "t")[::2] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(("store", "advice"), [(None, "store="), (InMemoryStore(), "context=")])
def test_a_missing_store_or_user_is_explained(model, store, advice):
    with pytest.raises(SettingsError, match=advice):
        create_agent(model, middleware=[MemoryMiddleware()], store=store).invoke({"messages": "Hi"})


def test_forgetting_with_no_checkpointer_deletes_nothing(model):
    store = InMemoryStore()
    agent = create_agent(model, middleware=[MemoryMiddleware()], store=store)
    model.script = [call("save_memory", fact="Likes tea"), call("forget_memory", fact="Likes tea")]
    assert "__interrupt__" in agent.invoke({"messages": "Hi"}, context=Context("anna"))
    with Assistant.open(store=store, embeddings="none") as assistant:
        assert facts(assistant.user("anna").memories.all()) == ["Likes tea"]


def test_many_async_turns_share_an_indexed_async_store(model):
    class Indexed(AsyncBatchedBaseStore):
        async def abatch(self, ops):
            return await inner.abatch(ops)

    async def crowd():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        agent = create_agent(model, middleware=[MemoryMiddleware()], store=Indexed())
        model.script = [call("save_memory", fact="Likes tea") for _ in range(4)]
        turns = (agent.ainvoke({"messages": "Tea."}, context=Context(name)) for name in "abcd")
        return await asyncio.wait_for(asyncio.gather(*turns), 30)

    inner = InMemoryStore(index={"embed": DeterministicFakeEmbedding(size=8), "dims": 8})
    assert [state["messages"][-1].text for state in asyncio.run(crowd())] == ["OK."] * 4


def test_a_yes_given_by_going_back_in_time_is_reported_as_one(agent, say, model, asked):
    paused = agent.get_state({"configurable": {"thread_id": "c"}}).config
    say("Tell me a joke.", "c")
    agent.invoke(None, paused, context=ANNA)
    say(YES, "c")
    assert stored(agent) == [] and "it is forgotten" in model.requests[-1].text


def test_a_summary_made_after_a_yes_lacks_the_sentences(model):
    writer = ScriptedModel(script=["A digest."] * 9)
    summarise = SummarizationMiddleware(writer, trigger=("messages", 7), keep=("messages", 2))
    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    agent = create_agent(model, middleware=[MemoryMiddleware(), summarise], **storage)
    model.script = [call("save_memory", fact="Lives in Kazan"), "OK."]
    model.script += [call("forget_memory", fact="Lives in Kazan")]
    for given in ({"messages": "I live in Kazan."}, {"messages": "Forget my city."}, YES):
        agent.invoke(given, {"configurable": {"thread_id": "1"}}, context=Context("anna"))
    assert "[forgotten]" in writer.requests[0].text and "Kazan" not in writer.requests[0].text


def test_a_thread_that_paused_before_the_middleware_was_mounted_resumes(model):
    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    config = {"configurable": {"thread_id": "1"}}
    model.script = [call("find_train", to="Lyon")]
    before = create_agent(model, [EXAMPLE["find_train"]], interrupt_before=["tools"], **storage)
    before.invoke({"messages": "To Lyon?"}, config, context=ANNA)
    after = create_agent(model, [EXAMPLE["find_train"]], middleware=[MemoryMiddleware()], **storage)
    assert after.invoke(None, config, context=ANNA)["messages"][-1].text == "OK."


def test_clearing_reaches_artifacts_and_structured_answers(model):
    @tool(response_format="content_and_artifact")
    def locate() -> tuple[str, dict]:
        """Where the user is."""
        return "The user lives in Kazan.", {"city": "Kazan"}

    @dataclass
    class Answer:
        text: str

    storage = {"store": InMemoryStore(), "checkpointer": InMemorySaver()}
    options = {"middleware": [MemoryMiddleware()], "response_format": ToolStrategy(Answer)}
    agent = create_agent(model, [locate], **options, **storage)
    model.script = [call("locate"), call("Answer", text="You live in Kazan.")]
    agent.invoke({"messages": "Where?"}, {"configurable": {"thread_id": "1"}}, context=ANNA)
    with Assistant.open(store=agent.store, embeddings="none") as assistant:
        anna = assistant.user("anna")
        anna.forget([anna.memories.save("Lives in Kazan").id])
    MemoryMiddleware.clear_checkpoints(agent, ANNA)
    assert "where?" in checkpointed(agent) and "kazan" not in checkpointed(agent)


def test_what_was_only_said_in_a_hosts_thread_can_be_forgotten(say, model):
    say("I got a speeding ticket. I like trains.", "a")
    state = say("Forget it.", "b", call("forget_memory", fact="the speeding ticket"))
    assert "I got a speeding ticket." in state["__interrupt__"][0].value["sentences"]
    say(YES, "b")
    say("What else?", "a")
    assert "I like trains." in model.requests[-1].text and "speeding" not in model.requests[-1].text


@pytest.mark.parametrize("meanwhile", ["forgotten", "reworded"])
def test_a_yes_is_to_the_memory_that_was_shown(agent, say, meanwhile):
    memory = UserMemory(agent.store, ANNA)
    dog, _ = map(memory.memories.save, ["Has a dog Rex", "Dog Rex has diabetes"])
    say("Forget my dog.", "a", call("forget_memory", fact=dog.fact))
    if meanwhile == "forgotten":
        memory.memories.delete([dog.id])
    else:
        memory.memories.save("Has a poodle", replaces=dog.id)
    say(YES, "a")
    assert stored(agent) == ["Dog Rex has diabetes"]


@pytest.mark.parametrize("yes", [True, False])
def test_middleware_that_catches_every_error_of_a_tool_can_be_mounted_inside(model, yes):
    @wrap_tool_call
    def forgiving(request, handler):
        try:
            return handler(request)
        except Exception as error:
            return ToolMessage(f"Failed: {error}", tool_call_id=request.tool_call["id"])

    with Assistant.open(model=model, embeddings="none", middleware=[forgiving]) as assistant:
        anna = assistant.user("anna")
        model.script = [call("forget_memory", fact=anna.memories.save("Has a cat").id)]
        reply = anna.confirm(anna.ask("Forget my pet.").thread, yes)
        assert reply.forgot.erased_anything == yes == (anna.memories.all() == [])
