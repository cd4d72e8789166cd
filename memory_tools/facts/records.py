"""Memories as the store holds them: a record each, and a fingerprint that leads to it."""

import secrets

from langgraph.store.base import BaseStore

from memory_tools.collection import Collection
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

    def delete(self, memory: Memory) -> None:
        """Remove the record, with its history, its vector and its fingerprints."""
        keys = [fingerprint(wording.fact) for wording in wordings(memory)]
        for pointer in self._store.get_many(self._fingerprints, keys):
            if pointer.value["id"] == memory.id:
                self._store.delete(self._fingerprints, pointer.key)
        self.write({memory.id: None})
