"""What models and servers really send, and choosing one."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from helpers import COMMAND, facts, run, texts
from mcp_client import mcp_client
from memory_tools import (
    PROVIDERS,
    Assistant,
    Connection,
    ModelError,
    RemembrancerError,
    SettingsError,
    TextAdded,
    connect,
    load_settings,
    model_in_use,
)
from memory_tools.testing import call
from openai_server import OpenAIServer, Pieces, Status


@pytest.fixture
def served(openai):
    os.environ["COMPATIBLE_BASE_URL"] = openai.url
    with Assistant.open(model="compatible:qwen3", embeddings="none") as assistant:
        yield assistant.user("anna")
    assert "sk-test" not in str(openai.requests)


@pytest.mark.parametrize(
    "arguments", ["{'fact': 'Rows', 'pinned': True}", '{"fact": "Rows", "pinned": True}']
)
def test_arguments_written_as_python(served, openai, arguments):
    openai.script = [[call("save_memory") | {"args": arguments, "id": None}]]
    (saved,) = served.ask("I row.").saved
    assert (saved.fact, saved.pinned) == ("Rows", True)


@pytest.mark.parametrize("step", ["", "<think>Hm", [call("save_memory") | {"args": "fact=x"}]])
def test_no_reply_is_blank_without_a_reason(served, openai, step):
    openai.script = [step] * 3
    with pytest.raises(ModelError, match="Retry") as failure:
        served.ask("Hi")
    assert served.retry(failure.value.thread).text == "OK."


@pytest.mark.parametrize(
    "pieces", [["Hi \ud83d", "\ude00"], ["<th", "ink>Hm.", "</think>\n", "Hi 😀"]]
)
def test_a_split_emoji_and_thinking(served, openai, pieces):
    openai.script = [Pieces(pieces)]
    events = list(served.stream("Hello"))
    assert "".join(e.text for e in events if isinstance(e, TextAdded)) == "Hi 😀"
    assert texts(served, events[0].thread) == ["Hello", "Hi 😀"]


def test_retry_after_is_waited_for(served, openai):
    times = []

    def limited(_):
        times.append(time.monotonic())
        return "OK." if times[1:] else Status(429, headers={"Retry-After": "2"})

    openai.script = [limited] * 2
    assert served.ask("Hi").text == "OK." and times[1] - times[0] >= 2


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 4096 tokens.",
        "the request exceeds the available context size, try increasing it",
        "The number of tokens to keep from the initial prompt is greater than the context length",
    ],
)
def test_an_overflow_in_any_servers_words(served, openai, words):
    openai.script = [Status(400, words)]
    with pytest.raises(ModelError, match="CONTEXT_TOKENS"):
        served.ask("Hi")


def test_lenient_about_spelling_and_strict_about_meaning(anna, model):
    city = anna.memories.save("Lives in Tartu")
    model.script = [
        call("save_memory", fact="Rows", replaces="null", expires="None"),
        call("save_memory", fact="Lives in Perm", replaces=f"[{city.id}]"),
        call("save_memory", fact="Lives in Oslo", replaces=city.id, expires="2020-01-01"),
        call("save_memory", fact="Rows", pinned=True),
    ]
    anna.ask("Hi")
    assert (
        "last day has passed" in model.requests[3].text and "Already" not in model.requests[4].text
    )
    with mcp_client("anna") as client:
        client.call("save_memory", fact="Lives in Kazan", replaces=f"[{city.id}]")
        client.call("save_memory", fact="Sings", replaces="null")
    assert sorted(facts(anna.memories.all())) == ["Lives in Kazan", "Rows", "Sings"]


def test_the_embedder_has_its_own_server_and_may_refuse_a_text(openai):
    with OpenAIServer() as other:
        other.longest_embedded = 500
        os.environ["REMEMBRANCER_EMBEDDINGS_URL"] = other.url
        with Assistant.open(embeddings="openai:bge-small") as assistant:
            anna = assistant.user("anna")
            anna.start("Lovage " * 400).join()
            assert anna.threads.search("Lovage " * 400, 1)[0].role == "user" and not anna.reindex()
    assert other.requests and "sk-test" not in str(other.requests)


@pytest.mark.parametrize("provider", ["google_genai", "azure_openai"])
@pytest.mark.parametrize("setting", ["URL", "KEY"])
def test_an_embedder_that_cannot_have_its_own_server_is_refused(openai, provider, setting):
    about, own = PROVIDERS[provider], f"REMEMBRANCER_EMBEDDINGS_{setting}"
    with OpenAIServer() as other:
        os.environ |= {about.address: openai.url, about.key: "sk-test-0123456789", own: other.url}
        os.environ["REMEMBRANCER_EMBEDDINGS"] = f"{provider}:embedding"
        assert str(model_in_use().embedder_host) not in other.url
        with pytest.raises(SettingsError, match="work only with"), Assistant.open() as assistant:
            assistant.user("anna").memories.save("Keeps bees")
    assert not (openai.requests or other.requests)


def test_a_failed_try_changes_nothing(openai, home):
    del os.environ["OPENAI_API_KEY"]
    openai.script = [[call("save_memory", fact="Likes teal")]]
    assert connect(Connection("openai", "gpt-6-luna", openai.url, "sk-good-key")) is None
    before, openai.script = (home / ".env").read_text(), [Status(401)]
    for key, cause in (("hello", "too short"), ("sk-wrong-key", "refused the API key")):
        with pytest.raises(RemembrancerError, match=cause):
            connect(Connection("openai", "gpt-6-luna", openai.url, key))
    assert (home / ".env").read_text() == before and os.environ["OPENAI_API_KEY"] == "sk-good-key"
    assert not (home / "memories.sqlite").exists()


def test_a_choice_holds_or_says_what_overrules_it():
    Path(".env").write_text("OPENAI_API_KEY=sk-from-here")
    assert model_in_use().messages_go_to == "api.openai.com"
    with pytest.raises(RemembrancerError, match=r"OPENAI_API_KEY in .*\.env would overrule"):
        connect(Connection("openai", "gpt-6-luna", key="sk-another-key"))
    connect(None)
    del os.environ["REMEMBRANCER_MODEL"]  # as a restart does
    assert (model_in_use().model, model_in_use().messages_go_to) == ("local", None)
    os.environ["REMEMBRANCER_MODEL"] = "ollama:qwen3"
    assert model_in_use().overruled_by == "REMEMBRANCER_MODEL in the environment"


def test_doctor_runs_a_whole_turn_on_scratch_data(openai, anna):
    openai.script = [[call("save_memory", fact="Likes teal")], "Noted."]
    assert "saved a fact and answered" in run("doctor").stdout and not anna.memories.all()


def test_output_to_a_file_is_utf_8(anna):
    anna.memories.save("Живёт в Казани")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    listed = subprocess.check_output([COMMAND, "memories", "list", "--json"], env=environment)
    assert "Живёт в Казани" in listed.decode()


@pytest.mark.large_model
def test_a_real_compatible_server():
    """llama.cpp's, which the embedded model starts, here with its own template and tool calls."""
    from memory_tools.models.local import llama

    settings = load_settings()
    llama.load.cache_clear()  # a server of its own, with all its context free
    running = llama.load(settings.embedded_model_folder / "model.gguf", settings.cache)
    address = f"{running._server.listening_address}/v1"
    os.environ |= {"COMPATIBLE_BASE_URL": address, "COMPATIBLE_API_KEY": running._key}
    os.environ["REMEMBRANCER_TIMEOUT"] = "600"
    rule = "Answer in one short sentence. /no_think"
    try:
        with Assistant.open(model="compatible:smollm3", instructions=rule) as assistant:
            (anna := assistant.user("anna")).memories.save("Lives in Kazan")
            reply = anna.ask("Which city do I live in?")  # so small a model may answer anything
            assert reply.text.strip() and facts(reply.used) == ["Lives in Kazan"]
            assert texts(anna, reply.thread)[-1] == reply.text
    finally:
        llama.load.cache_clear()  # its slots no longer hold what the adapter put there
