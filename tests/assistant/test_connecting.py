"""Choosing a model, and trying it first."""

import os
from pathlib import Path

import pytest

from memory_tools import (
    Assistant,
    Connection,
    RemembrancerError,
    connect,
    load_settings,
    model_in_use,
)
from memory_tools.testing import call
from openai_server import Status


def test_a_failed_try_changes_nothing(openai, home):
    del os.environ["OPENAI_API_KEY"]
    openai.script = [[call("save_memory", fact="Likes teal")]]
    assert connect(Connection("openai", "gpt-6-luna", openai.url, "sk-good-key")) is None
    before, openai.script = (home / ".env").read_text(), [Status(401)]
    for key, cause in (("hello", "too short"), ("sk-wrong-key", "refused the API key")):
        with pytest.raises(RemembrancerError, match=cause):
            connect(Connection("openai", "gpt-6-luna", openai.url, key))
    assert (home / ".env").read_text() == before and model_in_use().connection.key == "sk-good-key"
    assert not (home / "memories.sqlite").exists()


def test_a_choice_holds_or_says_what_overrules_it():
    Path(".env").write_text("OPENAI_API_KEY=sk-from-here")
    assert model_in_use().messages_go_to == "api.openai.com"
    with pytest.raises(RemembrancerError, match=r"OPENAI_API_KEY in .*\.env would overrule"):
        connect(Connection("openai", "gpt-6-luna", key="sk-another-key"))
    connect(None)
    assert (model_in_use().model, model_in_use().messages_go_to) == ("local", None)
    os.environ["REMEMBRANCER_MODEL"] = "ollama:qwen3"
    assert model_in_use().overruled_by == "REMEMBRANCER_MODEL in the environment"


def test_a_choice_is_kept_for_the_assistant_whose_settings_are_given(openai, home, tmp_path):
    del os.environ["OPENAI_API_KEY"]
    with Assistant.open(home=tmp_path / "other", embeddings="openai:bge-small") as other:
        connect(Connection("openai", "gpt-6-luna", openai.url, "sk-good-key"), None, other.settings)
        other.load_models()
        assert model_in_use(other.settings).model == "openai:gpt-6-luna"
        assert other.user("anna").ask("Hi").text == "OK."
    assert model_in_use().model is None and not home.exists()


def test_a_model_that_fails_the_trials_tool_call_gets_noticing(openai):
    openai.script = ["I have saved that."]
    assert "asked for the facts" in connect(Connection.from_environment("openai", "tiny"))
    assert load_settings().notices and not load_settings(model="openai:big").notices
