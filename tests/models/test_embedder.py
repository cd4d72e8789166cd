"""An embedder on a server of its own."""

import os
from pathlib import Path

import pytest

from memory_tools import (
    PROVIDERS,
    Assistant,
    Connection,
    SettingsError,
    connect,
    load_settings,
    model_in_use,
)
from memory_tools.models.opening import _served_embedder
from openai_server import OpenAIServer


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


@pytest.mark.parametrize("provider", ["google_genai", "azure_openai"])
def test_an_embedder_is_given_the_key_and_the_address_in_a_file(provider):
    about = PROVIDERS[provider]
    Path(".env").write_text(f"{about.key}=sk-from-a-file\n{about.address}=http://127.0.0.1:9")
    embedder = _served_embedder(f"{provider}:embedding", load_settings())  # which sends nothing
    if provider == "google_genai":
        address, key = embedder.base_url, embedder.google_api_key
    else:
        address, key = embedder.azure_endpoint, embedder.openai_api_key
    assert (address, key.get_secret_value()) == ("http://127.0.0.1:9", "sk-from-a-file")


@pytest.mark.parametrize("store", ["sqlite", "memory"])
def test_a_refused_text_is_found_by_keyword_and_counted(openai, store):
    openai.refused = "Lovage"
    with Assistant.open(embeddings="openai:bge-small", store=store) as assistant:
        memories = (anna := assistant.user("anna")).memories
        grows, _ = memories.save("Grows Lovage"), memories.save("Keeps bees")
        assert memories.recall("Lovage", 1) == [grows] and anna.not_embedded() == 1
        assert "…" not in str([request["input"] for request in openai.requests])
        memories.save("Grows dill", replaces=grows.id)
        assert anna.not_embedded() == 0


def test_the_embedder_follows_a_switch_of_address(openai):
    del os.environ["OPENAI_BASE_URL"]
    connect(Connection("openai", "m", openai.url, os.environ.pop("OPENAI_API_KEY")))
    with OpenAIServer() as other, Assistant.open(embeddings="openai:bge-small") as assistant:
        assistant.load_models()
        connect(Connection("openai", "m", other.url, "sk-the-others"), settings=assistant.settings)
        assistant.load_models()
        assistant.user("anna").memories.save("Keeps bees")
    assert "Keeps bees" in str(other.requests) and "Keeps bees" not in str(openai.requests)
