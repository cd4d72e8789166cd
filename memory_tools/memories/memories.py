"""Reading path 4 of 4. One user's memories in the store. Nothing else writes a memory.

A memory is the record `{"fact": text, ...}` in the namespace `(tenant, user, "memories")`. The
store embeds each `fact`, and so can search by meaning. We read a record as a frozen `Memory`: its
`id`, `fact`, `source` (where it was said), `history` (earlier wordings), `pinned` and `expires`.

Beside the store, `index` has the user's lock, a cache of long lists and the ranking; and
`_fingerprints` finds a memory by its exact text.
"""

import secrets
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from memory_tools.base import clock
from memory_tools.base.errors import NotFoundError
from memory_tools.base.limits import MAX_FACT, MAX_MESSAGE, MAX_NAME, checked
from memory_tools.context import Context, Group
from memory_tools.memories.fingerprints import Fingerprints
from memory_tools.memories.memory import BY_HAND, Memory, Source, acceptable, expiry, id_of_copy
from memory_tools.memories.metadata import Metadata, checked_metadata, has_all
from memory_tools.memories.preferences import Preferences
from memory_tools.memories.record import MEMORIES, filing_in, from_item, placed, to_value
from memory_tools.memories.revisions import (
    merged,
    repeated_by,
    restated,
    with_wording,
)
from memory_tools.search.cache import Snapshot
from memory_tools.search.index import NEAREST, QUERY_CHARACTERS, Index
from memory_tools.store.store import Store


class Change(NamedTuple):
    memory: Memory
    before: Memory | None
    """None if it is new."""


