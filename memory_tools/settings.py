"""Settings: the environment first, then `.env` here, then `.env` in the data folder."""

import difflib
import getpass
import os
from datetime import timedelta
from pathlib import Path
from typing import Any

import platformdirs
from dotenv import dotenv_values, set_key
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from memory_tools.base import clock
from memory_tools.base.errors import SettingsError
from memory_tools.context import DEFAULT_TEMPLATE, template_labels

PREFIX = "REMEMBRANCER_"
HOSTED_MODEL = "openai:gpt-6-luna"
EMBEDDED_MODEL_NOTICE = (
    "The embedded model is small, so expect slow and sometimes wrong answers. Connect a better one "
    "on the app's Model page, or with OPENAI_API_KEY or REMEMBRANCER_MODEL."
)
_OLD_MODEL = "smollm2-1.7b-instruct-q8"

_loaded: dict[str, tuple[str, str]] = {}
"""For each variable that came from a file: its value and that file."""


class Settings(BaseSettings):
    """Each field is read from the variable `REMEMBRANCER_<FIELD>`. See docs/settings.md."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("remembrancer"))
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("remembrancer"))
    model: str | None = None
    allow_download: bool = False
    notice: bool = False
    timeout: float = Field(default=120, gt=0, le=3600)
    context_tokens: int = Field(default=32_000, ge=1_000)
    embeddings: str = "local"
    embeddings_url: str = Field(default="", repr=False)
    embeddings_key: str = Field(default="", repr=False)
    store: str = Field(default="sqlite", repr=False)
    checkpointer: str | None = Field(default=None, repr=False)
    setup: bool = True
    tenant: str = "users"
    namespace: str = DEFAULT_TEMPLATE
    tokens: str = Field(default="", repr=False)
    user: str = Field(default_factory=getpass.getuser)
    session_hours: float = Field(default=12, gt=0, le=720)
    no_sign_in: bool = False
    thread_ttl: timedelta | None = None
    debug: bool = False

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("namespace")
    @classmethod
    def _has_the_user(cls, template: str) -> str:
        template_labels(template)
        return template

    @field_validator("thread_ttl", mode="before")
    @classmethod
    def _duration(cls, value: object) -> object:
        if value == "never":
            return None
        return clock.duration(value) if isinstance(value, str) else value

    @property
    def chosen_model(self) -> str | None:
        """The model that was named or that a key implies. None leaves the embedded one."""
        return self.model or (HOSTED_MODEL if os.environ.get("OPENAI_API_KEY") else None)

    @property
    def uses_embedded_model(self) -> bool:
        return self.chosen_model in (None, "local")

    @property
    def embedded_model_folder(self) -> Path:
        """It exists once a model has been downloaded."""
        return self.cache / _OLD_MODEL if self.has_old_model else self.new_model_folder

    @property
    def new_model_folder(self) -> Path:
        return self.cache / "smollm3-3b-q4"

    @property
    def has_old_model(self) -> bool:
        """Whether SmolLM2 is still in use. Its owner agreed to its download, and not to another."""
        return (self.cache / _OLD_MODEL).exists() and not self.new_model_folder.exists()

    @property
    def needs_consent(self) -> bool:
        """Whether chatting would start a large download that nobody has asked for."""
        return not (self.chosen_model or self.allow_download or self.embedded_model_folder.exists())


def load_settings(**overrides: Any) -> Settings:
    """Read the settings. An override that is not None wins over its variable."""
    given = {name: value for name, value in overrides.items() if value is not None}
    _load_file(Path(".env"))
    _load_file(_validated(given).home / ".env")
    _refuse_misspelt_names()
    return _validated(given)


def origin_of(variable: str) -> str | None:
    """The path of the file that set it, or "the environment"."""
    value, path = _loaded.get(variable, (None, None))
    if not os.environ.get(variable):
        return None
    return path if value == os.environ[variable] else "the environment"


def _load_file(path: Path) -> None:
    """Into os.environ, where providers' clients look too. An empty value counts as unset."""
    try:
        for name, value in dotenv_values(path, encoding="utf-8-sig").items():
            if value and not os.environ.get(name):
                os.environ[name] = value
                _loaded[name] = (value, str(path.absolute()))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Fix its permissions.") from None
    except UnicodeEncodeError:
        raise SettingsError(
            f"{path} has letters that this locale lacks. Set PYTHONUTF8=1."
        ) from None
    except ValueError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def _validated(given: dict[str, Any]) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = PREFIX + str(problem["loc"][0]).upper()
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise SettingsError(f"{name} is wrong. {reason}. Correct it or remove it.") from None


def _refuse_misspelt_names() -> None:
    known = [name.upper() for name in Settings.model_fields]
    for variable in os.environ:
        name = variable.removeprefix(PREFIX)
        if variable == name or name.upper() in known:
            continue
        if close := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            raise SettingsError(f"{variable} is not a setting. Did you mean {PREFIX}{close[0]}?")


def save_variable(home: Path, name: str, value: str | None) -> None:
    """Set or remove a variable, now and in the data folder's `.env`, which only its owner reads."""
    path = home / ".env"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        set_key(path, name, value or "")
    except OSError as error:
        raise SettingsError(
            f"Cannot write {path}: {error.strerror}. Fix its permissions."
        ) from None
    os.environ.pop(name, None)
    _load_file(path)
