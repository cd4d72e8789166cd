"""Tries a set-up for real: a chat model before it is kept as the choice, or every part of it."""

import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import MessagesState, StateGraph

from memory_tools.agent import index_config
from memory_tools.assistant.assistant import Assistant
from memory_tools.backends import opening, sqlite
from memory_tools.base.errors import RemembrancerError, SettingsError, StorageError
from memory_tools.models.opening import (
    chat_connection,
    embedder_connection,
    open_chat_model,
    open_embedder,
    served_chat_model,
    warn_of_unused_variables,
)
from memory_tools.models.providers import Connection
from memory_tools.settings import EMBEDDED_MODEL_NOTICE, Settings, load_settings, save_variables
from memory_tools.store.store import storage_errors

_TRIAL = "Please remember that my favourite colour is teal."
_SHORTEST_KEY = 8
_SAVED_NOTHING = (
    "It answered, but did not save a fact that it was told. Choose a model that calls tools, or "
    "set REMEMBRANCER_NOTICE=true."
)
_WILL_NOTICE = (
    "It answered, but did not save a fact that it was told. So after each reply it will be asked "
    "for the facts in your message, which takes a few more calls."
)
_VOLATILE = "memory: everything is lost when the program ends"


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
    to: Connection | None,
    context_tokens: int | None = None,
    settings: Settings | None = None,
    *,
    stop: threading.Event | None = None,
) -> str | None:
    """Try a model and keep it as the choice. None is the embedded one. Returns any warning.

    If the trial fails, or `stop` is set before it ends, this raises and nothing is changed.
    """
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
    warning = None
    if to and not saves_a_fact(
        served_chat_model(settings, to), settings.override(notice=False), to, stop
    ):
        variables["REMEMBRANCER_CALLS_NO_TOOLS"] = variables["REMEMBRANCER_MODEL"]
        warning = _SAVED_NOTHING if settings.notice is False else _WILL_NOTICE
    if stop and stop.is_set():
        raise SettingsError("The trial was cancelled.")
    ours = {name: value for name, value in variables.items() if not _overruling(settings, name)}
    save_variables(settings.home, ours)
    return warning


def saves_a_fact(
    model: BaseChatModel,
    settings: Settings,
    to: Connection | None,
    stop: threading.Event | None = None,
) -> bool:
    """Tell it one, on scratch data."""
    with Assistant(settings, model, "none", "memory", "memory", connection=to) as scratch:
        turn = scratch.user("trial").start(_TRIAL)
        while stop and not turn.wait(0.1):
            if stop.is_set():
                turn.stop()
        return bool(turn.reply().saved)


def _overruling(settings: Settings, variable: str) -> str | None:
    """Where it is set, if that wins over the data folder's `.env`."""
    file = settings.from_files.get(variable)
    if not settings.variable(variable) or file == settings.home / ".env":
        return None
    return str(file or "the environment")


def _destination(name: str, to: Connection | None) -> str | None:
    provider = name.partition(":")[0]
    return to.host if to else None if provider in ("local", "none") else f"the provider of {name}"


def checks(settings: Settings | None = None) -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it works, and what was found."""
    try:
        settings = settings or load_settings()
    except RemembrancerError as error:
        yield "settings", False, str(error)
        return
    warn_of_unused_variables(settings)
    yield "settings", True, f"user {settings.user}, data in {settings.home}"
    parts: dict[str, Callable[[Settings], str]] = {
        "store": _store,
        "checkpointer": _checkpointer,
        "embedder": _embedder,
        "model": _model,
    }
    for name, check in parts.items():
        try:
            yield name, True, check(settings)
        except RemembrancerError as error:
            yield name, False, str(error)


def _store(settings: Settings) -> str:
    namespace, key = ("remembrancer:doctor",), uuid.uuid4().hex
    # The index makes it check for vector support. Nothing is embedded, so no model is loaded.
    index = index_config(open_embedder(settings.embeddings, settings))
    with opening.open_store(settings.store, settings, index) as store:
        store.put(namespace, key, {"written": True}, index=False)
        kept = store.get(namespace, key)
        store.delete(namespace, key)
        sqlite.verify(store.database, store.label)
    return _verdict(kept, settings.store, store.label)


def _checkpointer(settings: Settings) -> str:
    choice = settings.checkpointer or opening.checkpointer_for(settings.store)
    thread = uuid.uuid4().hex
    with opening.open_checkpointer(choice, settings) as checkpoints:
        graph = (
            StateGraph(MessagesState)
            .add_node("nothing", lambda state: {})
            .set_entry_point("nothing")
        )
        with storage_errors(checkpoints.label):
            graph.compile(checkpoints.saver).invoke(
                {"messages": [HumanMessage("A test")]}, {"configurable": {"thread_id": thread}}
            )
        kept = checkpoints.read(thread)
        checkpoints.delete(thread)
        sqlite.verify(checkpoints.saver, checkpoints.label)
    return _verdict(kept, choice, checkpoints.label)


def _verdict(kept: object, choice: str, label: str) -> str:
    if not kept:
        raise StorageError(f"What we wrote to {label} did not come back. Check that backend.")
    return _VOLATILE if choice == "memory" else label


def _embedder(settings: Settings) -> str:
    if settings.embeddings == "none":
        return "none: search is by keyword only"
    embedder = open_embedder(settings.embeddings, settings)
    assert embedder
    return f"{embedder.name}, {len(embedder.embed_query('A test'))} dimensions"


def _model(settings: Settings) -> str:
    if settings.uses_embedded_model and not settings.embedded_model_folder.exists():
        return "local, not downloaded yet: the first chat fetches 6.2 GB. Or set OPENAI_API_KEY."
    saves = saves_a_fact(open_chat_model(settings), settings, chat_connection(settings))
    name = (
        f"local. {EMBEDDED_MODEL_NOTICE}"
        if settings.uses_embedded_model
        else f"{settings.chosen_model}."
    )
    return f"{name} {'It saved a fact and answered.' if saves else _SAVED_NOTHING}"
