"""PostgreSQL with pgvector: LangGraph's own store and checkpointer, on our connections."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from typing import Any, cast

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import GetOp, IndexConfig, Item, Op, PutOp, Result
from langgraph.store.postgres import PostgresStore

from memory_tools.backends import strict_serializer
from memory_tools.backends.postgres import schemas
from memory_tools.backends.postgres.connections import Connections
from memory_tools.base.errors import BusyError
from memory_tools.context import Namespace
from memory_tools.settings import Settings
from memory_tools.store.store import Store, storage_errors


class _OnOurConnections:
    """The stock classes take a pool, and then let one thread at a time use it."""

    conn: Any

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        with (
            self.conn.connection() as connection,
            connection.pipeline() if pipeline else nullcontext(),
            connection.cursor(binary=True) as cursor,
        ):
            yield cursor


class _Store(_OnOurConnections, PostgresStore):
    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Most batches only get from one namespace, which a far simpler query can do."""
        ops = list(ops)
        gets = [op for op in ops if isinstance(op, GetOp) and op.namespace == ops[0][0]]
        if not gets or len(gets) < len(ops):
            return super().batch(ops)
        with self._cursor() as cursor:
            rows = cursor.execute(
                "SELECT key, value, created_at, updated_at FROM store"
                " WHERE prefix = %s AND key = ANY(%s)",
                [".".join(gets[0].namespace), [op.key for op in gets]],
            ).fetchall()
        found = {row["key"]: Item(namespace=gets[0].namespace, **row) for row in rows}
        return [found.get(op.key) for op in gets]


class _Saver(_OnOurConnections, PostgresSaver):
    def delete_thread(self, thread_id: str) -> None:
        """In one statement, since every turn does it."""
        with self._cursor() as cursor:
            cursor.execute(
                "WITH blobs AS (DELETE FROM checkpoint_blobs WHERE thread_id = %(id)s),"
                " writes AS (DELETE FROM checkpoint_writes WHERE thread_id = %(id)s)"
                " DELETE FROM checkpoints WHERE thread_id = %(id)s",
                {"id": thread_id},
            )


class SharedStore(Store):
    """Its locks hold across machines."""

    def __init__(self, inner: _Store, where: schemas.Schemas) -> None:
        super().__init__(inner)
        self._connections: Connections = inner.conn
        self._where = where

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        # The stock put keeps a vector that other code made from other fields, with another model.
        for op in ops if self.has_index and not self._where.is_own else ():
            if isinstance(op, PutOp) and op.value and op.index:
                self._delete_vectors(op.namespace, [op.key], but=op.index)
        return super().batch(ops)

    def acquire(self, name: str, wait: float, held: ExitStack) -> bool:
        # Our threads share connections, to which PostgreSQL would give a lock twice.
        deadline = time.monotonic() + wait
        return super().acquire(name, wait, held) and self._connections.lock(name, deadline, held)

    def drop_vectors(self, namespace: Namespace, keys: Sequence[str]) -> bool:
        with storage_errors(self.label), self._connections.connection() as connection:
            there = schemas.has_table(connection, self._where.vectors, "store_vectors")
        if there:  # even with no embedder now, there may have been one
            self._delete_vectors(namespace, keys, but=[])
        return True

    def _delete_vectors(self, namespace: Namespace, keys: Sequence[str], but: list[str]) -> None:
        with storage_errors(self.label), self._connections.connection() as connection:
            connection.execute(
                "DELETE FROM store_vectors WHERE prefix = %s AND key = ANY(%s)"
                " AND field_name <> ALL(%s)",
                [".".join(namespace), list(keys), but],
            )


@contextmanager
def store(url: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    def set_up(where: schemas.Schemas) -> None:
        if not where.borrowed:
            _Store(cast(Any, connections)).setup()
        if index:
            with connections.connection() as connection:
                schemas.create_vectors(connection, where)

    with closing(Connections(url, size=8)) as connections:
        where = _settled(connections, "store", set_up if settings.setup else None)
        if index:
            with connections.connection() as connection:
                schemas.require_table(connection, where.vectors, "store_vectors")
        inner = _Store(cast(Any, connections), index=cast(Any, index and {**index, "dims": 1}))
        yield SharedStore(inner, where)


@contextmanager
def checkpointer(url: str, settings: Settings) -> Iterator[PostgresSaver]:
    def set_up(where: schemas.Schemas) -> None:
        if not where.borrowed:
            saver.setup()

    with closing(Connections(url, size=4)) as connections:
        saver = _Saver(cast(Any, connections), serde=strict_serializer())
        _settled(connections, "checkpoints", set_up if settings.setup else None)
        yield saver


def _settled(
    connections: Connections, table: str, set_up: Callable[[schemas.Schemas], None] | None
) -> schemas.Schemas:
    """Point the connections at our tables, and make those that are missing."""
    connections.refuse_shared_sessions()
    with connections.connection() as connection:
        where = schemas.find_schemas(connection, connections.options, table)
        path = [where.vectors, where.tables, *schemas.of_pgvector(connection)]
    connections.search_first(list(dict.fromkeys(path)))
    with ExitStack() as held:
        if set_up:
            if not connections.lock("remembrancer setup", time.monotonic() + 120, held):
                raise BusyError("Another process is setting up PostgreSQL. Try again in a minute.")
            with connections.connection() as connection:
                schemas.create_schema(connection, where.tables)
            set_up(where)
        with connections.connection() as connection:
            schemas.require_table(connection, where.tables, table)
    return where
