import os
import re
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from helpers import ROOT, run_process
from memory_tools import Assistant, SettingsError
from memory_tools.base.errors import describe
from memory_tools.settings import NAMES, PREFIX, load_settings, save_variables


@pytest.mark.parametrize(
    "content",
    [
        b"REMEMBRANCER_TENANT=acme\n",
        b"\xef\xbb\xbfREMEMBRANCER_TENANT=acme\r\n",
        b'# mine\nexport REMEMBRANCER_TENANT = "acme"  # note\nREMEMBRANCER_MODEL=\n',
    ],
)
def test_dotenv_as_people_save_it(content):
    Path(".env").write_bytes(content)
    assert (load_settings().tenant, load_settings().model) == ("acme", None)


def test_dotenv_in_another_encoding_is_explained():
    Path(".env").write_text("REMEMBRANCER_TENANT=acme", encoding="utf-16")
    with pytest.raises(SettingsError, match="Save it again as UTF-8"):
        load_settings()


def test_the_environment_wins_then_this_folder_then_the_data_folder(home):
    save_variables(home, {"OPENAI_API_KEY": "sk-saved", "REMEMBRANCER_TENANT": "saved"})
    Path(".env").write_text("REMEMBRANCER_TENANT=here\nREMEMBRANCER_USER=here\nOPENAI_API_KEY=\n")
    settings = load_settings()
    assert (settings.user, settings.tenant) == ("anna", "here")
    assert settings.variable("OPENAI_API_KEY") == "sk-saved"
    assert (home / ".env").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("TIMEOUT", "soon", "REMEMBRANCER_TIMEOUT is wrong"),
        ("STORE", "mysql://me:hunter2@db/x", "REMEMBRANCER_STORE names no backend"),
        ("CHECKPOINTER", "nope", "REMEMBRANCER_CHECKPOINTER names no backend"),
        ("MODLE", "local", "Did you mean REMEMBRANCER_MODEL"),
        ("EMBEDDINGS", "nope", "REMEMBRANCER_EMBEDDINGS cannot be used"),
    ],
)
def test_a_wrong_setting_is_named(name, value, advice):
    os.environ[PREFIX + name] = value
    with pytest.raises(SettingsError, match=advice) as failure, Assistant.open() as assistant:
        assistant.user("anna").memories.save("Likes tea")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("file", [".env.example", "docs/settings.md"])
def test_every_setting_is_documented_and_no_other(file):
    named = set(re.findall(rf"{PREFIX}[A-Z_]+", (ROOT / file).read_text()))
    assert named == set(NAMES)


def test_a_value_may_quote_one_from_the_other_file(home):
    Path(".env").write_text("REMEMBRANCER_TENANT=acme")
    home.mkdir()
    (home / ".env").write_text("REMEMBRANCER_MODEL=ollama:${REMEMBRANCER_TENANT}")
    assert load_settings().model == "ollama:acme"


def test_secrets_from_a_file_are_masked():
    Path(".env").write_text("OLLAMA_API_KEY=k3y-of-mine\nREMEMBRANCER_STORE=redis://me:pa55word@db")
    load_settings()
    assert describe(ValueError("k3y-of-mine, pa55word")) == "[hidden], [hidden]"


def test_what_only_another_library_reads_is_reported():
    Path(".env").write_text("LANGSMITH_TRACING=true\nLANGGRAPH_STRICT_MSGPACK=true\nHF_TOKEN=x")
    with pytest.warns(UserWarning, match=r"Not used: LANGSMITH_TRACING in \S+\. Move"):
        Assistant.open().close()
    assert "Warning: Not used: LANGSMITH_TRACING" in run_process("threads", "list").stderr


@pytest.mark.parametrize(
    ("line", "options", "advice"),
    [
        ("https_proxy=http://127.0.0.1:9", {}, "https_proxy is in .*--env-file"),
        ("GROQ_API_KEY=gsk-1", {"model": "groq:llama"}, "GROQ_API_KEY is in .*--env-file"),
        ("COHERE_API_KEY=c-1", {"embeddings": "cohere:e"}, "COHERE_API_KEY is in .*--env-file"),
        ("LANGGRAPH_STRICT_MSGPACK=true", {"checkpointer": InMemorySaver()}, "--env-file"),
        ("# mine\nREMEMBRANCER_STORE: memory", {}, "Line 2 of .* NAME=value"),
    ],
)
@pytest.mark.filterwarnings("ignore:Not used")
def test_what_is_unsafe_to_go_without_is_refused(model, line, options, advice):
    Path(".env").write_text(line)
    with (
        pytest.raises(SettingsError, match=advice),
        Assistant.open(**{"model": model} | options) as assistant,
    ):
        assistant.load_models()


def test_no_source_file_writes_to_the_environment():
    writing = r"putenv|load_dotenv|environ(\[.*\] ?=| \|=|\.(update|pop|setdefault))"
    sources = [*ROOT.glob("memory_tools/**/*.py"), *ROOT.glob("app/*.py")]
    assert sources and [p for p in sources if re.search(writing, p.read_text("utf-8"))] == []
