"""Saving, changing and recalling one user's memories."""

from dataclasses import replace
from datetime import date, datetime

from memory_tools.base import clock
from memory_tools.base.errors import NotFoundError
from memory_tools.base.limits import MAX_FACT, MAX_MESSAGE, MAX_NAME, checked
from memory_tools.memories.credentials import refuse_credentials
from memory_tools.memories.memory import Memory, Source, expiry, fingerprint, wordings
from memory_tools.memories.records import MemoryRecords

_BY_HAND = Source("user")


class Memories:
    def __init__(self, records: MemoryRecords, source: Source = _BY_HAND) -> None:
        """Whatever is saved through this object comes from `source`."""
        self._records = records
        self._source = source
        self.by_keyword_only = records.by_keyword_only
        """True if the store has no semantic index, so that `recall` cannot go by meaning."""

    def save(
        self,
        fact: str,
        *,
        at: datetime | None = None,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: date | str | None = None,
    ) -> Memory:
        """Remember a fact. Saving it again returns the same memory.

        `replaces` gives the memory with that id a new wording and keeps the old one as history.
        """
        fact = acceptable(fact)
        at, expires, source = clock.given_or_now(at), expiry(expires), self._source
        with self._records.lock():
            known = self._records.by_text(fact)
            if replaces is not None:
                memory = _reworded(self.get(replaces), fact, at, source, twin=known)
            else:
                memory = known or Memory(self._records.unused_ids(1)[0], fact, at, at, source)
            if pinned is not None:
                memory = replace(memory, pinned=pinned)
            if expires or memory.expired:
                memory = replace(memory, expires=expires)
            if memory != known:
                self._records.put(memory)
            if known and known.id != memory.id:
                self._records.delete([known])
            return memory

    def pin(self, id: str, pinned: bool = True) -> Memory:
        """A pinned memory is in every prompt."""
        with self._records.lock():
            return self._records.put(replace(self.get(id), pinned=pinned))

    def expire(self, id: str, when: date | str | None) -> Memory:
        """Set the last day on which a memory holds, or None for no end."""
        with self._records.lock():
            return self._records.put(replace(self.get(id), expires=expiry(when)))

    def restore(self, id: str, version: int = -1) -> Memory:
        """Go back to `history[version]`. By default this undoes the last update."""
        history = self.get(id).history
        if not -len(history) <= version < len(history):
            raise NotFoundError(f"Memory {id} has no such earlier wording. Look at its history.")
        old = history[version]
        return Memories(self._records, old.source).save(old.fact, replaces=id, expires=old.expires)

    def get(self, id: str) -> Memory:
        memory = self._records.by_id(checked(id, "memory id", MAX_NAME))
        if memory is None:
            raise NotFoundError(f"There is no memory {id!r}. List the memories to see their ids.")
        return memory

    def all(self, *, include_expired: bool = False) -> list[Memory]:
        """Every current memory, newest first."""
        kept = [memory for memory in self._records.all() if include_expired or not memory.expired]
        return sorted(kept, key=lambda memory: memory.updated_at, reverse=True)

    def recall(self, query: str, limit: int = 5) -> list[Memory]:
        """The current memories that best match `query`, best first."""
        checked(query, "query", MAX_MESSAGE)
        return self._records.ranked(query, limit, keep=lambda memory: not memory.expired)


def acceptable(fact: str) -> str:
    """The fact as it would be stored. Raises InputError if it may not be."""
    refuse_credentials(checked(fact, "fact", MAX_FACT))
    return fact.strip()


def _reworded(old: Memory, fact: str, at: datetime, source: Source, twin: Memory | None) -> Memory:
    """`old` with a new wording. A `twin` that already says the same is folded into it."""
    if fingerprint(fact) == fingerprint(old.fact):
        return replace(old, fact=fact)
    history = wordings(old)
    new = replace(old, fact=fact, updated_at=at, source=source, history=history, expires=None)
    if twin is None:
        return new
    history = tuple(sorted(history + twin.history, key=lambda wording: wording.at))
    return replace(new, history=history, pinned=old.pinned or twin.pinned, expires=twin.expires)
