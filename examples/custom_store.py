"""Plugs in a store of your own: here, the PyPI package `langgraph-store-postgres`.

uv add langgraph-store-postgres
export MY_DATABASE_URL=postgresql://me:secret@db/remembrancer
REMEMBRANCER_STORE=examples.custom_store:open_store uv run remembrancer
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from langgraph.store.base import BaseStore
from langgraph_store_postgres import PostgresStore
from sqlalchemy import create_engine, make_url


@contextmanager
def open_store() -> Iterator[BaseStore]:
    url = make_url(os.environ["MY_DATABASE_URL"]).set(drivername="postgresql+psycopg2")
    engine = create_engine(url, pool_pre_ping=True)
    try:
        # Given no index, it is wrapped by Remembrancer, which searches each user's vectors exactly.
        yield PostgresStore(engine=engine, table_name="custom_memories")
    finally:
        engine.dispose()
