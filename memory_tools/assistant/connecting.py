"""Choosing the chat model. A choice is tried before it is kept; a failed try changes nothing."""

from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel

from memory_tools.assistant.assistant import Assistant
from memory_tools.base.errors import SettingsError
from memory_tools.models.opening import chat_connection, embedder_connection, served_chat_model
from memory_tools.models.providers import Connection
from memory_tools.settings import Settings, load_settings, save_variable

_TRIAL = "Please remember that my favourite colour is teal."
_SHORTEST_KEY = 8
_SAVED_NOTHING = (
    "It answered, but did not save a fact that it was told. Choose a model that calls tools, or "
    "set REMEMBRANCER_NOTICE=true."
)


@dataclass(frozen=True)
class InUse:
    model: str | None
    """None until one is chosen."""
    messages_go_to: str | None
    """A host, or None if they stay in this process."""
    embedder_host: str | None
    """Where facts and messages go to be embedded, if anywhere."""
    overruled_by: str | None
    """What fixes the model, so that a choice made here would not hold."""
    connection: Connection | None


def model_in_use(settings: Settings | None = None) -> InUse:
    settings = settings or load_settings()
    name = settings.chosen_model or ("local" if settings.allow_download else None)
    chat = chat_connection(settings)
    embedder = embedder_connection(settings.embeddings, settings)
    where = _overruling(settings, "REMEMBRANCER_MODEL")
    return InUse(
        name,
        _destination(name or "local", chat),
        _destination(settings.embeddings, embedder),
        where and f"REMEMBRANCER_MODEL in {where}",
        chat,
    )


def connect(
    to: Connection | None, context_tokens: int | None = None, settings: Settings | None = None
) -> str | None:
    """Try a model and keep it as the choice. None is the embedded one. Returns any warning."""
    settings = settings.with_current_model() if settings else load_settings()
    variables = {"REMEMBRANCER_MODEL": f"{to.provider}:{to.model.strip()}" if to else "local"}
    if context_tokens and context_tokens != settings.context_tokens:
        settings = settings.override(context_tokens=context_tokens)
        variables["REMEMBRANCER_CONTEXT_TOKENS"] = str(context_tokens)
    if to:
        to = to.checked(settings)
        before = Connection.from_environment(to.provider, settings=settings)
        if not to.model.strip():
            raise SettingsError("No model is named. Choose one, or type its name.")
        if len(to.key) < _SHORTEST_KEY and to.key and not to.about.keyless:
            raise SettingsError("That is too short to be an API key. Paste the whole key.")
        variables |= {to.about.address: to.url} if to.url != before.url else {}
        variables |= {to.about.key: to.key} if to.key != before.key else {}
    for name, value in variables.items():
        if (where := _overruling(settings, name)) and settings.variable(name) != value:
            raise SettingsError(
                f"{name} in {where} would overrule this choice. Remove it there, and restart."
            )
    warning = try_a_turn(served_chat_model(settings, to), settings, to) if to else None
    for name, value in variables.items():
        if not _overruling(settings, name):
            save_variable(settings.home, name, value)
    return warning


def try_a_turn(model: BaseChatModel, settings: Settings, to: Connection | None) -> str | None:
    """Have it save a fact and answer, on scratch data. Returns a warning if it saved nothing."""
    with Assistant(settings, model, "none", "memory", "memory", connection=to) as scratch:
        return None if scratch.user("trial").ask(_TRIAL).saved else _SAVED_NOTHING


def _overruling(settings: Settings, variable: str) -> str | None:
    """Where it is set, if that wins over the data folder's `.env`."""
    file = settings.from_files.get(variable)
    if not settings.variable(variable) or file == settings.home / ".env":
        return None
    return str(file or "the environment")


def _destination(name: str, to: Connection | None) -> str | None:
    provider = name.partition(":")[0]
    return to.host if to else None if provider in ("local", "none") else f"the provider of {name}"
