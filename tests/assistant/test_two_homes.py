"""Two assistants in one process: each has the settings of its own data folder."""

import os
from datetime import UTC, datetime

import pytest

from helpers import facts
from memory_tools import Assistant, SettingsError
from openai_server import OpenAIServer


def folder(path, **variables):
    path.mkdir()
    (path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    return path


def test_each_has_its_own_tenant_namespace_model_store_and_key(tmp_path):
    with OpenAIServer() as first, OpenAIServer() as second:
        homes = {
            name: folder(
                tmp_path / name,
                REMEMBRANCER_TENANT=name,
                REMEMBRANCER_NAMESPACE=f"of-{name}:{{tenant_id}}:{{user_id}}:memories",
                REMEMBRANCER_MODEL=f"compatible:model-{name}",
                REMEMBRANCER_STORE=store,
                REMEMBRANCER_EMBEDDINGS="none",
                COMPATIBLE_BASE_URL=server.url,
                COMPATIBLE_API_KEY=f"sk-key-of-{name}",
            )
            for name, store, server in (("a", "memory", first), ("b", "sqlite", second))
        }
        with Assistant.open(home=homes["a"]) as a, Assistant.open(home=homes["b"]) as b:
            for name, assistant in (("b", b), ("a", a)):
                assistant.load_models()
                assistant.user("anna").memories.save("Likes tea")
                assistant.user("anna").ask("Hi")
                assert assistant._store.items((f"of-{name}", name, "anna", "memories"))
    for name, server in (("a", first), ("b", second)):
        sent = list(map(str, server.requests))
        assert sent and all(f"model-{name}" in one and f"sk-key-of-{name}" in one for one in sent)
    assert [(home / "memories.sqlite").exists() for home in homes.values()] == [False, True]


def test_a_folder_with_no_key_does_not_borrow_one(tmp_path, openai):
    del os.environ["OPENAI_API_KEY"]
    os.environ |= {"REMEMBRANCER_CACHE": str(tmp_path), "REMEMBRANCER_EMBEDDINGS": "none"}
    Assistant.open(home=folder(tmp_path / "a", OPENAI_API_KEY="sk-key-of-a")).close()
    with Assistant.open() as b, pytest.raises(SettingsError, match="No chat model"):
        b.user("anna").ask("Hi")
    assert not openai.requests


def test_one_folders_time_limit_deletes_no_chat_of_another(tmp_path, model):
    with Assistant.open(model=model, embeddings="none") as b:
        b.user("anna").threads.add([("user", "Long ago")], at=datetime(2020, 1, 1, tzinfo=UTC))
    Assistant.open(home=folder(tmp_path / "a", REMEMBRANCER_THREAD_TTL="1d")).close()
    with Assistant.open(model=model, embeddings="none") as b:
        assert len(b.user("anna").threads.all()) == 1


def test_opening_leaves_the_environment_as_it_was(tmp_path):
    before = dict(os.environ)
    a = folder(tmp_path / "a", REMEMBRANCER_TENANT="acme", ANTHROPIC_API_KEY="sk-key-of-a")
    with Assistant.open(home=a, embeddings="none") as assistant:
        assistant.user("anna").memories.save("Likes tea")
        assert facts(assistant.user("anna", "acme").memories.all()) == ["Likes tea"]
    assert dict(os.environ) == before
