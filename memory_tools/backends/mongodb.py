"""MongoDB, with its makers' store and checkpointer. Vector search there needs Atlas, so we rank."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.mongodb import MongoDBSaver
from langgraph.store.base import IndexConfig, SearchItem
from langgraph.store.mongodb import MongoDBStore
from pymongo import MongoClient
from pymongo.database import Database

from memory_tools.backends import lock_folder, reading_url, strict_serializer
from memory_tools.settings import Settings
from memory_tools.store.store import Store


class _IndexedStore(MongoDBStore):
    """The stock search reads every user's documents. A prefix of this field can use its index."""

    def search(self, namespace_prefix: tuple[str, ...], /, **options: Any) -> list[SearchItem]:
        if options.get("filter") or options.get("offset") or not namespace_prefix:
            return super().search(namespace_prefix, **options)
        prefix = self.sep.join(namespace_prefix)
        below = {"$regex": f"^{re.escape(prefix + self.sep)}"}
        query = {"$or": [{"namespace_str": prefix}, {"namespace_str": below}]}
        return [
            SearchItem(
                tuple(d["namespace"]), d["key"], d["value"], d["created_at"], d["updated_at"]
            )
            for d in self.collection.find(query, limit=options.get("limit", 10))
        ]


@contextmanager
def store(url: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    with _database(url) as database:
        # Unless told otherwise, this store turns every read into a write.
        inner = _IndexedStore(database["store"], {"refresh_on_read": False, "default_ttl": None})
        yield Store(inner, lock_folder(settings))


@contextmanager
def checkpointer(url: str, settings: Settings) -> Iterator[MongoDBSaver]:
    with _database(url) as database:
        yield MongoDBSaver(database.client, database.name, serde=strict_serializer())


@contextmanager
def _database(url: str) -> Iterator[Database[Any]]:
    with reading_url("MongoDB"):
        client: MongoClient[Any] = MongoClient(url, serverSelectionTimeoutMS=5_000)
    with client:
        yield client.get_default_database("remembrancer")
