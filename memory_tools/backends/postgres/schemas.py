"""Where our tables are. They have LangGraph's names, and so may those of another application.

A new install gets a schema of its own. It uses the connection's schema only if that was chosen on
purpose or already has data of ours, and there it alters no table that it did not make.
"""

from dataclasses import dataclass
from typing import Any

from psycopg import sql

from memory_tools.backends.postgres.connections import Connection
from memory_tools.base.errors import StorageError

_OWN = "remembrancer"

_OUR_ROWS = {
    "store": "value ? 'v' AND (value ?& '{fact,source,history}' OR value ?& '{title,updated_at}')",
    "checkpoints": "metadata ? 'public_thread_id' OR thread_id ~ '^[0-9a-f-]{36}-[ab]$'",
}
# LangGraph's table, less two things. Its vectors of a fixed size would refuse another embedder. Its
# HNSW index searches everyone's before it filters by user, and so misses most of a user's best.
_VECTORS = """
CREATE TABLE IF NOT EXISTS {vectors}.store_vectors (
    prefix text NOT NULL,
    key text NOT NULL,
    field_name text NOT NULL,
    embedding vector,
    created_at timestamptz DEFAULT CURRENT_TIMESTAMP,
    updated_at timestamptz DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (prefix, key, field_name),
    FOREIGN KEY (prefix, key) REFERENCES {tables}.store (prefix, key) ON DELETE CASCADE
)
"""


@dataclass(frozen=True)
class Schemas:
    usual: str
    """The connection's."""
    tables: str
    borrowed: bool = False
    """True if another application may have made the tables."""

    @property
    def vectors(self) -> str:
        return f"{_OWN}_{self.tables}" if self.borrowed else self.tables

    @property
    def is_own(self) -> bool:
        return self.tables == _OWN


def find_schemas(connection: Connection, options: dict[str, Any], table: str) -> Schemas:
    """For the store or the checkpointer, given the name of its main table."""
    usual = _usual_schema(connection)
    on_purpose = usual != "public" or "search_path" in options.get("options", "")
    if not on_purpose and has_table(connection, _OWN, table):
        return Schemas(usual, _OWN)
    # Nobody else leaves the size of a vector open.
    made_by_us = _any(
        connection,
        "pg_attribute WHERE attrelid = to_regclass(quote_ident(%s) || '.store_vectors')"
        " AND attname = 'embedding' AND atttypmod = -1",
        usual,
    )
    there = has_table(connection, usual, table)
    if on_purpose or (there and (made_by_us or _has_our_rows(connection, usual))):
        return Schemas(usual, usual, borrowed=there and not made_by_us)
    return Schemas(usual, _OWN)


def _usual_schema(connection: Connection) -> str:
    """PostgreSQL passes over a schema that is missing, and our tables would land in the next."""
    query = "SELECT current_schema() AS name, current_setting('search_path') AS path"
    row = connection.execute(query).fetchone()
    assert row
    first = row["path"].partition(",")[0].strip()
    if first.strip('"') not in ("$user", "", "public") and not _any(
        connection, "to_regnamespace(%s) found WHERE found = current_schema()::regnamespace", first
    ):
        raise StorageError(
            f"PostgreSQL has no schema {first} that this role may use, though search_path names "
            f"it. Run `CREATE SCHEMA {first}`, or correct search_path."
        )
    return str(row["name"] or "public")


def of_pgvector(connection: Connection) -> list[str]:
    """A database has it in one schema, which a chosen search_path may leave out."""
    query = "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace"
    return [row["nspname"] for row in connection.execute(f"{query} WHERE extname = 'vector'")]


def create_schema(connection: Connection, name: str) -> None:
    if not _any(connection, "pg_namespace WHERE nspname = %s", name):  # asking needs no right
        connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(name)))


def create_vectors(connection: Connection, schemas: Schemas) -> None:
    if has_table(connection, schemas.vectors, "store_vectors"):
        return
    create_schema(connection, schemas.vectors)
    names = {
        name: sql.Identifier(getattr(schemas, name)) for name in ("usual", "tables", "vectors")
    }
    # In the usual schema, since a database has only one, and others will look for it there.
    extension = "CREATE EXTENSION IF NOT EXISTS vector SCHEMA {usual}"
    for statement in (extension, _VECTORS):
        connection.execute(sql.SQL(statement).format(**names))


def require_table(connection: Connection, schema: str, table: str) -> None:
    if not has_table(connection, schema, table):
        raise StorageError(
            "PostgreSQL has none of our tables, and REMEMBRANCER_SETUP is off. "
            "Run `remembrancer setup` once, as a role that may create them."
        )


def has_table(connection: Connection, schema: str, table: str) -> bool:
    name = "quote_ident(%s) || '.' || quote_ident(%s)"
    return _any(connection, f"to_regclass({name}) found WHERE found IS NOT NULL", schema, table)


def _has_our_rows(connection: Connection, schema: str) -> bool:
    return any(
        _any(connection, f"{sql.Identifier(schema, table).as_string()} WHERE {ours}")
        for table, ours in _OUR_ROWS.items()
        if has_table(connection, schema, table)
        and _any(connection, "has_table_privilege(%s, 'SELECT') may WHERE may", table)
    )


def _any(connection: Connection, rows: str, *values: str) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM {rows} LIMIT 1", values or None).fetchone())
