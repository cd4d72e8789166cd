"""Puts a store, its embedder and a checkpointer together."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from langchain_core.embeddings import Embeddings
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, IndexConfig

from memory_tools.chats.checkpoints import Checkpoints
from memory_tools.models.embedder import Embedder
from memory_tools.settings import Settings
from memory_tools.storage import backends
from memory_tools.storage.store import Store


@contextmanager
def open_storage(
    settings: Settings,
    embeddings: str | Embeddings,
    store_choice: str | BaseStore,
    saver_choice: str | BaseCheckpointSaver[str],
) -> Iterator[tuple[Store, Checkpoints]]:
    embedder = embedder_for(embeddings, settings)
    with (
        backends.open_store(store_choice, settings, index_for(embedder)) as store,
        backends.open_checkpointer(saver_choice, settings) as saver,
    ):
        own = getattr(store.inner, "embeddings", None)
        if own and own is not embedder:  # the store came with an index, and that decides
            embedder = Embedder(own, settings.cache, settings.timeout)
        elif embedder:
            store.embed_ahead = embedder.ahead
        store.embeddings = embedder
        store.embedder = lambda: embedder.name if embedder else None
        store.scrub = partial(backends.scrub, store.inner, store.place)
        place = backends.checkpointer_place(saver_choice, settings)
        yield store, Checkpoints(saver, place, partial(backends.scrub, saver, place))


def embedder_for(choice: str | Embeddings, settings: Settings) -> Embedder | None:
    return None if choice == "none" else Embedder(choice, settings.cache, settings.timeout)


def index_for(embedder: Embedder | None) -> IndexConfig | None:
    return {"embed": embedder, "fields": ["fact"]} if embedder else None
