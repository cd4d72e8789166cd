"""PostgreSQL with pgvector: LangGraph's own store and checkpointer, and locks across machines."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, cast

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import IndexConfig, Op, PutOp, Result
from langgraph.store.postgres import PostgresStore
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool

from memory_tools.base.errors import BusyError, StorageError, storage_errors
from memory_tools.context import Namespace
from memory_tools.settings import Settings
from memory_tools.storage.shared import reading_url, strict_serializer
from memory_tools.storage.store import Store

Pool = ConnectionPool[psycopg.Connection[DictRow]]

# The driver logs each failed attempt. Our errors say the same once.
logging.getLogger("psycopg").setLevel(logging.ERROR)


class _OneVectorStore(PostgresStore):
    """The stock put keeps a vector that other code made from other fields, with another model."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        puts = [op for op in ops if isinstance(op, PutOp) and op.value and op.index]
        if puts and self.index_config:
            with cast(Pool, self.conn).connection() as connection:
                connection.cursor().executemany(
                    "DELETE FROM store_vectors WHERE prefix = %s AND key = %s"
                    " AND field_name <> ALL(%s)",
                    [(".".join(op.namespace), op.key, op.index) for op in puts],
                )
        return super().batch(ops)


class SharedStore(Store):
    """Its locks are PostgreSQL's advisory locks, so they hold across machines."""

    def __init__(self, inner: PostgresStore, locks: "_AdvisoryLocks") -> None:
        super().__init__(inner)
        self._pool, self._locks = cast(Pool, inner.conn), locks

    def acquire(self, name: str, wait: float, held: ExitStack) -> bool:
        # Our threads share a connection, to which PostgreSQL would give a lock twice.
        deadline = time.monotonic() + wait
        return super().acquire(name, wait, held) and self._locks.acquire(name, deadline, held)

    def drop_vectors(self, namespace: Namespace, keys: Sequence[str]) -> bool:
        with storage_errors(self.label), self._pool.connection() as connection:
            if _has_table(connection, "store_vectors"):
                connection.execute(
                    "DELETE FROM store_vectors WHERE prefix = %s AND key = ANY(%s)",
                    [".".join(namespace), list(keys)],
                )
        return True


class _AdvisoryLocks:
    """All on one connection. With a connection for each lock, many turns would drain any pool."""

    def __init__(self, url: str) -> None:
        self._options = _options(url)
        self._connection = psycopg.connect(**self._options)
        self._guard = threading.Lock()

    def acquire(self, name: str, deadline: float, held: ExitStack) -> bool:
        # We poll. A query that waited would block the CREATE INDEX CONCURRENTLY of set-up.
        while not self._call("pg_try_advisory_lock", name):
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        held.callback(self._release, name)
        return True

    @contextmanager
    def first_start(self) -> Iterator[None]:
        with ExitStack() as held:
            if not self.acquire("remembrancer setup", time.monotonic() + 120, held):
                raise BusyError("Another process is setting up PostgreSQL. Try again in a minute.")
            yield

    def close(self) -> None:
        self._connection.close()

    def _release(self, name: str) -> None:
        with suppress(psycopg.OperationalError):  # a lost connection has released it
            self._call("pg_advisory_unlock", name)

    def _call(self, function: str, name: str) -> bool:
        query = f"SELECT 1 WHERE {function}(hashtextextended(%s, 0))"
        with self._guard:
            with suppress(psycopg.OperationalError):
                return bool(self._connection.execute(query, [name]).fetchone())
            self._connection.close()
            self._connection = psycopg.connect(**self._options)  # the server may have restarted
            return bool(self._connection.execute(query, [name]).fetchone())


@contextmanager
def store(url: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    # The default, HNSW, searches everyone's vectors and only then filters by user, so it misses
    # most of a user's best matches. "flat" is exact. Set-up frees the column of its `dims`.
    config = index and {**index, "dims": 1, "ann_index_config": {"kind": "flat"}}
    # The locks connect first, since a pool would hide the reason for a failure and keep trying.
    with closing(_AdvisoryLocks(url)) as locks, _pool(url, size=8) as pool:
        inner = _OneVectorStore(pool, index=cast(Any, config))
        if settings.setup:
            with locks.first_start():
                inner.setup()
                if index:
                    _make_vectors_exact_and_of_any_size(pool)
        _require_table(pool, "store_vectors" if index else "store")
        yield SharedStore(inner, locks)


@contextmanager
def checkpointer(url: str, settings: Settings) -> Iterator[PostgresSaver]:
    with ExitStack() as opened:
        with closing(_AdvisoryLocks(url)) as locks:
            pool = opened.enter_context(_pool(url, size=4))
            saver = PostgresSaver(pool, serde=strict_serializer())
            if settings.setup:
                with locks.first_start():
                    saver.setup()
        _require_table(pool, "checkpoints")
        yield saver


def _options(url: str) -> dict[str, Any]:
    with reading_url("PostgreSQL"):
        options: dict[str, Any] = {"connect_timeout": 10, **conninfo_to_dict(url)}
    return options | {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}


def _pool(url: str, size: int) -> Pool:
    # `check` is what lets it recover after the server restarts.
    check = ConnectionPool.check_connection
    return Pool(
        kwargs=_options(url), min_size=1, max_size=size, timeout=15, check=check, open=False
    )


def _make_vectors_exact_and_of_any_size(pool: Pool) -> None:
    """A column of fixed size would refuse the vectors of another embedder."""
    with pool.connection() as connection:
        fixed = connection.execute(
            "SELECT 1 FROM pg_attribute WHERE attrelid = 'store_vectors'::regclass"
            " AND attname = 'embedding' AND atttypmod <> -1"
        ).fetchone()
        if fixed:
            connection.execute("DROP INDEX IF EXISTS store_vectors_embedding_idx")
            connection.execute("ALTER TABLE store_vectors ALTER COLUMN embedding TYPE vector")


def _require_table(pool: Pool, table: str) -> None:
    with pool.connection() as connection:
        if not _has_table(connection, table):
            raise StorageError(
                "PostgreSQL has none of our tables, and REMEMBRANCER_SETUP is off. "
                "Run `remembrancer setup` once, as a role that may create them."
            )


def _has_table(connection: psycopg.Connection[DictRow], table: str) -> bool:
    return bool(
        connection.execute("SELECT 1 WHERE to_regclass(%s) IS NOT NULL", [table]).fetchone()
    )
