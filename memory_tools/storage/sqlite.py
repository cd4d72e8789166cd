"""SQLite, the default: two files in the data folder, which several processes can share.

The store and the checkpointer get a file and a connection each. Sharing one makes turns fail,
and they need different drivers.
"""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import IndexConfig
from langgraph.store.sqlite import SqliteStore

from memory_tools.base.errors import SettingsError
from memory_tools.context import Namespace
from memory_tools.settings import Settings
from memory_tools.storage.shared import first_start, machine_locks, strict_serializer
from memory_tools.storage.store import Store, storage_errors

MEMORIES, CHATS = "memories.sqlite", "chats.sqlite"


@contextmanager
def store(_: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    path = settings.home / MEMORIES
    # This store ignores "fields" and reads "text_fields".
    config = cast(Any, index and {**index, "text_fields": index["fields"]})
    driver = _driver_with_extensions() if index else sqlite3
    with ExitStack() as stack:
        with first_start(settings):
            connection = stack.enter_context(_connect(driver, path, isolation_level=None))
            inner = SqliteStore(connection, index=config)
            inner.setup()
        yield Store(inner, locks=machine_locks(settings), quick_nearest=partial(_nearest, inner))


@contextmanager
def checkpointer(_: str, settings: Settings) -> Iterator[SqliteSaver]:
    path = settings.home / CHATS
    with ExitStack() as stack:
        with first_start(settings):
            saver = SqliteSaver(
                stack.enter_context(_connect(sqlite3, path)), serde=strict_serializer()
            )
            saver.setup()
        yield saver


def verify(database: sqlite3.Connection, place: str) -> None:
    with storage_errors(place):
        if database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("database disk image is malformed")


def scrub(backend: SqliteStore | SqliteSaver, place: str, rebuild: bool) -> None:
    """Deleted text lives on in the write-ahead log until that is emptied.

    Now and then it also survives `secure_delete`, as a stale copy in the free part of a page that
    SQLite had rearranged. Only rebuilding the file removes those.
    """
    with storage_errors(place), backend.lock:
        if rebuild:
            backend.conn.execute("VACUUM")
        for _ in range(100):  # it does not wait when another process is doing the same
            if not backend.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                return
            time.sleep(0.05)
        raise sqlite3.OperationalError("database is locked")


def _nearest(store: SqliteStore, namespace: Namespace, query: str, limit: int) -> dict[str, float]:
    """The store's own search carries whole records through its sort, and is far slower."""
    assert store.embeddings
    vector = np.array(store.embeddings.embed_query(query), np.float32).tobytes()
    with store.lock:
        rows = store.conn.execute(
            "SELECT key, 1 - vec_distance_cosine(embedding, ?) AS score FROM store_vectors "
            "WHERE prefix = ? ORDER BY score DESC LIMIT ?",
            (vector, ".".join(namespace), limit),
        )
        return {key: score for key, score in rows if score is not None}


@contextmanager
def _connect(driver: ModuleType, path: Path, **options: Any) -> Iterator[sqlite3.Connection]:
    if path.exists() and not os.access(path, os.W_OK):
        # SQLite would open it and fail only later, in the middle of a turn.
        raise OSError(errno.EACCES, "The file is read-only")
    with closing(driver.connect(path, timeout=30, check_same_thread=False, **options)) as database:
        database.execute("PRAGMA journal_mode=WAL")  # readers and a writer at the same time
        database.execute("PRAGMA foreign_keys=ON")  # a deleted item takes its vector along
        database.execute("PRAGMA secure_delete=ON")  # deleted text is overwritten with zeros
        database.execute("PRAGMA wal_autocheckpoint=100")  # or each log settles at 4 MB
        database.execute("PRAGMA journal_size_limit=400000")
        yield database


def _driver_with_extensions() -> ModuleType:
    if hasattr(sqlite3.Connection, "enable_load_extension"):
        return sqlite3
    try:
        import pysqlite3
    except ImportError:
        raise SettingsError(
            "This Python's SQLite cannot load the vector extension. Run `uv run --managed-python "
            "remembrancer`, or set REMEMBRANCER_EMBEDDINGS=none to search by keyword."
        ) from None
    return cast(ModuleType, pysqlite3)
