"""Memories as the store holds them: a record each, and a fingerprint that leads to it."""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from langgraph.store.base import BaseStore, Item, PutOp

from memory_tools.base import clock
from memory_tools.base.limits import MAX_FACT, checked
from memory_tools.context import Context, namespace
from memory_tools.memories.memory import Memory, fingerprint, from_item, to_record, wordings
from memory_tools.search.fusion import FACTS, Place
from memory_tools.search.index import Collection
from memory_tools.storage.store import FORMAT

_UNMARKED_LOOKED_AT = 100


class MemoryRecords(Collection[Memory]):
    """Whoever calls `put` or `delete` holds `lock()`."""

    _kind, _field, _weights = "memories", "fact", FACTS

    def __init__(self, store: BaseStore, owner: Context) -> None:
        super().__init__(store, owner)
        self._fingerprints = namespace(owner, "fingerprints")

    def import_lock(self, wait: float, busy: str) -> AbstractContextManager[None]:
        """Held for the whole of an import, which would write back what is forgotten meanwhile."""
        return self._store.lock((*self._namespace, "import"), wait=wait, busy=busy)

    def by_id(self, id: str) -> Memory | None:
        return next(iter(self.get_many([id])), None)

    def by_text(self, fact: str) -> Memory | None:
        return self.by_fingerprints([fingerprint(fact)]).get(fingerprint(fact))

    def find(self, id_or_fact: str) -> Memory | None:
        """The memory with exactly this id or this text. Never one that is merely similar."""
        wanted = checked(id_or_fact, "fact or id", MAX_FACT).strip()
        return self.by_id(wanted.strip("[]")) or self.by_text(wanted)

    def learned_in(self, thread: str) -> list[Memory]:
        """The memories that came from this chat, in their current wording or an earlier one."""
        return [m for m in self.all() if any(old.source.thread == thread for old in wordings(m))]

    def by_fingerprints(self, wanted: Sequence[str]) -> dict[str, Memory]:
        """The memories that say exactly these things, found without reading all the others."""
        pointers = self._store.get_many(self._fingerprints, wanted)
        candidates = self.get_many(pointer.value["id"] for pointer in pointers)
        if len(pointers) < len(wanted):  # what other code wrote has no fingerprint: look at a few
            unmarked = self._own(self._store.items(self._namespace, _UNMARKED_LOOKED_AT))
            candidates += [from_item(item) for item in unmarked]
        found = {fingerprint(memory.fact): memory for memory in candidates}
        return {key: found[key] for key in wanted if key in found}

    def unused_ids(self, count: int) -> list[str]:
        """Random, since a text changes while its id stays, and short, for models to copy."""
        while True:
            ids = list({secrets.token_hex(4) for _ in range(count)})
            if len(ids) == count and not self._store.get_many(self._namespace, ids):
                return ids

    def add_new(self, memories: Sequence[Memory]) -> list[Memory]:
        """Store those whose text is not known, and return them. This takes the lock itself.

        A memory keeps the id that it comes with, if it has one and that is free.
        """
        wanted = {fingerprint(memory.fact): memory for memory in memories}
        with self._store.embed_ahead([memory.fact for memory in wanted.values()]), self.lock():
            known = self.by_fingerprints(list(wanted))
            unknown = [memory for key, memory in wanted.items() if key not in known]
            ids = [memory.id for memory in unknown if memory.id]
            taken = {"", *(item.key for item in self._store.get_many(self._namespace, ids))}
            new = []
            for memory, spare in zip(unknown, self.unused_ids(len(unknown)), strict=True):
                new.append(replace(memory, id=spare) if memory.id in taken else memory)
                taken.add(memory.id)
            self.put_many(new)
        return new

    def put(self, memory: Memory) -> Memory:
        self.put_many([memory])
        return memory

    def put_many(self, memories: Sequence[Memory]) -> None:
        # The pointers go first: one that leads nowhere is harmless, a missing one is a repeat.
        self._store.put_many(
            PutOp(self._fingerprints, fingerprint(m.fact), {"v": FORMAT, "id": m.id}, index=False)
            for m in memories
        )
        self.write({memory.id: to_record(memory) for memory in memories})

    def delete(self, memories: Sequence[Memory]) -> None:
        """Remove these records, with their history, vectors and fingerprints."""
        ids = {memory.id for memory in memories}
        keys = [fingerprint(wording.fact) for memory in memories for wording in wordings(memory)]
        pointers = self._store.get_many(self._fingerprints, keys)
        self._drop_pointers(pointer for pointer in pointers if pointer.value["id"] in ids)
        self.write(dict.fromkeys(ids))

    def _parse(self, item: Item) -> Memory:
        return from_item(item)

    def _place(self, key: str, entry: Memory) -> Place:
        day = clock.local_day(entry.updated_at)
        return Place(day, group=str(day))

    def _value_to_keep(self, item: Item) -> dict[str, Any]:
        # A bare record has only the store's date, which a put would reset.
        return item.value | to_record(from_item(item))

    def _clear(self) -> None:
        self._drop_pointers(self._store.items(self._fingerprints))
        super()._clear()

    def _drop_pointers(self, pointers: Iterable[Item]) -> None:
        self._store.put_many(PutOp(self._fingerprints, pointer.key, None) for pointer in pointers)
