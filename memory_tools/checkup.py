"""Tries each part of the set-up for real and on its own, so that one fault hides no other."""

import uuid
from collections.abc import Callable, Iterator

from langchain_core.messages import HumanMessage

from memory_tools.base.errors import RemembrancerError, StorageError
from memory_tools.chats.checkpoints import Checkpoints
from memory_tools.models.chat import SMALL_MODEL_NOTICE, is_small, open_chat_model, smollm_folder
from memory_tools.models.failures import explained
from memory_tools.opening import embedder_for, index_for
from memory_tools.settings import Settings, load_settings
from memory_tools.storage import backends
from memory_tools.tools import recall_memories

_VOLATILE = "memory: everything is lost when the program ends"


def checks() -> Iterator[tuple[str, bool, str]]:
    """Each part's name, whether it works, and what was found."""
    try:
        settings = load_settings()
    except RemembrancerError as error:
        yield "settings", False, str(error)
        return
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
    index = index_for(embedder_for(settings.embeddings, settings))
    with backends.open_store(settings.store, settings, index) as store:
        store.put(namespace, key, {"written": True}, index=False)
        kept = store.get(namespace, key)
        store.delete(namespace, key)
        backends.verify(store.inner, store.place)
    return _verdict(kept, settings.store, store.place)


def _checkpointer(settings: Settings) -> str:
    choice, thread = (
        settings.checkpointer or backends.checkpointer_for(settings.store),
        uuid.uuid4().hex,
    )
    with backends.open_checkpointer(choice, settings) as saver:
        checkpoints = Checkpoints(saver, backends.checkpointer_place(choice, settings))
        checkpoints.write(thread, [HumanMessage("A test")])
        kept = checkpoints.read(thread)
        checkpoints.delete(thread)
        backends.verify(saver, checkpoints.place)
    return _verdict(kept, choice, checkpoints.place)


def _verdict(kept: object, choice: str, place: str) -> str:
    if not kept:
        raise StorageError(f"What we wrote to {place} did not come back. Check that backend.")
    return _VOLATILE if choice == "memory" else place


def _embedder(settings: Settings) -> str:
    embedder = embedder_for(settings.embeddings, settings)
    if embedder is None:
        return "none: search is by keyword only"
    return f"{embedder.name}, {len(embedder.embed_query('A test'))} dimensions"


def _model(settings: Settings) -> str:
    if is_small(settings) and not smollm_folder(settings).exists():
        return "local, not downloaded yet: the first chat fetches 3.4 GB. Or set OPENAI_API_KEY."
    model = open_chat_model(settings)
    with explained("chat model", "MODEL"):
        model.bind_tools([recall_memories]).invoke("Say OK.")
    if is_small(settings):
        return f"local. {SMALL_MODEL_NOTICE}"
    return str(settings.chosen_model)
