"""Our assistant is a host like any other: a run's context says whose memory it is, and every tool
call goes through every middleware."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import tool
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from helpers import facts, said, texts
from memory_tools import Assistant, Context, MemoryMiddleware
from memory_tools.testing import ScriptedModel, call

BOB = Context("bob")


class Office:
    """Anna's assistant has a tool that runs somebody else's agent, on the same store."""

    def __init__(self, model):
        self.model, self.other_model, self.store = model, ScriptedModel(), InMemoryStore()
        self.context = BOB

        @tool
        def consult() -> str:
            """Ask a colleague's assistant."""
            agent = create_agent(
                self.other_model,
                middleware=[MemoryMiddleware()],
                store=self.store,
                context_schema=Context,
            )
            agent.invoke({"messages": [("user", "Is Friday free?")]}, context=self.context)
            return "Asked."

        self.assistant = Assistant.open(
            model=model, embeddings="none", store=self.store, tools=[consult]
        )
        self.anna, self.bob = self.assistant.user("anna"), self.assistant.user("bob")
        self.anna.memories.save("Lives in Kazan")
        self.bob.memories.save("Lives in Lisbon")

    def consult(self, *script):
        """Anna's turn, in which the other model plays this script."""
        self.model.script, self.other_model.script = [call("consult"), "Done."], list(script)
        return self.anna.ask("Ask about my biopsy.")

    def read_by_the_other(self, *words):
        text = "\n".join(request.text for request in self.other_model.requests)
        return [word for word in words if word in text]


@pytest.fixture
def office(model):
    office = Office(model)
    with office.assistant:
        yield office


@pytest.mark.parametrize("other", [BOB, Context("anna", "acme")], ids=["user", "tenant"])
def test_an_agent_run_by_a_tool_is_given_its_own_users_facts(office, other):
    office.context = other
    office.assistant.user(other.user_id, other.tenant_id).memories.save("Lives in Lisbon")
    reply = office.consult()
    assert office.read_by_the_other("Kazan", "Lisbon", "biopsy") == ["Lisbon"]
    assert facts(reply.used) == ["Lives in Kazan"]
    assert not any("Lisbon" in request.text for request in office.model.requests)


def test_it_is_given_its_own_users_instructions(office):
    office.anna.preferences.update(instructions="Answer in limericks.")
    office.bob.preferences.update(instructions="Use nautical miles.")
    office.consult()
    assert office.read_by_the_other("limericks", "nautical") == ["nautical"]


def test_it_recalls_for_its_own_user_and_saves_nothing(office):
    said(office.anna, "My dentist is Olga.")
    said(office.bob, "My dentist is Rui.")
    reply = office.consult(
        call("recall_memories", query="dentist"), call("save_memory", fact="Rows on Fridays")
    )
    assert office.read_by_the_other("Olga", "Kazan", "Rui") == ["Rui"]
    assert facts(office.bob.memories.all()) == ["Lives in Lisbon"]
    assert facts(office.anna.memories.all()) == ["Lives in Kazan"] and not reply.saved
    assert texts(office.anna, reply.thread) == ["Ask about my biopsy.", "Done."]
    assert "biopsy" not in office.bob.export()


def test_it_cannot_put_the_outer_users_memory_up_for_forgetting(office):
    reply = office.consult(call("forget_memory", fact=office.anna.memories.all()[0].id))
    assert (reply.text, reply.pending_forget) == ("Done.", None)
    assert office.read_by_the_other("Kazan") == [] and office.anna.memories.all()


def test_it_cannot_take_the_outer_chat_off_the_record(office):
    office.consult(call("forget_memory", fact="this message"))
    assert "off_record_since" not in office.anna.export()


@pytest.fixture
def seen():
    return []


@pytest.fixture
def audit(seen):
    @wrap_tool_call
    def audit(request, handler):
        seen.append(request.tool_call["name"])
        return handler(request)

    return audit


@pytest.mark.parametrize(
    ("fact", "asks"),
    [("Lives in Kazan", True), ("Kazan", True), ("this message", False), ("Owns a yak", False)],
    ids=["a memory", "a subject", "off the record", "nothing"],
)
def test_a_middleware_sees_every_tool_call(model, audit, seen, fact, asks):
    model.script = [
        call("save_memory", fact="Lives in Kazan"),
        call("recall_memories"),
        call("forget_memory", fact=fact),
    ]
    with Assistant.open(model=model, embeddings="none", middleware=[audit]) as assistant:
        anna = assistant.user("anna")
        reply = anna.ask("Hello.")
        assert seen == ["save_memory", "recall_memories", "forget_memory"]
        assert bool(reply.pending_forget) == asks and anna.memories.all()
        if asks:
            assert anna.confirm(reply.thread, True).forgot.memories and not anna.memories.all()


def test_a_middleware_can_refuse_a_forget(model):
    @wrap_tool_call
    def legal_hold(request, handler):
        return ToolMessage("Nothing may be forgotten.", tool_call_id=request.tool_call["id"])

    with Assistant.open(model=model, embeddings="none", middleware=[legal_hold]) as assistant:
        anna = assistant.user("anna")
        model.script = [call("forget_memory", fact=anna.memories.save("Lives in Kazan").id)]
        reply = anna.ask("Forget my city.")
        assert (reply.text, reply.pending_forget) == ("OK.", None) and anna.memories.all()


@pytest.mark.parametrize("order", [1, -1], ids=["after ours", "before ours"])
def test_a_hosts_middleware_sees_a_forget_too(model, audit, seen, order):
    agent = create_agent(
        model,
        middleware=[MemoryMiddleware(), audit][::order],
        store=InMemoryStore(),
        checkpointer=InMemorySaver(),
        context_schema=Context,
    )
    model.script = [call(name, fact="Rows") for name in ("save_memory", "forget_memory")]
    run = {"config": {"configurable": {"thread_id": "t"}}, "context": BOB}
    assert agent.invoke({"messages": [("user", "Hello.")]}, **run)["__interrupt__"]
    assert seen == ["save_memory", "forget_memory"]
    assert agent.invoke(Command(resume=True), **run)["messages"][-1].text == "OK."
