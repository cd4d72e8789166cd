"""A store on Redis's plain commands: one hash for each namespace, and a set that lists them.

LangGraph's `RedisStore` needs modules that a plain server lacks.
"""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from redis import Redis

from memory_tools.backends import lock_folder, reading_url
from memory_tools.base import clock
from memory_tools.context import Namespace
from memory_tools.settings import Settings
from memory_tools.store.store import Store

_NAMESPACES = "remembrancer:namespaces"
_HASH = "remembrancer:store:"
# A script runs as one step, so no put can come between the last delete and the unlisting.
_DELETE = """
redis.call('HDEL', KEYS[1], ARGV[1])
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('ZREM', KEYS[2], ARGV[2]) end
"""


class PlainRedisStore(BaseStore):
    """It does what we ask of a store: no filters, wildcards or expiry."""

    def __init__(self, redis: Any) -> None:
        self._redis = redis

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        match op:
            case GetOp():
                stored = self._redis.hget(_HASH + ".".join(op.namespace), op.key)
                return _item(op.namespace, op.key, stored) if stored else None
            case PutOp():
                self._put(".".join(op.namespace), op.key, op.value)
                return None
            case SearchOp() if not op.filter:
                items = (
                    _item(namespace, key, stored)
                    for namespace in self._under(op.namespace_prefix)
                    for key, stored in self._redis.hgetall(_HASH + ".".join(namespace)).items()
                )
                return list(islice(items, op.offset, op.offset + op.limit))
            case ListNamespacesOp() if all(
                c.match_type == "prefix" for c in op.match_conditions or ()
            ):
                prefix = tuple(op.match_conditions[0].path) if op.match_conditions else ()
                found = sorted({namespace[: op.max_depth] for namespace in self._under(prefix)})
                return found[op.offset : op.offset + op.limit]
        raise NotImplementedError("this store has no filters or suffix matches")

    def _put(self, name: str, key: str, value: Any) -> None:
        if value is None:
            self._redis.eval(_DELETE, 2, _HASH + name, _NAMESPACES, key, name)
            return
        stored = json.dumps({"value": value, "at": clock.now().isoformat()}, ensure_ascii=False)
        self._redis.pipeline().hset(_HASH + name, key, stored).zadd(
            _NAMESPACES, {name: 0}
        ).execute()

    def _under(self, prefix: Namespace) -> list[Namespace]:
        name = ".".join(prefix)
        bounds = (f"[{name}", f"({name}/") if prefix else ("-", "+")  # "/" follows "." in ASCII
        found = (tuple(n.split(".")) for n in self._redis.zrangebylex(_NAMESPACES, *bounds))
        return [namespace for namespace in found if namespace[: len(prefix)] == prefix]


@contextmanager
def store(url: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    with reading_url("Redis"):
        redis = Redis.from_url(url, decode_responses=True, socket_timeout=30)
    with redis:
        redis.ping()
        yield Store(PlainRedisStore(redis), lock_folder(settings))


def _item(namespace: Namespace, key: str, stored: str) -> SearchItem:
    record = json.loads(stored)
    at = datetime.fromisoformat(record["at"])
    return SearchItem(namespace, key, record["value"], at, at)
