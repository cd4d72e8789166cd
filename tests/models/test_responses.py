"""What models and servers really send."""

import os
import time
from datetime import timedelta
from email.utils import format_datetime

import pytest

from helpers import facts, texts
from memory_tools import Assistant, ModelError, TextAdded, clock, load_settings
from memory_tools.testing import call
from openai_server import Pieces, Status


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


@pytest.mark.large_model
def test_a_real_compatible_server():
    """llama.cpp's, which the embedded model starts, here with its own template and tool calls."""
    from memory_tools.models.local import llama

    settings = load_settings()
    llama.load.cache_clear()  # a server of its own, with all its context free
    running = llama.load(settings.embedded_model_folder / "model.gguf", settings.cache)
    address = f"{running._server.listening_address}/v1"
    os.environ |= {"COMPATIBLE_BASE_URL": address, "COMPATIBLE_API_KEY": running._key}
    os.environ |= {"REMEMBRANCER_TIMEOUT": "600", "REMEMBRANCER_NOTICE": "false"}
    rule = "Answer in one short sentence. /no_think"
    try:
        with Assistant.open(model="compatible:smollm3", instructions=rule) as assistant:
            (anna := assistant.user("anna")).memories.save("Lives in Kazan")
            reply = anna.ask("Which city do I live in?")  # so small a model may answer anything
            assert reply.text.strip() and facts(reply.used) == ["Lives in Kazan"]
            assert texts(anna, reply.thread)[-1] == reply.text
    finally:
        llama.load.cache_clear()  # its slots no longer hold what the adapter put there


@pytest.mark.parametrize(
    "text", ["It ends with\n</think>\nand then the answer.", "Strip `</think>` first.", "</think>"]
)
def test_a_reply_that_quotes_the_end_of_thinking_is_whole(served, openai, text):
    openai.script = [text]
    assert served.ask("How?").text == text


def test_a_long_wait_is_named(served, openai):
    later = format_datetime(clock.now() + timedelta(minutes=9.7))
    openai.script = [Status(429, headers={"Retry-After": later})]
    with pytest.raises(ModelError, match="Wait 10 minutes"):
        served.ask("Hi")
