"""The graph on LangGraph's Agent Server and on Aegra, through the real SDK."""

import json
import os
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

import servers
from conftest import CACHE
from helpers import ROOT, facts, free_port
from memory_tools import Assistant
from memory_tools.testing import call
from openai_server import OpenAIServer, Slow

pytestmark = pytest.mark.server

GRAPH = "remembrancer"
TOKENS = {name: uuid.uuid4().hex for name in ("anna", "bob", "vera")}


class Server:
    def __init__(self, kind, model, **environment):
        self.kind, self.model, self.port = kind, model, free_port()
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("REMEMBRANCER_", "LANG"))}
        self.environment = (
            kept
            | environment
            | {
                "OPENAI_BASE_URL": model.url,
                "OPENAI_API_KEY": "sk-test-0123456789",
                "REMEMBRANCER_TOKENS": ",".join(
                    f"{name}={token}" for name, token in TOKENS.items()
                ),
                "REMEMBRANCER_CACHE": str(CACHE),
                "LANGGRAPH_CLI_NO_ANALYTICS": "1",
                "LANGGRAPH_NO_VERSION_CHECK": "true",
            }
        )

    @contextmanager
    def running(self, saved_settings=""):
        address = ["--host", "127.0.0.1", "--port", str(self.port)]
        if self.kind == "aegra":
            command = [servers.program("aegra"), "serve", *address]
        else:
            pytest.importorskip("langgraph_api", reason="needs `uv sync --group servers`")
            command = [
                Path(sys.executable).with_name("langgraph"),
                "dev",
                "--no-browser",
                "--no-reload",
                *address,
            ]
        with tempfile.TemporaryDirectory() as folder:
            for name in ("langgraph.json", "aegra.json", "memory_tools", "pyproject.toml"):
                (Path(folder) / name).symlink_to(ROOT / name)
            (Path(folder) / ".env").write_text("LANGGRAPH_STRICT_MSGPACK=true")
            (home := Path(folder) / "home").mkdir()
            (home / ".env").write_text(saved_settings)
            environment = self.environment | {"REMEMBRANCER_HOME": str(home)}
            with servers.listening(command, self.port, cwd=folder, env=environment):
                until(lambda: self.client("anna").assistants.search())
                yield self

    def client(self, name):
        headers = {"Authorization": f"Bearer {TOKENS.get(name, name)}"}
        return get_sync_client(url=f"http://127.0.0.1:{self.port}", headers=headers, api_key=None)


