"""PostgreSQL with pgvector: LangGraph's own store and checkpointer, and locks across machines."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import IndexConfig, Op, PutOp, Result
from langgraph.store.postgres import PostgresStore
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool

from memory_tools.base.errors import BusyError, StorageError
from memory_tools.settings import Settings
from memory_tools.storage.locks import Locks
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


@contextmanager
def store(url: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    # The default, HNSW, searches everyone's vectors and only then filters by user, so it misses
    # most of a user's best matches. "flat" is exact. Set-up frees the column of its `dims`.
    config = index and {**index, "dims": 1, "ann_index_config": {"kind": "flat"}}
    # A lock keeps its connection for a whole turn, so locks have a pool of their own.
    with _pool(url, size=8) as pool, _pool(url, size=32) as lock_pool:
        inner, locks = _OneVectorStore(pool, index=cast(Any, config)), _advisory_locks(lock_pool)
        if settings.setup:
            with _first_start(locks):
                inner.setup()
                if index:
                    _make_vectors_exact_and_of_any_size(pool)
        _require_table(pool, "store_vectors" if index else "store")
        yield Store(inner, locks=locks)


@contextmanager
def checkpointer(url: str, settings: Settings) -> Iterator[PostgresSaver]:
    with _pool(url, size=4) as pool:
        saver = PostgresSaver(pool, serde=strict_serializer())
        if settings.setup:
            with _first_start(_advisory_locks(pool)):
                saver.setup()
        _require_table(pool, "checkpoints")
        yield saver


@contextmanager
def _pool(url: str, size: int) -> Iterator[Pool]:
    with reading_url("PostgreSQL"):
        options: dict[str, Any] = {"connect_timeout": 10, **conninfo_to_dict(url)}
    psycopg.connect(**options).close()  # a pool would hide the reason and keep trying
    options |= {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    # `check` is what lets it recover after the server restarts.
    check = ConnectionPool.check_connection
    with ConnectionPool(kwargs=options, min_size=1, max_size=size, timeout=15, check=check) as pool:
        yield cast(Pool, pool)


def _advisory_locks(pool: Pool) -> Locks:
    @contextmanager
    def hold(name: str, wait: float) -> Iterator[bool]:
        deadline = time.monotonic() + wait
        with pool.connection() as connection:

            def call(function: str) -> bool:
                query = f"SELECT {function}(hashtextextended(%s, 0)) AS done"
                return any(row["done"] for row in connection.execute(query, [name]))

            # We poll. A query that waited would block the CREATE INDEX CONCURRENTLY of set-up.
            while not (held := call("pg_try_advisory_lock")) and time.monotonic() < deadline:
                time.sleep(0.02)
            try:
                yield held
            finally:
                if held:
                    with suppress(psycopg.OperationalError):  # a lost connection has released it
                        call("pg_advisory_unlock")

    return hold


@contextmanager
def _first_start(locks: Locks) -> Iterator[None]:
    with locks("remembrancer setup", 120) as held:
        if not held:
            raise BusyError("Another process is setting up PostgreSQL. Try again in a minute.")
        yield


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
        if not connection.execute("SELECT 1 WHERE to_regclass(%s) IS NOT NULL", [table]).fetchone():
            raise StorageError(
                "PostgreSQL has none of our tables, and REMEMBRANCER_SETUP is off. "
                "Run `remembrancer setup` once, as a role that may create them."
            )
