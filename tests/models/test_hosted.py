"""The hosted path, through the real ChatOpenAI and a loopback server."""

import json
import os

import pytest

from helpers import facts, free_port, texts
from memory_tools import Assistant, ModelError, SettingsError, TextAdded, TextReset, load_settings
from memory_tools.models.opening import open_chat_model
from memory_tools.testing import call
from openai_server import Dropped, Slow, Status

PROTOCOLS = {"/v1/responses": None, "/v1/chat/completions": "openai:llama3.2"}


@pytest.fixture(params=PROTOCOLS)
def anna(request, openai):
    os.environ["REMEMBRANCER_TIMEOUT"] = "2"
    with Assistant.open(model=PROTOCOLS[request.param]) as assistant:
        yield assistant.user("anna")
    assert {sent["path"] for sent in openai.requests} == {request.param}


def test_streaming_and_parallel_calls(anna, openai):
    saves = [call("save_memory", fact=fact) for fact in ("Живёт в Казани", "Likes tea")]
    openai.script = [saves, "Both are noted."]
    events = list(anna.stream("Two facts."))
    assert [e.text for e in events if isinstance(e, TextAdded)] == ["Both ", "are ", "noted."]
    reply = events[-1].reply
    assert sorted(facts(reply.saved)) == ["Likes tea", "Живёт в Казани"]
    assert anna.ask("And now?", reply.thread).text == "OK."
    sent = json.dumps(openai.requests[-1], ensure_ascii=False)
    assert openai.requests[-1]["stream"] and "Живёт в Казани" in sent and "anna" not in sent


def test_forgetting_is_confirmed(anna, openai):
    openai.script = [[call("forget_memory", fact=anna.memories.save("Likes tea").id)], "Gone."]
    assert anna.confirm(anna.ask("Forget that.").thread, approve=True).text == "Gone."
    assert anna.memories.all() == []


def test_a_wrong_key_is_not_retried_or_shown(anna, openai):
    openai.script = [Status(401)]
    with pytest.raises(ModelError, match=r"refused the API key.*OPENAI_API_KEY") as failure:
        anna.ask("Hi")
    assert "sk-test" not in str(failure.value) and len(openai.requests) == 1
    assert anna.retry(failure.value.thread).text == "OK."


def test_a_key_that_the_server_repeats_is_hidden(anna, openai):
    openai.script = [Status(400)]
    with pytest.raises(ModelError, match=r"Bearer \[hidden\]"):
        anna.ask("Hi")


def test_a_rate_limit_is_retried_twice(anna, openai):
    openai.script = [Status(429)] * 3
    with pytest.raises(ModelError, match="rate limit") as failure:
        anna.ask("Hi")
    assert len(openai.requests) == 3
    assert texts(anna, failure.value.thread) == ["Hi"]


@pytest.mark.parametrize("cleanly", [False, True])
def test_a_dropped_stream_is_retried_and_its_half_is_not_kept(anna, openai, cleanly):
    openai.script = [Dropped("Half of", cleanly), "A whole answer."]
    events = list(anna.stream("Hi"))
    assert events[1:4] == [TextAdded("Half "), TextAdded("of"), TextReset(kept="")]
    assert texts(anna, events[0].thread) == ["Hi", "A whole answer."]


def test_a_silent_server_times_out(anna, openai):
    openai.script = [Slow("Late.", seconds_per_word=5), "In time."]
    assert anna.ask("Hi").text == "In time."


def test_an_unreachable_server_is_explained_and_needs_no_key():
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{free_port()}/v1"
    with Assistant.open(model="openai:llama3.2") as assistant:
        anna = assistant.user("anna")
        with pytest.raises(ModelError, match=r"cannot be reached.*OPENAI_BASE_URL") as failure:
            anna.ask("Hi")
        assert texts(anna, failure.value.thread) == ["Hi"]


def test_a_key_selects_the_default_model(openai):
    with Assistant.open() as assistant:
        assistant.user("anna").ask("Hi")
    assert openai.requests[0]["model"] == "gpt-6-luna"
    assert openai.requests[0]["key"] == "Bearer sk-test-0123456789"


def test_openai_itself_is_asked_not_to_store_responses():
    os.environ["OPENAI_API_KEY"] = "sk-test-0123456789"
    assert open_chat_model(load_settings()).store is False


def test_hosted_embeddings(openai):
    with Assistant.open(embeddings="openai:text-embedding-3-small") as assistant:
        memories = assistant.user("anna").memories
        memories.save("Живёт в Казани")
        assert facts(memories.recall("город")) == ["Живёт в Казани"]
    sent = [request["input"] for request in openai.requests]
    assert [texts for texts in sent if "Has a dog" not in texts] == [["Живёт в Казани"], ["город"]]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("openai:gpt-6-luna", "OPENAI_API_KEY is not set"),
        ("nonsense", "REMEMBRANCER_MODEL cannot be used"),
        ("cohere:command", "uv add langchain-cohere"),
        ("local:missing.gguf", "no such file"),
    ],
)
def test_a_model_that_cannot_be_built_is_explained(name, advice):
    with Assistant.open(model=name) as assistant, pytest.raises(SettingsError, match=advice):
        assistant.user("anna").ask("Hi")