class Memories:
    def __init__(self, store: Store, owner: Context) -> None:
        self.index = Index(store, owner, MEMORIES)
        self.preferences = Preferences(store, owner)
        self.by_keyword_only = not store.has_index
        """True if the store has no embedder, so that `recall` cannot go by meaning."""
        self._store, self._owner = store, owner
        self._namespace = store.namespace(owner, "memories")
        self._fingerprints = Fingerprints(store, owner)

    # Saving

    def save(
        self,
        fact: str,
        *,
        at: datetime | None = None,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: date | str | None = None,
        source: Source = BY_HAND,
        allow_secret: bool = False,
        metadata: Metadata | None = None,
    ) -> Memory:
        """Remember a fact by hand, even while the model may not. Twice is the same as once."""
        fact = acceptable(fact, allow_secret)
        metadata = None if metadata is None else checked_metadata(metadata)
        return self.upsert(fact, source, replaces, pinned, expiry(expires), at, metadata).memory

    def upsert(
        self,
        fact: str,
        source: Source,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: date | None = None,
        at: datetime | None = None,
        metadata: Metadata | None = None,
    ) -> Change:
        """Add a fact, or make it the new wording of the memory whose id is `replaces`."""
        at = clock.given_or_now(at)
        with self.index.lock():
            twin = self._fingerprints.find(fact).get(fact)  # a memory that says this already
            twin = None if twin and twin.shared_by else twin  # its sharer may take that back
            before = twin if replaces is None else self.get(replaces)
            if before is None:  # new
                memory = Memory(self.unused_ids(1)[0], fact, at, at, source)
            elif before.ended and twin and twin.id == before.id:  # it holds again
                memory = restated(before, at, source, expires)
            elif replaces is None:  # said again
                memory = repeated_by(before, source)
            else:  # changed: the wording that it had goes into its history
                memory = with_wording(before, fact, at, source)
            if twin and twin.id != memory.id:  # two memories now say the same
                memory = replace(merged(memory, twin), expires=twin.expires)
            if pinned is not None:
                memory = replace(memory, pinned=pinned)
            if metadata is not None:
                memory = replace(memory, metadata=metadata)
            if expires or memory.expired:  # to say it again is to say that it still holds
                memory = replace(memory, expires=expires)
            return Change(self._put(memory, before, absorbs=twin), before)

    def embedded_once(self, fact: str) -> AbstractContextManager[None]:
        """A block in which saving this fact and searching for it share one vector."""
        return self._store.embedding_ahead([fact])

    def end(self, id: str, *, source: Source = BY_HAND) -> Memory:
        """It is no longer true. It leaves the prompt and stays as past, and no chat is touched."""
        with self.index.lock():
            before, now = self.get(id), clock.now()
            if before.expired:
                return self._put(repeated_by(before, source), before)
            return self._put(restated(before, now, source, now), before)

    def _put(self, memory: Memory, before: Memory | None, absorbs: Memory | None = None) -> Memory:
        """Write a memory, and only then delete what it makes needless. Hold `index.lock()`."""
        if before and (memory, memory.repeats) == (before, before.repeats):
            return before
        if before and before.shared_with:  # the person shared it as it was, and no other wording
            is_the_same = (memory.fact, memory.expires) == (before.fact, before.expires)
            memory = memory if is_the_same else replace(memory, shared_with=())
            self._delete_copies(before, but_in=memory.shared_with)
        with self.embedded_once(memory.fact):  # now, and not under the database's lock
            # Any keys that other code has put in its record stay.
            found = self._store.get(self._namespace, memory.id) if before else None
            value = to_value(memory, self.index.embedder, self._store.embeddings, found)
            # First tell every process's cache that it is changing, and note its exact text.
            announcement = self.index.announce([memory.id], embedding=True)
            self._store.put_many([announcement, self._fingerprints.pointer(memory)])

            self._store.put(self._namespace, memory.id, value, index=["fact"])

        if before and before.fact != memory.fact:
            self._fingerprints.remove([before], but=memory.fact)
        if absorbs and absorbs.id != memory.id:
            self._delete([absorbs])
        return placed(replace(memory, filed=filing_in(value)), self._namespace)  # with its topic

    # Reading

    def recall(
        self,
        query: str,
        limit: int = 5,
        *,
        include_expired: bool = False,
        filter: Metadata | None = None,
    ) -> list[Memory]:
        """The memories that best match `query`, best first. `filter` is on their metadata."""
        query = checked(query, "query", MAX_MESSAGE)
        best = self.best_of(
            self.index.searchable(), query, limit, include_expired, checked_metadata(filter or {})
        )
        # Read again, so that even a delete that went around the cache is respected.
        return self.get_many(memory.id for memory in best)

    def best_of(
        self,
        everything: Snapshot[Memory],
        query: str,
        limit: int,
        include_expired: bool = False,
        filter: Metadata | None = None,
    ) -> list[Memory]:
        """Search by meaning, then re-rank by keywords and dates."""
        query, nearest = query[:QUERY_CHARACTERS], []
        if everything.rows and not self.by_keyword_only:
            nearest = self._store.search(
                self._namespace, query=query, limit=len(everything.rows) if filter else NEAREST
            )
        hits = self.index.rank(everything, query, nearest, limit, _wanted(include_expired, filter))
        return [hit.entry for hit in hits]

    def all(self, *, include_expired: bool = False, filter: Metadata | None = None) -> list[Memory]:
        """Every current memory, newest first."""
        stored = map(from_item, self._store.items(self._namespace))
        is_wanted = _wanted(include_expired, checked_metadata(filter or {}))
        kept = [memory for memory in stored if memory and is_wanted(memory)]
        return sorted(kept, key=lambda memory: memory.updated_at, reverse=True)

    def get(self, id: str) -> Memory:
        for memory in self.get_many([checked(id, "memory id", MAX_NAME)]):
            return memory
        raise NotFoundError(f"There is no memory {id!r}. List the memories to see their ids.")

    def get_many(self, ids: Iterable[str]) -> list[Memory]:
        """Those of these that exist, in the order asked for."""
        return self.index.get_many(ids)

    def find(self, id_or_fact: str) -> Memory | None:
        """The memory with exactly this id or this text. Never one that is merely similar."""
        wanted = checked(id_or_fact, "fact or id", MAX_FACT).strip()
        by_id = self.get_many([wanted.strip("[]")])
        return by_id[0] if by_id else self._fingerprints.find(wanted).get(wanted)

    # Deleting

    def delete(self, ids: Iterable[str]) -> None:
        """Delete these with their history. `UserMemory.forget` also cuts them out of chats."""
        with self.index.lock():
            self._delete(self.get_many(ids))

    def _delete(self, memories: list[Memory]) -> None:
        for memory in memories:
            self._delete_copies(memory)
        self._fingerprints.remove(memories)
        self.index.delete([memory.id for memory in memories])  # a put of None, for each

    def _delete_copies(self, memory: Memory, but_in: Collection[str] = ()) -> None:
        for name in set(memory.shared_with).difference(but_in):
            group = Memories(self._store, Group(name, self._owner.tenant_id))
            group.delete([id_of_copy(memory, self._owner.user_id)])

    # For undoing, restoring, importing and erasing, which editing.py builds on the above

    def revise(self, id: str, change: Callable[[Memory], Memory | None]) -> Memory | None:
        """Read, change and write a memory as one step. If `change` gives None, it is deleted."""
        with self.index.lock():
            before = self.get(id)
            if memory := change(before):
                return self._put(memory, before)
            self._delete([before])
            return None

    def unused_ids(self, count: int) -> list[str]:
        """Random, since a text changes while its id stays, and short, for models to copy."""
        ids: set[str] = set()
        while len(ids) < count:
            new = {secrets.token_hex(4) for _ in range(count - len(ids))}
            ids |= new - {item.key for item in self._store.get_many(self._namespace, new)}
        return list(ids)


def _wanted(include_expired: bool, filter: Metadata | None) -> Callable[[Memory], bool]:
    return lambda m: (include_expired or not m.expired) and has_all(m.metadata, filter or {})
