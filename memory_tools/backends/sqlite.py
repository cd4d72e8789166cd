"""SQLite, the default: two files in the data folder, which several processes can share.

The store and the checkpointer get a file and a connection each. Sharing one makes turns fail,
and they need different drivers.
"""

import errno
import os
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import IndexConfig, SearchOp
from langgraph.store.sqlite import SqliteStore

from memory_tools.backends import first_start, lock_folder, strict_serializer
from memory_tools.base.errors import SettingsError
from memory_tools.settings import Settings
from memory_tools.store.store import EVERYTHING, Store, storage_errors

MEMORIES, CHATS = "memories.sqlite", "chats.sqlite"

# The range is the namespace and those below it, since "/" follows "." in ASCII.
_NEAREST = """
SELECT prefix, key, value, created_at, updated_at, expires_at, ttl_minutes, max(score) AS best
FROM (
    SELECT prefix, key, 1 - vec_distance_cosine(embedding, ?) AS score FROM store_vectors
    WHERE prefix >= ? AND prefix < ? AND (prefix = ? OR prefix >= ?) ORDER BY score DESC LIMIT ?
) JOIN store USING (prefix, key) GROUP BY prefix, key ORDER BY best DESC
"""

_LATEST = """
SELECT prefix, key, value, created_at, updated_at, expires_at, ttl_minutes, NULL FROM (
    SELECT * FROM (SELECT * FROM store WHERE prefix = ? ORDER BY updated_at DESC LIMIT ?)
    UNION ALL SELECT * FROM store WHERE prefix >= ? AND prefix < ?
) ORDER BY updated_at DESC LIMIT ?
"""
_BY_TIME = "CREATE INDEX IF NOT EXISTS store_by_time ON store (prefix, updated_at)"


class _QuickSearchStore(SqliteStore):
    """The stock search carries every record through its sort. This sorts the keys alone.

    To list a few, it sorts them all. This reads those few from an index.
    """

    put_drops_vector = True  # a put replaces the row, and the foreign key takes its vector along

    def _prepare_batch_search_queries(self, search_ops: Sequence[tuple[int, SearchOp]]) -> Any:
        queries, to_embed = super()._prepare_batch_search_queries(search_ops)
        for number, _ in to_embed:
            op, (_, (vector, *_), refresh) = search_ops[number][1], queries[number]
            if op.namespace_prefix and not (op.filter or op.offset):
                prefix = ".".join(op.namespace_prefix)
                bounds: list[Any] = [prefix, f"{prefix}/", prefix, f"{prefix}.", op.limit]
                queries[number] = (_NEAREST, [vector, *bounds], refresh)
        for number, (_, op) in enumerate(search_ops):
            is_plain = op.namespace_prefix and not (op.query or op.filter or op.offset)
            if is_plain and op.limit < EVERYTHING:
                prefix = ".".join(op.namespace_prefix)
                bounds = [prefix, op.limit, f"{prefix}.", f"{prefix}/", op.limit]
                queries[number] = (_LATEST, bounds, queries[number][2])
        return queries, to_embed


@contextmanager
def store(_: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    path = settings.home / MEMORIES
    # This store ignores "fields" and reads "text_fields".
    config = cast(Any, index and {**index, "text_fields": index["fields"]})
    # The same with no index: two copies of SQLite in a process do not see each other's locks.
    driver = driver_with_extensions() if index or find_spec("pysqlite3") else sqlite3
    with ExitStack() as stack:
        with first_start(settings):
            connection = stack.enter_context(_connect(driver, path, isolation_level=None))
            inner = _QuickSearchStore(connection, index=config)
            inner.setup()
            connection.execute(_BY_TIME)
        yield Store(inner, lock_folder(settings))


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


def verify(backend: object, label: str) -> None:
    """If this is a SQLite file, look for damage that a few reads and writes would not meet."""
    if not isinstance(backend, SqliteStore | SqliteSaver):
        return
    with storage_errors(label):
        if backend.conn.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("database disk image is malformed")


@contextmanager
def _connect(driver: ModuleType, path: Path, **options: Any) -> Iterator[sqlite3.Connection]:
    if path.exists() and not os.access(path, os.W_OK):
        # SQLite would open it and fail only later, in the middle of a turn.
        raise OSError(errno.EACCES, "The file is read-only")
    if not path.exists():
        path.touch(mode=0o600)  # SQLite gives its -wal and -shm files the same mode
    _make_private(path.parent)
    with closing(driver.connect(path, timeout=30, check_same_thread=False, **options)) as database:
        database.execute("PRAGMA journal_mode=WAL")  # readers and a writer at the same time
        database.execute("PRAGMA foreign_keys=ON")  # a deleted item takes its vector along
        database.execute("PRAGMA secure_delete=ON")  # deleted text is overwritten with zeros
        database.execute("PRAGMA wal_autocheckpoint=100")  # or each log settles at 4 MB
        database.execute("PRAGMA journal_size_limit=400000")
        yield database


def _make_private(folder: Path) -> None:
    """The folder may be open to others, and so are the databases that earlier releases made."""
    for name, suffix in product((MEMORIES, CHATS), ("", "-wal", "-shm")):
        file = Path(f"{(folder / name).resolve()}{suffix}")
        try:
            if (mode := file.stat().st_mode) & 0o077:
                file.chmod(mode & 0o700)
        except FileNotFoundError:
            pass
        except PermissionError:
            warnings.warn(f"Others can read {file}. As its owner, `chmod 600` it.", stacklevel=1)


def driver_with_extensions() -> ModuleType:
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
