"""One contract for every provider, through its real LangChain client. No vendor is contacted."""

import json
import os
from pathlib import Path

import pytest

from helpers import facts, texts
from memory_tools import PROVIDERS, Assistant, Connection, ModelError, SettingsError, list_models
from memory_tools.testing import call
from openai_server import Dropped, Slow, Status
from provider_server import KEY, Cut, Overloaded, ProviderServer, Refusal

MODELS = {
    "openai": ("gpt-6-luna", "/v1"),
    "azure_openai": ("mine", ""),
    "anthropic": ("claude-sonnet-5", ""),
    "google_genai": ("gemini-3-flash", ""),
    "ollama": ("llama3.2:3b", ""),
    "openrouter": ("anthropic/claude-sonnet-5", "/v1"),
    "compatible": ("qwen3", "/v1"),
}


@pytest.fixture
def server():
    with ProviderServer() as server:
        yield server


@pytest.fixture(params=PROVIDERS)
def provider(request, server):
    if request.param == "openrouter":
        pytest.importorskip("langchain_openrouter")
    about, (model, path) = PROVIDERS[request.param], MODELS[request.param]
    os.environ |= {other.key: "sk-of-another-provider" for other in PROVIDERS.values()}
    os.environ |= {about.key: KEY, about.address: server.root + path, "REMEMBRANCER_TIMEOUT": "1"}
    os.environ["REMEMBRANCER_MODEL"] = f"{request.param}:{model}"
    return request.param


@pytest.fixture
def anna(provider, server, monkeypatch):
    monkeypatch.setattr(
        "langchain.agents.middleware.model_retry.calculate_delay", lambda *_, **__: 0
    )
    with Assistant.open(embeddings="none", store="memory") as assistant:
        yield assistant.user("anna")
    assert "of-another" not in str(server.requests)


def test_save_then_answer_and_go_on(anna, server, provider):
    server.script = [[call("save_memory", fact="Likes tea")], "Noted."]
    reply = anna.ask("I like tea.")
    assert (facts(reply.saved), reply.text) == (["Likes tea"], "Noted.")
    assert anna.ask("And?", reply.thread).text == "OK."
    marks = json.dumps(server.requests[-1]).count("cache_control")
    assert marks == (2 if provider in ("anthropic", "openrouter") else 0)
    assert (server.requests[0].get("store") is False) == (provider in ("openai", "azure_openai"))


def test_a_refusal_gives_its_words_or_a_reason(anna, server):
    server.script = [Refusal("I cannot help.")]
    try:
        assert anna.ask("Hi").text == "I cannot help."
    except ModelError as error:
        assert "declined" in str(error) and anna.retry(error.thread).text == "OK."


def test_a_token_limit_saves_nothing_and_marks_a_text(anna, server):
    dose = anna.memories.save("Daily dose in mg is 100")
    half = call("save_memory", fact="Daily dose in mg is 15", replaces=dose.id)
    server.script = [Cut([half]), Cut("It is now")]
    assert anna.ask("It is 150 now.").text.startswith("It is now\n\n[Cut short")
    assert anna.memories.all() == [dose]


def test_a_rate_limit_is_retried_twice_and_an_empty_account_never(anna, server):
    server.script = [Status(429)] * 3 + [Status(429, "insufficient_quota")]
    for advice, sent in (("rate limit", 3), ("no credit", 4)):
        with pytest.raises(ModelError, match=advice):
            anna.ask("Hi")
        assert len(server.requests) == sent


@pytest.mark.parametrize(
    "failure",
    [Overloaded("Half of"), Dropped("Half of"), Dropped("Half of", True), Slow("Late", 1.5), ""],
    ids=repr,
)
def test_a_broken_answer_is_asked_for_again(anna, server, failure):
    server.script = [failure, "A whole answer."]
    assert texts(anna, anna.ask("Hi").thread) == ["Hi", "A whole answer."]


def test_what_is_sent_is_valid_whatever_happened_before(anna, server):
    thread = anna.threads.add([("assistant", "A"), ("assistant", "B"), ("user", "C")]).id
    server.script = [[call("save_memory", fact="Rows") | {"id": "call_0"}], Status(400)]
    with pytest.raises(ModelError):
        anna.ask("I row.", thread)
    server.script = [[call("forget_memory", fact="Rows") | {"id": "call_0"}], "Done."]
    assert anna.ask("Forget it.", thread).pending_forget
    assert anna.confirm(thread, True).text == "Done." and anna.ask("Hi", thread).text == "OK."


def test_a_wrong_key_names_its_own_variable(provider):
    os.environ[PROVIDERS[provider].key] = "sk-wrong-key"
    advice = f"refused the API key.*{PROVIDERS[provider].key}"
    with Assistant.open(embeddings="none") as assistant, pytest.raises(ModelError, match=advice):
        assistant.user("anna").ask("Hi")


def test_the_key_and_the_address_work_from_a_file(provider):
    names = (PROVIDERS[provider].key, PROVIDERS[provider].address)
    Path(".env").write_text("".join(f"{name}={os.environ.pop(name)}\n" for name in names))
    with Assistant.open(embeddings="none", store="memory") as assistant:
        assert assistant.user("anna").ask("Hi").text == "OK."


def test_azures_token_and_version_work_from_a_file(server):
    Path(".env").write_text(
        f"AZURE_OPENAI_ENDPOINT={server.root}\nAZURE_OPENAI_AD_TOKEN={KEY}\nOPENAI_API_VERSION=2031"
    )
    with Assistant.open(model="azure_openai:mine", embeddings="none") as assistant:
        assert assistant.user("anna").ask("Hi").text == "OK."
    assert server.requests[0]["path"].endswith("api-version=2031")


@pytest.mark.parametrize(
    ("provider", "name"), [("openai", "OPENAI_API_BASE"), ("anthropic", "ANTHROPIC_API_URL")]
)
def test_another_name_for_an_address_does_not_lead_to_the_usual_server(server, provider, name):
    os.environ[name] = server.root
    with pytest.raises(SettingsError, match=f"Rename it to {PROVIDERS[provider].address}"):
        Connection.from_environment(provider)
    os.environ[PROVIDERS[provider].address] = server.url
    assert Connection.from_environment(provider).url == server.url


def test_the_models_are_listed(provider):
    assert list_models(Connection.from_environment(provider)) == ["m"] * (
        provider != "azure_openai"
    )
