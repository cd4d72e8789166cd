"""A few connections that threads share, and locks that hold across machines.

A lock is PostgreSQL's advisory lock, which ends with its connection. All that its holder then does
goes down that same connection. So whoever has lost a lock, as in a restart, can change nothing.
"""

import random
import selectors
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import set_json_loads

from memory_tools.backends import reading_url
from memory_tools.base.errors import StorageError

Connection = psycopg.Connection[DictRow]

_LOST = "The connection to PostgreSQL broke, so this was stopped. Check the server, and try again."
_POOLED = (
    "PostgreSQL is behind a pooler in transaction mode, such as PgBouncer, where our locks would "
    "not hold. Use the database's direct address, or a pool in session mode."
)


class _Cursor(psycopg.Cursor[Any]):
    """Sends a vector as text. As a list, the driver would convert it one number at a time."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        if isinstance(params, list | tuple):
            params = [orjson.dumps(p, float).decode() if _is_a_vector(p) else p for p in params]
        return super().execute(query, params, **options)


@dataclass
class _Slot:
    in_use: threading.Lock = field(default_factory=threading.Lock)
    connection: Connection | None = None


@dataclass
class _Lease:
    """A lock, and where it is held."""

    owner: "Connections"
    slot: _Slot
    connection: Connection
    released: bool = False


_leases: ContextVar[tuple[_Lease, ...]] = ContextVar("leases", default=())


class Connections:
    """No thread keeps one between statements, so any number of turns can hold locks at once."""

    def __init__(self, url: str, size: int) -> None:
        with reading_url("PostgreSQL"):
            self.options: dict[str, Any] = {"connect_timeout": 10, **conninfo_to_dict(url)}
        self._slots = [_Slot() for _ in range(size)]
        self._schemas: list[str] = []
        self._closed = False

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self._borrowed(self._lease()) as (_, connection):
            yield connection

    def refuse_shared_sessions(self) -> None:
        """Such a pooler gives two clients that ask in turn the same session."""
        with self._connect() as one, self._connect() as other:
            asked = (
                it.execute("SELECT pg_backend_pid()", prepare=False) for it in (one, other) * 3
            )
            sessions = [str(answer.fetchone()) for answer in asked]
        if len(set(sessions)) != 2 or sessions != sessions[:2] * 3:
            raise StorageError(_POOLED)

    def search_first(self, schemas: list[str]) -> None:
        """From now on, look for tables in these schemas before the usual ones."""
        self._schemas = schemas
        self._disconnect()

    def lock(self, name: str, deadline: float, held: ExitStack) -> bool:
        """Take it, until `held` ends. Our own threads must be kept apart by other means."""
        while True:  # a query that waited would keep the connection from everyone else
            with self._borrowed(self._lease()) as (slot, connection):
                if _call(connection, "pg_try_advisory_lock", name):
                    lease = _Lease(self, slot, connection)
                    break
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        _leases.set((*(other for other in _leases.get() if not other.released), lease))
        held.callback(self._unlock, name, lease)
        return True

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    def _unlock(self, name: str, lease: _Lease) -> None:
        lease.released = True
        with suppress(StorageError), self._borrowed(lease) as (_, connection):  # or it is gone
            _call(connection, "pg_advisory_unlock", name)

    def _lease(self) -> _Lease | None:
        return next((it for it in _leases.get() if it.owner is self and not it.released), None)

    @contextmanager
    def _borrowed(self, lease: _Lease | None) -> Iterator[tuple[_Slot, Connection]]:
        free = (slot for slot in self._slots if not slot.in_use.locked())
        slot = lease.slot if lease else next(free, None) or random.choice(self._slots)
        with slot.in_use:
            if not (lease or (slot.connection and _is_alive(slot.connection))):
                slot.connection = self._connect()
            connection = lease.connection if lease else slot.connection
            assert connection
            try:
                yield slot, connection
            except psycopg.Error as error:
                if connection.closed:
                    raise StorageError(_LOST) from error
                raise

    def _connect(self) -> Connection:
        if self._closed:
            raise StorageError("This assistant has been closed. Open a new one.")
        connection = psycopg.connect(
            **self.options,
            autocommit=True,
            prepare_threshold=0,
            row_factory=dict_row,
            cursor_factory=_Cursor,
        )
        set_json_loads(orjson.loads, connection)
        for schema in reversed(self._schemas):
            connection.execute(
                "SELECT set_config('search_path',"
                " quote_ident(%s) || ',' || current_setting('search_path'), false)",
                [schema],
            )
        return connection

    def _disconnect(self) -> None:
        for slot in self._slots:
            with slot.in_use:
                if slot.connection:
                    slot.connection.close()


def _is_a_vector(value: object) -> bool:
    return isinstance(value, list) and bool(value) and type(value[0]) is float


def _call(connection: Connection, function: str, name: str) -> bool:
    query = f"SELECT 1 WHERE {function}(hashtextextended(%s, 0))"
    return bool(connection.execute(query, [name]).fetchone())


def _is_alive(connection: Connection) -> bool:
    """An idle connection has nothing to read, unless the server has hung up. Only then we ask."""
    with suppress(psycopg.OperationalError), selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        if selector.select(timeout=0):
            connection.execute("SELECT 1")
        return True
    connection.close()
    return False
