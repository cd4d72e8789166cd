import os
import re
from pathlib import Path

import pytest

from helpers import ROOT
from memory_tools import Assistant, SettingsError
from memory_tools.settings import PREFIX, Settings, load_settings, save_variable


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
    save_variable(home, "OPENAI_API_KEY", "sk-saved")
    save_variable(home, "REMEMBRANCER_TENANT", "saved")
    del os.environ["OPENAI_API_KEY"], os.environ["REMEMBRANCER_TENANT"]
    Path(".env").write_text("REMEMBRANCER_TENANT=here\nREMEMBRANCER_USER=here\nOPENAI_API_KEY=\n")
    settings = load_settings()
    assert (settings.user, settings.tenant) == ("anna", "here")
    assert os.environ["OPENAI_API_KEY"] == "sk-saved"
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
    named = set(re.findall(rf"{PREFIX}([A-Z_]+)", (ROOT / file).read_text()))
    assert named == {name.upper() for name in Settings.model_fields}
