"""Settings: the environment first, then `.env` here, then `.env` in the data folder.

They are a value, read once and passed to whatever needs them. The environment is never changed.
"""

import difflib
import getpass
import os
import re
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple, Self

import platformdirs
from dotenv import set_key
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from memory_tools.base import clock
from memory_tools.base.errors import SettingsError, hide_secrets
from memory_tools.context import DEFAULT_TEMPLATE, Layout, template_labels

PREFIX = "REMEMBRANCER_"
HOSTED_MODEL = "openai:gpt-6-luna"
EMBEDDED_MODEL_NOTICE = (
    "The embedded model is small, so expect slow and sometimes wrong answers. Connect a better one "
    "on the app's Model page, or with OPENAI_API_KEY or REMEMBRANCER_MODEL."
)
USE_THE_ENVIRONMENT = (
    "Move that to the environment, or start with `uv run --env-file .env` and your command."
)
_ROUTES = re.compile(r"\w+_PROXY|GOOGLE_GENAI_USE_VERTEXAI", re.IGNORECASE)
"""Libraries read these from the environment, to learn where to send what people write."""


class Variable(NamedTuple):
    value: str
    file: Path | None = None
    """The `.env` that set it. None is the environment."""


class Settings(BaseModel):
    """Get it from `load_settings`. Each setting is the variable `REMEMBRANCER_<FIELD>`."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("remembrancer"))
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("remembrancer"))
    model: str | None = None
    allow_download: bool = False
    notice: bool | None = None
    images: bool | None = None
    calls_no_tools: str | None = None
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
    project: str | None = None
    groups: dict[str, list[str]] = {}
    session_hours: float = Field(default=12, gt=0, le=720)
    no_sign_in: bool = False
    thread_ttl: timedelta | None = None
    debug: bool = False

    variables: dict[str, Variable] = Field(default={}, repr=False, exclude=True)
    """All that was read, with the providers' keys and addresses."""
    overrides: dict[str, Any] = Field(default={}, repr=False, exclude=True)
    """The settings that were passed in code or on the command line."""

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("namespace")
    @classmethod
    def _has_the_user(cls, template: str) -> str:
        template_labels(template)
        return template

    @field_validator("groups", mode="before")
    @classmethod
    def _members(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        groups: dict[str, list[str]] = {}
        for name, equals, ids in (part.partition("=") for part in value.split(";") if part.strip()):
            if not (equals and name.strip()):
                raise ValueError("write it like home=anna,bob;work=anna,carl")
            groups.setdefault(name.strip(), []).extend(id.strip() for id in ids.split(","))
        return groups

    @field_validator("thread_ttl", mode="before")
    @classmethod
    def _duration(cls, value: object) -> object:
        if value == "never":
            return None
        return clock.duration(value) if isinstance(value, str) else value

    @property
    def chosen_model(self) -> str | None:
        """The model that was named or that a key implies. None leaves the embedded one."""
        return self.model or (HOSTED_MODEL if self.variable("OPENAI_API_KEY") else None)

    @property
    def uses_embedded_model(self) -> bool:
        return self.chosen_model in (None, "local")

    @property
    def notices(self) -> bool:
        """By default, on servers that often run small models, and for a model seen to need it."""
        model = self.chosen_model or ""
        may_be_small = model.startswith(("ollama:", "compatible:")) or model == self.calls_no_tools
        return may_be_small if self.notice is None else self.notice

    @property
    def embedded_model_folder(self) -> Path:
        """It exists once the model has been downloaded."""
        return self.cache / "smollm3-3b-q4"

    @property
    def needs_consent(self) -> bool:
        """Whether chatting would start a large download that nobody has asked for."""
        return not (self.chosen_model or self.allow_download or self.embedded_model_folder.exists())

    @property
    def layout(self) -> Layout:
        return Layout(self.namespace, self.tenant)

    @property
    def from_files(self) -> dict[str, Path]:
        """The variables that only a `.env` has, which no library sees unless we pass them."""
        return {name: file for name, (_, file) in self.variables.items() if file}

    def variable(self, name: str) -> str:
        """Any variable, such as a provider's key. Empty if it is not set."""
        return self.variables[name].value if name in self.variables else ""

    def refuse_from_files(self, name: str, reader: str) -> None:
        """For a variable that we cannot pass to its reader, and that is unsafe to go without."""
        if file := self.from_files.get(name):
            raise SettingsError(
                f"{name} is in {file}, where {reader} cannot see it. {USE_THE_ENVIRONMENT}"
            )

    def override(self, **overrides: Any) -> "Settings":
        """A copy in which each of these that is not None wins over its variable."""
        return _validated(self.variables, self.overrides | _given(overrides))

    def with_current_model(self) -> Self:
        """A copy with the model and the keys that `connect` has since saved in the data folder."""
        saved = self.home / ".env"
        others = {name: found for name, found in self.variables.items() if found.file != saved}
        now = _validated(_read(saved, others) | others, self.overrides)
        changing = ("model", "calls_no_tools", "context_tokens", "variables")
        return self.model_copy(update={name: getattr(now, name) for name in changing})


NAMES = {
    PREFIX + name.upper(): name
    for name, field in Settings.model_fields.items()
    if not field.exclude
}
"""Each setting's variable, and its field."""


def load_settings(**overrides: Any) -> Settings:
    """Read the settings. An override that is not None wins over its variable."""
    variables = {name: Variable(text.strip()) for name, text in os.environ.items() if text.strip()}
    folder, folders_read = Path.cwd(), []
    while folder not in folders_read:  # each `.env` may say where the data folder is
        folders_read.append(folder)
        variables = _read(folder / ".env", variables) | variables
        settings = _validated(variables, _given(overrides))
        folder = settings.home
    for name in variables:
        _refuse_if_misspelt(name)
        if _ROUTES.fullmatch(name):
            settings.refuse_from_files(name, "the providers' clients")
    return settings


def save_variables(home: Path, variables: dict[str, str]) -> None:
    """Keep all of these or none in the data folder's `.env`, which only its owner can read."""
    path = (home / ".env").resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (draft := Path(folder, ".env")).write_bytes(path.read_bytes() if path.exists() else b"")
            for name, value in variables.items():
                set_key(draft, name, value)
            draft.chmod(0o600)
            draft.replace(path)
    except OSError as error:
        raise SettingsError(
            f"Cannot write {path}: {error.strerror}. Fix its permissions."
        ) from None


def _read(path: Path, earlier: dict[str, Variable]) -> dict[str, Variable]:
    """The variables in a `.env`. An empty value counts as unset."""
    try:
        if not os.access(path, os.F_OK) or path.is_dir():  # a virtualenv may have that name
            return {}
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Fix its permissions.") from None
    except UnicodeEncodeError:
        raise SettingsError(f"This locale cannot spell {path}. Set PYTHONUTF8=1.") from None
    except ValueError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    known = {name: variable.value for name, variable in earlier.items()}
    values: dict[str, str] = {}
    for name, text, line, is_malformed in lines:
        if is_malformed or (name and not name.isprintable()):
            raise SettingsError(
                f"Line {line.line} of {path} cannot be read. Write it as NAME=value, in UTF-8."
            )
        if name:
            parts = parse_variables(text or "")  # a value may quote another, as ${NAME}
            values[name] = "".join(part.resolve(known | values) for part in parts).strip()
    return {name: Variable(value, path) for name, value in values.items() if value}


def _given(overrides: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in overrides.items() if value is not None}


def _validated(variables: dict[str, Variable], overrides: dict[str, Any]) -> Settings:
    hide_secrets({name: variable.value for name, variable in variables.items()})
    values: dict[str, Any] = {
        NAMES[name.upper()]: variable.value
        for name, variable in variables.items()
        if name.upper() in NAMES
    }
    try:
        return Settings(**values | overrides, variables=variables, overrides=overrides)
    except ValidationError as error:
        problem = error.errors()[0]
        name = PREFIX + str(problem["loc"][0]).upper()
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise SettingsError(f"{name} is wrong. {reason}. Correct it or remove it.") from None


def _refuse_if_misspelt(variable: str) -> None:
    if variable.startswith(PREFIX) and variable.upper() not in NAMES:
        field = variable.removeprefix(PREFIX).lower()
        if close := difflib.get_close_matches(field, list(NAMES.values()), n=1, cutoff=0.8):
            meant = PREFIX + close[0].upper()
            raise SettingsError(f"{variable} is not a setting. Did you mean {meant}?")
