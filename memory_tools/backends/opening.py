"""Opens the store and the checkpointer that the settings name.

Each backend is a small module with the context managers `store` and `checkpointer`. It is
imported only when chosen, since its driver may not be installed.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType

from langchain_core.embeddings import Embeddings
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, IndexConfig
from langgraph.store.memory import InMemoryStore

from memory_tools.backends import custom, sqlite
from memory_tools.base.errors import SettingsError
from memory_tools.settings import Settings
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.embedder import Embedder, embedder_of
from memory_tools.store.store import Store, storage_errors
from memory_tools.store.vectors import WithVectors

Saver = BaseCheckpointSaver[str]

_BY_SCHEME = {
    "postgresql": "postgres",
    "postgres": "postgres",
    "mongodb": "mongodb",
    "mongodb+srv": "mongodb",
    "redis": "redis",
    "rediss": "redis",
}
_SERVER_NAMES = {"postgres": "PostgreSQL", "mongodb": "MongoDB", "redis": "Redis"}


@contextmanager
def open_store(
    choice: str | BaseStore, settings: Settings, index: IndexConfig | None
) -> Iterator[Store]:
    with ExitStack() as opened:
        if isinstance(choice, BaseStore):
            store = Store(choice)
        else:
            backend = _backend(choice, "STORE")
            label = _label(choice, settings, sqlite.MEMORIES) or "the store"
            with storage_errors(label):
                store = opened.enter_context(backend.store(choice, settings, index))
            store.label = label
        if index and not getattr(store.inner, "index_config", None):
            store.inner = WithVectors(store.inner, index)
        # A store that came with an index keeps its own embedder.
        ours, theirs = index and index["embed"], getattr(store.inner, "embeddings", None)
        if embeddings := embedder_of(store.inner) or theirs or ours:
            assert isinstance(embeddings, Embeddings)
            store.embedder = Embedder.of(embeddings)
        store.came_with_index = theirs is not None and theirs is not ours
        store.layout = settings.layout
        yield store


@contextmanager
def open_checkpointer(choice: str | Saver, settings: Settings) -> Iterator[Checkpoints]:
    label = _label(choice, settings, sqlite.CHATS) or "the checkpointer"
    if _kind(choice) == "custom" or isinstance(choice, BaseCheckpointSaver):  # ours are strict
        settings.refuse_from_files("LANGGRAPH_STRICT_MSGPACK", "your checkpointer")
    with ExitStack() as opened:
        if isinstance(choice, BaseCheckpointSaver):
            saver = choice
        else:
            backend = _backend(choice, "CHECKPOINTER")
            if not hasattr(backend, "checkpointer"):
                raise SettingsError(
                    "Redis can only be the store. Set REMEMBRANCER_CHECKPOINTER to another backend."
                )
            with storage_errors(label):
                saver = opened.enter_context(backend.checkpointer(choice, settings))
        yield Checkpoints(saver, label)


def checkpointer_for(store: str | BaseStore) -> str:
    """The checkpointer to use when none is named: the store's backend, if that has one."""
    if isinstance(store, str) and _kind(store) in ("memory", "postgres", "mongodb"):
        return store
    return "memory" if isinstance(store, InMemoryStore) else "sqlite"


def _kind(choice: object) -> str | None:
    if not isinstance(choice, str):
        return None
    if "://" in choice:
        return _BY_SCHEME.get(choice.partition("://")[0])
    if choice in ("sqlite", "memory"):
        return choice
    return "custom" if custom.is_factory(choice) else None


def _label(choice: object, settings: Settings, file: str) -> str | None:
    """What to call a backend in a message. Never its URL, which may hold a password."""
    kind = _kind(choice)
    return str(settings.home / file) if kind == "sqlite" else _SERVER_NAMES.get(kind or "")


def _backend(choice: str, setting: str) -> ModuleType:
    kind = _kind(choice)
    if kind is None:
        raise SettingsError(
            f"REMEMBRANCER_{setting} names no backend. Use sqlite, memory, module:factory, or the "
            "URL of a PostgreSQL, MongoDB or Redis server."
        )
    try:
        return import_module(f"{__package__}.{kind}")
    except ImportError as error:
        raise SettingsError(
            f"The driver for {_SERVER_NAMES[kind]} is not installed. In the project's folder, run "
            f"`uv sync --extra {kind} --inexact`, or `pip install '.[{kind}]'`."
        ) from error
