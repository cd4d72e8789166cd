"""Memories as the store holds them: a record each, and a fingerprint that leads to it."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from langgraph.store.base import BaseStore, Item, PutOp

from memory_tools.collection.collection import Collection
from memory_tools.facts.memory import Memory, fingerprint, from_item, to_record, wordings
from memory_tools.identity import Context, namespace
from memory_tools.store import FORMAT, Store

_UNMARKED_LOOKED_AT = 100


class MemoryRecords(Collection[Memory]):
    """Whoever calls `put` or `delete` holds `lock()`."""

    def __init__(self, store: BaseStore, owner: Context) -> None:
        super().__init__(Store.around(store), owner, "memories", "fact", from_item)
        self._fingerprints = namespace(owner, "fingerprints")

    def by_id(self, id: str) -> Memory | None:
        return next(iter(self.get_many([id])), None)

    def by_text(self, fact: str) -> Memory | None:
        """The memory that says exactly this, found without reading all the others."""
        wanted = fingerprint(fact)
        pointer = self._store.get(self._fingerprints, wanted)
        # What other code wrote has no fingerprint, so failing that we look at a few records.
        candidates = (
            self.get_many([pointer.value["id"]]) if pointer else self.sample(_UNMARKED_LOOKED_AT)
        )
        return next((m for m in candidates if fingerprint(m.fact) == wanted), None)

    def unused_id(self) -> str:
        """Random, since the text changes while the id stays, and short, for models to copy."""
        while self._store.get(self._namespace, id := secrets.token_hex(4)):
            pass
        return id

    def put(self, memory: Memory) -> Memory:
        # The pointer goes first: one that leads nowhere is harmless, a missing one is a repeat.
        pointer = {"v": FORMAT, "id": memory.id}
        self._store.put(self._fingerprints, fingerprint(memory.fact), pointer, index=False)
        self.write({memory.id: to_record(memory)})
        return memory

    def delete(self, memories: Sequence[Memory]) -> None:
        """Remove these records, with their history, vectors and fingerprints."""
        ids = {memory.id for memory in memories}
        keys = [fingerprint(wording.fact) for memory in memories for wording in wordings(memory)]
        pointers = self._store.get_many(self._fingerprints, keys)
        self._drop_pointers(pointer for pointer in pointers if pointer.value["id"] in ids)
        self.write(dict.fromkeys(ids))

    def _value_to_keep(self, item: Item) -> dict[str, Any]:
        # A bare record has only the store's date, which a put would reset.
        return item.value | to_record(from_item(item))

    def _clear(self) -> None:
        self._drop_pointers(self._store.items(self._fingerprints))
        super()._clear()

    def _drop_pointers(self, pointers: Iterable[Item]) -> None:
        self._store.put_many(PutOp(self._fingerprints, pointer.key, None) for pointer in pointers)
