"""The examples run as scripts, against the loopback server."""

import json
import runpy
from functools import partialmethod

from fastapi.testclient import TestClient
from langchain_openai import OpenAIEmbeddings

from helpers import ROOT
from memory_tools.testing import call

EXAMPLES = ROOT / "examples"


def test_the_minimal_agent(openai, capsys, monkeypatch):
    # By default this embedder downloads a tokenizer from OpenAI, which a test cannot reach.
    offline = partialmethod(OpenAIEmbeddings.__init__, check_embedding_ctx_length=False)
    monkeypatch.setattr(OpenAIEmbeddings, "__init__", offline)
    openai.script = [[call("save_memory", fact="Lives in Kazan")], "Noted.", "In Kazan."]
    example = runpy.run_path(str(EXAMPLES / "minimal.py"), run_name="__main__")
    assert capsys.readouterr().out == "Noted.\nIn Kazan.\n"
    assert "Lives in Kazan" in json.dumps(openai.requests[-1])
    assert "memory_tools" not in (EXAMPLES / "minimal.py").read_text()

    def result_of(step, user):
        openai.script = [[step]]
        config, context = {"configurable": {"thread_id": user}}, example["Context"](user)
        return example["agent"].invoke({"messages": "Hi"}, config, context=context)["messages"][-2]

    id = result_of(call("recall_memories", query="city"), "anna").text[1:9]
    assert result_of(call("forget_memory", id=id), "bob").text == "There is no such fact."
    assert result_of(call("forget_memory", id=id), "anna").text == "Forgotten."
    assert result_of(call("recall_memories", query="city"), "anna").text == "Nothing."


def test_the_travel_agent(openai, capsys, monkeypatch):
    fact = "Likes a window seat"
    openai.script = [[call("save_memory", fact=fact)], "Noted.", "At 09:15."]
    openai.script += [[call("forget_memory", fact=fact)], "Forgotten."]
    monkeypatch.setattr("builtins.input", lambda question: "y" if fact in question else "n")
    runpy.run_path(str(EXAMPLES / "travel_agent.py"), run_name="__main__")
    assert capsys.readouterr().out == "Noted.\nAt 09:15.\nForgotten.\n"
    assert fact in json.dumps(openai.requests[2]) and fact not in json.dumps(openai.requests[-1])


def test_a_graph_of_ones_own_remembers_and_erases(model):
    model.script = [call("save_memory", fact="Lives in Kazan")]
    graph = runpy.run_path(str(ROOT / "examples" / "own_graph.py"))["main"](model)
    assert "Lives in Kazan" in model.requests[-1].messages[0].text
    assert list(graph.checkpointer.list(None)) == graph.store.search(()) == []


def test_the_service_forgets_and_deletes_one_users_data(model, postgres, monkeypatch):
    import psycopg

    monkeypatch.setenv("DATABASE_URL", url := postgres.new_database())
    app = runpy.run_path(str(ROOT / "examples" / "service.py"))["build"](model)

    def in_database(word):
        with psycopg.connect(url) as database:
            tables = ("store", "checkpoints", "checkpoint_blobs", "checkpoint_writes")
            return word in repr([database.execute(f"SELECT * FROM {t}").fetchall() for t in tables])

    def say(user, text, step):
        model.script = [step]
        return client.post("/chats/1", json={"text": text}, headers={"X-User": user}).json()

    anna = {"X-User": "anna"}
    with TestClient(app) as client:
        for user, thing in [("anna", "theremin"), ("anna", "zither"), ("bob", "banjo")]:
            say(user, f"I own a {thing}.", call("save_memory", fact=f"Owns a {thing}"))
        asked = say("anna", "Forget it.", call("forget_memory", fact="Owns a theremin"))["forget"]
        client.post("/chats/1/forget", json=dict.fromkeys(asked, True), headers=anna)
        assert client.get("/me/memories", headers=anna).json() == ["Owns a zither"]
        assert in_database("zither") and not in_database("theremin")
        assert client.delete("/me", headers=anna).json() == "1 memory and 1 chat"
        assert in_database("banjo") and not (in_database("zither") or in_database("anna"))
