"""Search by meaning for any store that has no vector index.

Each vector travels inside its own record, so it is written and deleted with it. A search reads all
of a user's records and compares exactly, which suits thousands of them, not millions.
"""

import asyncio
import base64
from collections.abc import Iterable
from typing import Any

import numpy as np
from langgraph.store.base import (
    BaseStore,
    IndexConfig,
    Item,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    ensure_embeddings,
)

from memory_tools.store.store import EVERYTHING

_VECTOR = "_vector"


class WithVectors(BaseStore):
    put_drops_vector = True

    def __init__(self, inner: BaseStore, index: IndexConfig) -> None:
        self.inner = inner
        self.index_config = index
        self.embeddings = ensure_embeddings(index["embed"])

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        texts = {n: text for n, op in enumerate(ops) if (text := self._text_to_embed(op))}
        embedded = self.embeddings.embed_documents(list(texts.values())) if texts else []
        vectors = dict(zip(texts, embedded, strict=True))
        results = self.inner.batch([_for_inner(op, vectors.get(n)) for n, op in enumerate(ops)])
        return [self._for_caller(op, result) for op, result in zip(ops, results, strict=True)]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _text_to_embed(self, op: Op) -> str | None:
        if not isinstance(op, PutOp) or op.value is None or op.index is False:
            return None
        fields = op.index or self.index_config.get("fields") or []
        return "\n".join(str(op.value[field]) for field in fields if field in op.value)

    def _for_caller(self, op: Op, result: Any) -> Result:
        if isinstance(op, SearchOp) and op.query:
            return self._ranked(op.query, result)[op.offset : op.offset + op.limit]
        if isinstance(op, SearchOp):
            return [_without_vector(item) for item in result]
        return _without_vector(result) if isinstance(result, Item) else result

    def _ranked(self, query: str, items: list[SearchItem]) -> list[SearchItem]:
        items = [item for item in items if _VECTOR in item.value]
        if not items:
            return []
        packed = (base64.b64decode(item.value[_VECTOR]) for item in items)
        vectors = np.array([np.frombuffer(vector, "<f4") for vector in packed])
        scores = vectors @ _unit(self.embeddings.embed_query(query))
        return [_without_vector(items[n], float(scores[n])) for n in np.argsort(-scores)]


def _for_inner(op: Op, vector: list[float] | None) -> Op:
    if isinstance(op, SearchOp) and op.query:
        return op._replace(query=None, limit=EVERYTHING, offset=0)
    if isinstance(op, PutOp) and op.value is not None:
        packed = {_VECTOR: base64.b64encode(_unit(vector).tobytes()).decode()} if vector else {}
        return op._replace(value={**op.value, **packed}, index=False)
    return op


def _without_vector(item: Item, score: float | None = None) -> SearchItem:
    value = {name: part for name, part in item.value.items() if name != _VECTOR}
    return SearchItem(item.namespace, item.key, value, item.created_at, item.updated_at, score)


def _unit(vector: list[float]) -> Any:
    return (np.array(vector) / (np.linalg.norm(vector) or 1)).astype("<f4")