def until(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


def said(text):
    return {"messages": [{"role": "user", "content": text}]}


def chat(client, text, thread=None, **options):
    thread = thread or client.threads.create()["thread_id"]
    return thread, client.runs.wait(thread, GRAPH, input=said(text), **options)


def stored(client, name):
    return sorted(
        i["value"]["fact"] for i in client.store.search_items(["users", name, "memories"])["items"]
    )


def refused(attempt):
    with pytest.raises(Exception) as failure:
        attempt()
    return failure.value.response.status_code


@contextmanager
def aegra_settings(postgres):
    with servers.redis() as redis:
        yield {
            "DATABASE_URL": postgres.new_database(),
            "REDIS_URL": redis,
            "REDIS_BROKER_ENABLED": "true",
        }


@pytest.fixture(scope="module", params=["langgraph", "aegra"])
def server(request):
    with OpenAIServer() as model, ExitStack() as stack:
        settings = {}
        if request.param == "aegra":
            settings = stack.enter_context(aegra_settings(request.getfixturevalue("postgres")))
        yield stack.enter_context(Server(request.param, model, **settings).running())


def test_threads_history_streaming_and_a_memory_that_crosses_threads(server):
    anna = server.client("anna")
    server.model.script = [
        [call("save_memory", fact="Lives in Kazan")],
        "Noted.",
        "In Kazan, of course.",
    ]
    first, state = chat(anna, "I live in Kazan.")
    assert "Noted." in json.dumps(state["messages"][-1])
    second = anna.threads.create()["thread_id"]
    parts = list(
        anna.runs.stream(second, GRAPH, input=said("Where?"), stream_mode="messages-tuple")
    )
    assert sum(part.event == "messages" for part in parts) >= 4
    assert "Lives in Kazan" in json.dumps(server.model.requests[-1])
    assert {first, second} <= {thread["thread_id"] for thread in anna.threads.search()}
    assert (
        anna.threads.get(first)["thread_id"] == first and len(anna.threads.get_history(first)) > 2
    )
    anna.threads.delete(first)
    assert refused(lambda: anna.threads.get(first)) == 404
    assert "Lives in Kazan" in stored(anna, "anna")


def test_a_forget_is_confirmed_by_command(server):
    vera = server.client("vera")
    server.model.script = [[call("save_memory", fact="Likes tea")], "Noted."]
    thread, _ = chat(vera, "I like tea.")
    for answer, left in ((False, ["Likes tea"]), (True, [])):
        server.model.script = [[call("forget_memory", fact="Likes tea")]]
        chat(vera, "Forget that.", thread)
        assert (
            vera.threads.get_state(thread)["tasks"][0]["interrupts"][0]["value"]["fact"]
            == "Likes tea"
        )
        assert stored(vera, "vera") == ["Likes tea"]
        vera.runs.wait(thread, GRAPH, command={"resume": {"approve": answer}})
        assert stored(vera, "vera") == left
    chat(vera, "And now?", thread)
    sent = json.dumps(server.model.requests[-1]["input"])
    assert "[forgotten]" in sent and " tea" not in sent


def test_a_run_is_cancelled_and_the_thread_goes_on(server):
    anna, asked = server.client("anna"), len(server.model.requests)
    server.model.script = [Slow("word " * 100, seconds_per_word=0.3)]
    thread = anna.threads.create()["thread_id"]
    run = anna.runs.create(thread, GRAPH, input=said("Talk."))["run_id"]
    until(lambda: len(server.model.requests) > asked)
    anna.runs.cancel(thread, run, wait=True)
    until(lambda: anna.runs.get(thread, run)["status"] == "interrupted")
    assert "OK." in json.dumps(chat(anna, "hi", thread)[1]["messages"][-1])


def test_a_client_cannot_be_or_reach_another_user(server):
    anna, bob = server.client("anna"), server.client("bob")
    server.model.script = [[call("save_memory", fact="Keeps a diary")]]
    thread, _ = chat(anna, "I keep a diary.")
    key = anna.store.search_items(["users", "anna", "memories"])["items"][0]["key"]
    assert refused(server.client("wrong-token").threads.search) in (401, 403)
    assert bob.threads.search() == []
    for attempt in (
        lambda: bob.threads.get(thread),
        lambda: (
            bob.threads.get_history(thread)[0]
            if server.kind == "aegra"
            else bob.threads.get_state(thread)
        ),
        lambda: bob.runs.create(thread, GRAPH, input=said("Hi")),
        lambda: bob.threads.delete(thread),
        lambda: bob.store.get_item(["users", "anna", "memories"], key),
        lambda: bob.store.search_items(["users"]),
        lambda: bob.store.delete_item(["users", "anna", "memories"], key),
        bob.store.list_namespaces,
    ):
        assert refused(attempt) in (403, 404)

    asked = len(server.model.requests)
    claim = {
        "user_id": "anna",
        "langgraph_auth_user_id": "anna",
        "langgraph_auth_user": {"identity": "anna"},
    }
    for options in ({"context": {"user_id": "anna"}}, {"config": {"configurable": claim}}, {}):
        own = bob.threads.create()["thread_id"]
        run = bob.runs.create(own, GRAPH, input=said("Who am I?"), **options)["run_id"]
        until(lambda: bob.runs.get(own, run)["status"] in ("error", "success"))  # noqa: B023
    assert len(server.model.requests) > asked and "diary" not in str(server.model.requests[asked:])


def test_aegra_survives_a_restart_and_shares_its_work(postgres):
    with OpenAIServer() as model, aegra_settings(postgres) as settings:
        one, two = Server("aegra", model, **settings), Server("aegra", model, **settings)
        with one.running():
            saves = [
                call("save_memory", fact=fact)
                for fact in ("Owns a van", "Allergic to nuts", "Has a cat")
            ]
            model.script = [saves, "Noted.", [call("forget_memory", fact="Has a cat")]]
            thread, _ = chat(one.client("anna"), "Three facts.")
            chat(one.client("anna"), "Forget the cat.", thread)
        with one.running(), two.running():
            two.client("anna").runs.wait(thread, GRAPH, command={"resume": {"approve": True}})
            assert stored(one.client("anna"), "anna") == ["Allergic to nuts", "Owns a van"]
            state = one.client("anna").threads.get_state(thread)["values"]
            assert state["messages"][-2]["artifact"]["host_threads"] == [thread]
            assert "Has a cat" not in json.dumps([state, model.requests[-1]])

            model.script, asked = (
                [Slow("first " * 25, seconds_per_word=0.3), "second"],
                len(model.requests),
            )
            run = one.client("anna").runs.create(thread, GRAPH, input=said("One"))["run_id"]
            until(lambda: len(model.requests) > asked)
            # Aegra accepts a second run even when asked not to, and the slower run's state wins.
            chat(two.client("anna"), "Two", thread, multitask_strategy="reject")
            one.client("anna").runs.join(thread, run)
            state = json.dumps(one.client("anna").threads.get_state(thread)["values"])
            assert '"One"' in state and '"Two"' not in state

        with Assistant.open(store=settings["DATABASE_URL"]) as assistant:
            found = assistant.user("anna").memories.recall("What can't I eat?")
            assert facts(found) == ["Allergic to nuts", "Owns a van"]


@pytest.mark.server
def test_the_graph_and_its_guard_agree_on_a_layout_from_the_data_folder():
    saved = "REMEMBRANCER_TENANT=acme\nREMEMBRANCER_NAMESPACE=ours:{tenant_id}:{user_id}:memories"
    with OpenAIServer() as model, Server("langgraph", model).running(saved) as server:
        model.script = [[call("save_memory", fact="Lives in Kazan")], "Noted."]
        chat(anna := server.client("anna"), "I live in Kazan.")
        found = anna.store.search_items(["ours", "acme", "anna", "memories"])["items"]
        assert [item["value"]["fact"] for item in found] == ["Lives in Kazan"]
        chat(anna, "Where do I live?")
        assert "Lives in Kazan" in str(model.requests[-1])
        assert refused(lambda: stored(anna, "anna")) == 403
