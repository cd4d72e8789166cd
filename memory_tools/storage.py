"""Puts a store, its embedder and a checkpointer together."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from langchain_core.embeddings import Embeddings
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, IndexConfig

from memory_tools import backends
from memory_tools.models.embedder import Embedder
from memory_tools.settings import Settings
from memory_tools.store import Store
from memory_tools.threads.checkpoints import Checkpoints


@contextmanager
def open_storage(
    settings: Settings,
    embeddings: str | Embeddings,
    store_choice: str | BaseStore,
    saver_choice: str | BaseCheckpointSaver[str],
) -> Iterator[tuple[Store, Checkpoints]]:
    if isinstance(store_choice, BaseStore):  # its own index, if it has one, decides
        embeddings = getattr(store_choice, "embeddings", None) or "none"
    embedder = (
        None if embeddings == "none" else Embedder(embeddings, settings.cache, settings.timeout)
    )
    index: IndexConfig | None = {"embed": embedder, "fields": ["fact"]} if embedder else None
    with (
        backends.open_store(store_choice, settings.home, index) as store,
        backends.open_checkpointer(saver_choice, settings.home) as saver,
    ):
        store.embeddings = embedder
        store.embedder = lambda: embedder.name if embedder else None
        store.scrub = partial(backends.scrub, store.inner, store.place)
        place = backends.checkpointer_place(saver_choice, settings.home)
        yield store, Checkpoints(saver, place, partial(backends.scrub, saver, place))
