"""Saving, changing and recalling one user's memories."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime

from langgraph.store.base import BaseStore

from memory_tools import clock
from memory_tools.errors import NotFoundError
from memory_tools.facts.credentials import refuse_credentials
from memory_tools.facts.memory import Memory, Source, expiry, fingerprint, wordings
from memory_tools.facts.records import MemoryRecords
from memory_tools.identity import Context
from memory_tools.limits import MAX_FACT, MAX_MESSAGE, MAX_NAME, checked
from memory_tools.store import Store, batches

_BY_HAND = Source("user")


class Memories:
    def __init__(self, store: BaseStore, owner: Context) -> None:
        self._records = MemoryRecords(store, owner)
        self.by_keyword_only = not Store.around(store).has_index
        """True if the store has no semantic index, so that `recall` cannot go by meaning."""

    def save(
        self,
        fact: str,
        *,
        at: datetime | None = None,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: date | str | None = None,
        source: Source = _BY_HAND,
    ) -> Memory:
        """Remember a fact. Saving it again returns the same memory.

        `replaces` gives the memory with that id a new wording and keeps the old one as history.
        """
        fact = acceptable(fact)
        at, expires = clock.given_or_now(at), expiry(expires)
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

    def save_many(self, facts: Iterable[str], *, at: datetime | None = None) -> list[Memory]:
        """Like `save` for each fact, but far quicker. Returns the memories that are new."""
        at = clock.given_or_now(at)
        made = [Memory("", acceptable(fact), at, at, _BY_HAND) for fact in facts]
        return [new for batch in batches(made, 256) for new in self._records.add_new(batch)]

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
        return self.save(old.fact, replaces=id, source=old.source, expires=old.expires)

    def get(self, id: str) -> Memory:
        memory = self._records.by_id(checked(id, "memory id", MAX_NAME))
        if memory is None:
            raise NotFoundError(f"There is no memory {id!r}. List the memories to see their ids.")
        return memory

    def get_many(self, ids: Iterable[str]) -> list[Memory]:
        """Those of these memories that still exist, in the same order."""
        return self._records.get_many(ids)

    def find(self, id_or_fact: str) -> Memory | None:
        """The memory with exactly this id or this text. Never one that is merely similar."""
        wanted = checked(id_or_fact, "fact or id", MAX_FACT).strip()
        return self._records.by_id(wanted.strip("[]")) or self._records.by_text(wanted)

    def all(self, *, include_expired: bool = False) -> list[Memory]:
        """Every current memory, newest first."""
        kept = [memory for memory in self._records.all() if include_expired or not memory.expired]
        return sorted(kept, key=lambda memory: memory.updated_at, reverse=True)

    def learned_in(self, thread: str) -> list[Memory]:
        """The memories that came from this chat, in their current wording or an earlier one."""
        every = self.all(include_expired=True)
        return [m for m in every if any(old.source.thread == thread for old in wordings(m))]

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
