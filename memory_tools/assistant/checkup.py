"""Tries each part of the set-up for real and on its own, so that one fault hides no other."""

import uuid
from collections.abc import Callable, Iterator

from langchain_core.messages import HumanMessage
from langgraph.graph import MessagesState, StateGraph

from memory_tools.agent import index_config
from memory_tools.assistant.connecting import try_a_turn
from memory_tools.backends import opening, sqlite
from memory_tools.base.errors import RemembrancerError, StorageError
from memory_tools.models.opening import (
    chat_connection,
    open_chat_model,
    open_embedder,
    warn_of_unused_variables,
)
from memory_tools.settings import EMBEDDED_MODEL_NOTICE, Settings, load_settings
from memory_tools.store.store import storage_errors

_VOLATILE = "memory: everything is lost when the program ends"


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
    warning = try_a_turn(open_chat_model(settings), settings, chat_connection(settings))
    name = (
        f"local. {EMBEDDED_MODEL_NOTICE}"
        if settings.uses_embedded_model
        else f"{settings.chosen_model}."
    )
    return f"{name} {warning or 'It saved a fact and answered.'}"
