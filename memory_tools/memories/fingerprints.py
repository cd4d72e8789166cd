"""Finds a memory by its exact text without reading the others: its hash leads to its id."""

from collections.abc import Sequence

from langgraph.store.base import PutOp

from memory_tools.context import Context
from memory_tools.memories.memory import Memory, fingerprint, from_item, wordings
from memory_tools.store.store import FORMAT, Store

_UNMARKED_LOOKED_AT = 100


class Fingerprints:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store = store
        self._memories = store.namespace(owner, "memories")
        self._namespace = store.namespace(owner, "fingerprints")

    def find(self, *facts: str) -> dict[str, Memory]:
        """For each of these facts that is known, the memory that says exactly that."""
        wanted = {fact: fingerprint(fact) for fact in facts}
        pointers = self._store.get_many(self._namespace, wanted.values())
        items = self._store.get_many(self._memories, (pointer.value["id"] for pointer in pointers))
        if len(pointers) < len(wanted):  # what other code wrote has no fingerprint: look at a few
            items += self._store.items(self._memories, _UNMARKED_LOOKED_AT)
        found = {fingerprint(str(i.value["fact"])): i for i in items if "fact" in i.value}
        memories = {fact: from_item(found[key]) for fact, key in wanted.items() if key in found}
        return {fact: memory for fact, memory in memories.items() if memory}

    def pointers(self, *memories: Memory) -> list[PutOp]:
        """Write them first: one that leads nowhere is harmless, and a missing one a repeat."""
        return [
            PutOp(self._namespace, fingerprint(m.fact), {"v": FORMAT, "id": m.id}, index=False)
            for m in memories
        ]

    def remove(self, memories: Sequence[Memory]) -> None:
        ids = {memory.id for memory in memories}
        keys = [fingerprint(wording.fact) for memory in memories for wording in wordings(memory)]
        pointers = self._store.get_many(self._namespace, keys)
        self._delete([pointer.key for pointer in pointers if pointer.value["id"] in ids])

    def clear(self) -> None:
        self._delete([pointer.key for pointer in self._store.items(self._namespace)])

    def _delete(self, keys: Sequence[str]) -> None:
        self._store.put_many(PutOp(self._namespace, key, None) for key in keys)
