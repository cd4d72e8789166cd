"""Opens the store and the checkpointer that the settings name. Each backend is one small file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import BaseStore, IndexConfig
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from memory_tools.backends import memory, sqlite
from memory_tools.errors import SettingsError
from memory_tools.store import Store


@contextmanager
def open_store(choice: str | BaseStore, home: Path, index: IndexConfig | None) -> Iterator[Store]:
    if isinstance(choice, BaseStore):
        yield Store(choice)
    elif choice == "memory":
        yield memory.store(index)
    elif choice == "sqlite":
        with sqlite.store(home, index) as store:
            yield store
    else:
        raise _unknown("STORE")


@contextmanager
def open_checkpointer(
    choice: str | BaseCheckpointSaver[str], home: Path
) -> Iterator[BaseCheckpointSaver[str]]:
    if isinstance(choice, BaseCheckpointSaver):
        yield choice
    elif choice == "memory":
        yield InMemorySaver()
    elif choice == "sqlite":
        with sqlite.checkpointer(home) as checkpointer:
            yield checkpointer
    else:
        raise _unknown("CHECKPOINTER")


def checkpointer_for(store: str | BaseStore) -> str:
    """The checkpointer to use when none is named."""
    return "memory" if store == "memory" or isinstance(store, InMemoryStore) else "sqlite"


def checkpointer_place(choice: object, home: Path) -> str:
    """What to call the checkpointer in an error."""
    return str(home / sqlite.CHATS) if choice == "sqlite" else "the checkpointer"


def verify(backend: object, place: str) -> None:
    """Look for damage that a few reads and writes would not meet."""
    if isinstance(backend, SqliteStore | SqliteSaver):
        sqlite.verify(backend.conn, place)


def scrub(backend: object, place: str, rebuild: bool = True) -> None:
    """Clear deleted text out of the files. A database server does that in its own time."""
    if isinstance(backend, SqliteStore | SqliteSaver):
        sqlite.scrub(backend, place, rebuild)


def _unknown(setting: str) -> SettingsError:
    # The value is not repeated: it may be a URL with a password.
    return SettingsError(f"REMEMBRANCER_{setting} names no backend. Use sqlite or memory.")
