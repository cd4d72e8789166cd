"""One contract for every provider, through its real LangChain client. No vendor is contacted."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from documents import photo
from helpers import facts, texts
from memory_tools import (
    PROVIDERS,
    Assistant,
    Connection,
    ModelError,
    RemembrancerError,
    SettingsError,
    list_models,
    load_settings,
)
from memory_tools.assistant.connecting import saves_a_fact
from memory_tools.models.opening import served_chat_model
from memory_tools.testing import call
from openai_server import Dropped, Slow, Status, completions
from provider_server import KEY, Cut, Overloaded, ProviderServer, Raw, Refusal

MODELS = {
    "openai": ("gpt-6-luna", "/v1"),
    "azure_openai": ("mine", ""),
    "anthropic": ("claude-sonnet-5", ""),
    "google_genai": ("gemini-3-flash", ""),
    "ollama": ("llama3.2:3b", ""),
    "openrouter": ("anthropic/claude-sonnet-5", "/v1"),
    "compatible": ("qwen3", "/v1"),
}
ARGUMENTS_AS_TEXT = sorted(MODELS.keys() - {"ollama", "google_genai"})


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


@pytest.mark.parametrize(
    "reason", ["model_context_window_exceeded", "OTHER", "abort", "pause_turn"]
)
def test_only_a_response_that_is_known_to_be_whole_is_used(anna, server, reason):
    server.script = [Cut([call("save_memory", fact="Daily dose in mg is 15")], reason), "Again."]
    assert anna.ask("It is 150.").text == "Again." and anna.memories.all() == []


@pytest.mark.parametrize("provider", ARGUMENTS_AS_TEXT, indirect=True)
def test_arguments_that_stop_short_are_not_completed(anna, server):
    half = call("save_memory") | {"args": '{"fact": "Daily dose in mg is 15'}
    server.script = [[half], "Again."]
    assert anna.ask("It is 150.").text == "Again." and anna.memories.all() == []


def test_arguments_are_read_as_meant(anna, server, provider):
    anna.memories.add_many([replace(anna.memories.save("Rows"), id="12345678", fact="Sings")])
    odd = {"pinned": "null", "expires": "None", "replaces": 12345678}
    server.script = [[call("save_memory", fact="Hums \ud83d", **odd)], "Noted."]
    assert [(m.id, m.fact) for m in anna.ask("I hum.").saved] == [("12345678", "Hums")]
    if provider in ARGUMENTS_AS_TEXT:
        server.script = [[call("save_memory") | {"args": '{{"fact": "Swims"}}'}], "Noted."]
        assert facts(anna.ask("I swim.").saved) == ["Swims"]


def test_no_redirect_is_followed(anna, server, provider):
    with ProviderServer() as other:
        moved = Raw(307, {}, {"Location": f"{other.url}/chat/completions"})
        server.script = [moved] * 9
        with pytest.raises(ModelError):
            anna.ask("Hi")
        if provider != "azure_openai":
            with pytest.raises(ModelError, match="has moved"):
                list_models(Connection.from_environment(provider))
    assert other.requests == []


def test_no_key_of_the_environment_goes_to_an_address_that_was_typed(provider, server):
    tokens = ("AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY")
    os.environ |= dict.fromkeys(tokens, "sk-of-another-address")
    os.environ |= {f"{it}_CUSTOM_HEADERS": "X-Key: of-another" for it in ("OPENAI", "ANTHROPIC")}
    about, (model, path) = PROVIDERS[provider], MODELS[provider]
    with ProviderServer() as other:
        for key in ("", "sk-typed-in"):
            to = Connection(provider, model, other.root + path, key)
            with pytest.raises(RemembrancerError, match="API key") as failure:
                saves_a_fact(served_chat_model(load_settings(), to), load_settings(), to)
            assert about.key not in str(failure.value)
    assert other.requests and KEY not in str(other.requests)
    assert "of-another" not in str(other.requests)


def test_a_web_page_is_explained_in_the_forms_words(provider, server):
    to = Connection(provider, MODELS[provider][0], server.root, KEY)
    attempts = [lambda: saves_a_fact(served_chat_model(load_settings(), to), load_settings(), to)]
    for attempt in attempts + [lambda: list_models(to)] * bool(to.about.listing):
        for code in (200, 404, 405):
            server.script = [Raw(code, b"<!DOCTYPE html><html>Welcome</html>")] * 3
            with pytest.raises(ModelError, match="the address") as failure:
                attempt()
            assert not re.search(r"[A-Z]_[A-Z]|<|Expecting", str(failure.value))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://0.0.0.0:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("box.lan/ollama/", "http://box.lan:11434/ollama"),
        ("https://box.lan", "https://box.lan"),
    ],
)
def test_ollamas_address_is_read_as_ollama_reads_it(host, url):
    assert Connection("ollama", "m", host).url == url


@pytest.mark.parametrize(
    ("provider", "model"), [("openai", "gpt-5.6-terra"), ("azure_openai", "our-gpt")]
)
def test_newer_models_get_their_tools_through_the_responses_api(server, provider, model):
    to = Connection(provider, model, server.url, KEY)
    server.script = [[call("save_memory", fact="Likes teal")]]
    assert saves_a_fact(served_chat_model(load_settings(), to), load_settings(), to)
    assert all("/responses" in request["path"] for request in server.requests)


def events(*values):
    return Raw(200, [f"data: {json.dumps(value)}\n\n".encode() for value in values])


@pytest.mark.parametrize("provider", ["compatible", "openai"], indirect=True)
@pytest.mark.parametrize("arguments", ['{"fact": "Rows"}', "{'fact': 'Rows'}"])
def test_reasoning_and_signatures_go_back_after_a_tool_call(provider, server, arguments):
    signature = {"google": {"thought_signature": "c2ln"}}
    chunks, _ = completions([], [call("save_memory") | {"args": arguments}])
    chunks[0]["choices"][0]["delta"]["reasoning_content"] = "Worth "
    chunks[1]["choices"][0]["delta"]["reasoning_content"] = "saving."
    chunks[1]["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = signature
    server.script = [events(*chunks)]
    with Assistant.open(model=f"{provider}:deepseek-v4", embeddings="none") as assistant:
        thread = (anna := assistant.user("anna")).ask("I row.").thread
        sent = server.requests[1]["messages"][-2]
        assert sent["reasoning_content"] == "Worth saving."
        assert sent["tool_calls"][0]["extra_content"] == signature
        anna.ask("And?", thread)
    later = next(r for r in server.requests if r["messages"][-1]["content"].endswith("And?"))
    assert {m["reasoning_content"] for m in later["messages"] if m["role"] == "assistant"} == {" "}


@pytest.mark.parametrize("provider", ["google_genai"], indirect=True)
def test_gemini_is_waited_for_and_its_block_is_named(anna, server):
    wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1.5s"}
    error = {"code": 429, "message": "Quota", "status": "RESOURCE_EXHAUSTED", "details": [wait]}
    server.script = [Raw(429, {"error": error})]
    assert anna.ask("Hi").text == "OK."
    assert server.requests[1]["at"] - server.requests[0]["at"] >= 1.5
    server.script = [events({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})]
    with pytest.raises(ModelError, match="declined"):
        anna.ask("Hi")


@pytest.mark.parametrize("provider", ["openrouter"], indirect=True)
@pytest.mark.parametrize(
    ("code", "words", "cause"),
    [
        (404, "No endpoints found that support tool use.", "cannot call tools"),
        (404, "No endpoints found matching your data policy", "your data policy"),
        (403, 'm requires moderation on OpenAI. Your input was flagged for "x"', "declined"),
        (403, "Key limit exceeded", "Key limit exceeded"),
    ],
)
def test_openrouters_true_cause_is_given(anna, server, code, words, cause):
    server.script = [Status(code, words)]
    with pytest.raises(ModelError, match=cause):
        anna.ask("Hi")


@pytest.mark.parametrize(
    ("provider", "first", "query"),
    [
        ("anthropic", {"data": [{"id": "a"}], "has_more": True, "last_id": "a"}, "after_id=a"),
        ("google_genai", {"models": [{"name": "models/a"}], "nextPageToken": "t"}, "pageToken=t"),
        ("compatible", {"data": [{"id": "a"}], "has_more": True}, "after=a"),
    ],
    indirect=["provider"],
)
def test_every_page_of_a_list_is_read(provider, server, first, query):
    server.script = [Raw(200, first), Raw(200, [{"id": "b"}, "c"])]
    assert list_models(Connection.from_environment(provider)) == ["a", "b", "c"]
    assert server.requests[1]["path"].endswith(f"?{query}")


def test_an_image_reaches_each_provider(provider, server):
    os.environ["REMEMBRANCER_IMAGES"] = "true"
    with Assistant.open(embeddings="none", store="memory") as assistant:
        assert assistant.user("anna").ask("What is it?", files=[photo(size=(9, 9))]).text == "OK."
    assert re.search("[/_]9j[/_]", str(server.requests[0]))  # how a JPEG starts, in base 64


def test_the_text_so_far_stays_when_every_attempt_fails(anna, server):
    server.script = [Dropped("Half of the answer"), Dropped("Half"), Status(500)]
    with pytest.raises(ModelError) as failure:
        anna.ask("Hi")
    assert texts(anna, failure.value.thread) == ["Hi", "Half of the answer"]
    assert texts(anna, anna.retry(failure.value.thread).thread) == ["Hi", "OK."]


@pytest.mark.parametrize("provider", ["compatible"], indirect=True)
def test_a_reason_may_come_twice_and_a_call_needs_no_index(anna, server):
    whole, _ = completions([], [call("save_memory", fact="Rows")])
    half, _ = completions([], [call("save_memory") | {"args": '{"fact": "Takes 15'}])
    first, second = (chunk["choices"][0]["delta"]["tool_calls"][0] for chunk in half[1:3])
    first["function"]["arguments"] += second["function"]["arguments"]
    first["index"], last = None, completions([], [])[0][-1]
    server.script = [events(*half[:2], half[-1]), events(*whole, last), "Noted."]
    assert facts(anna.ask("I row.").saved) == ["Rows"]
