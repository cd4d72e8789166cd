"""The examples run as scripts, against the loopback server."""

import json
import runpy
from functools import partialmethod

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
