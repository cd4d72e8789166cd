"""Finds a memory by its exact text without reading the others: its hash leads to its id."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from langgraph.store.base import PutOp

from memory_tools.context import Context, Namespace
from memory_tools.memories.memory import Memory, fingerprint, wordings
from memory_tools.memories.record import from_item
from memory_tools.store.store import FORMAT, Store

_UNMARKED_LOOKED_AT = 100


@dataclass(frozen=True)
class Fingerprints:
    store: Store
    owner: Context

    def find(self, *facts: str) -> dict[str, Memory]:
        """For each of these facts that is known, the memory that says exactly that."""
        wanted = {fact: fingerprint(fact) for fact in facts}
        memories = self.store.namespace(self.owner, "memories")
        pointers = self.store.get_many(self._namespace, wanted.values())
        items = self.store.get_many(memories, (pointer.value["id"] for pointer in pointers))
        if len(pointers) < len(wanted):  # what other code wrote has no fingerprint: look at a few
            items += self.store.items(memories, _UNMARKED_LOOKED_AT)
        by_key = {fingerprint(str(i.value["fact"])): i for i in items if "fact" in i.value}
        found = {fact: from_item(by_key[key]) for fact, key in wanted.items() if key in by_key}
        return {fact: memory for fact, memory in found.items() if memory}

    def pointer(self, memory: Memory) -> PutOp:
        """Write it first: one that leads nowhere is harmless, and a missing one a repeat."""
        value = {"v": FORMAT, "id": memory.id}
        return PutOp(self._namespace, fingerprint(memory.fact), value, index=False)

    def remove(self, memories: Sequence[Memory], but: str = "") -> None:
        """Those of all their wordings, `but` for one."""
        ids = {memory.id for memory in memories}
        keys = {fingerprint(wording.fact) for memory in memories for wording in wordings(memory)}
        pointers = self.store.get_many(self._namespace, keys - {fingerprint(but)})
        self._delete(pointer.key for pointer in pointers if pointer.value["id"] in ids)

    def keep_only(self, memories: Iterable[Memory]) -> None:
        """A crash can leave the hash of a text that no memory has, and a hash can be guessed."""
        keys = {fingerprint(memory.fact) for memory in memories}
        self._delete(p.key for p in self.store.items(self._namespace) if p.key not in keys)

    @property
    def _namespace(self) -> Namespace:
        return self.store.namespace(self.owner, "fingerprints")

    def _delete(self, keys: Iterable[str]) -> None:
        self.store.put_many(PutOp(self._namespace, key, None) for key in keys)
