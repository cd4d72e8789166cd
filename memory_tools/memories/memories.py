"""Reading path 4 of 4. One user's memories on the store: saving, recalling and deleting.

A memory is the record `{"fact": text, ...}` in the namespace `(tenant, user, "memories")`.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime

from memory_tools.base import clock
from memory_tools.base.errors import InputError, NotFoundError
from memory_tools.base.limits import MAX_FACT, MAX_MESSAGE, MAX_NAME, checked
from memory_tools.context import Context
from memory_tools.memories.bulk import adopt, unused_ids
from memory_tools.memories.fingerprints import Fingerprints
from memory_tools.memories.memory import (
    MEMORIES,
    Memory,
    Source,
    acceptable,
    as_it_was,
    expiry,
    filing_in,
    from_item,
    reworded,
    to_value,
    wordings,
)
from memory_tools.memories.preferences import Preferences
from memory_tools.search.index import NEAREST, QUERY_CHARACTERS, Index
from memory_tools.search.snapshot import Snapshot
from memory_tools.store.store import Store

_BY_HAND = Source("user")


class Memories:
    def __init__(self, store: Store, owner: Context) -> None:
        self.index = Index(store, owner, MEMORIES)
        self.by_keyword_only = not store.has_index
        """True if the store has no semantic index, so that `recall` cannot go by meaning."""
        self.preferences = Preferences(store, owner)
        self._store = store
        self._owner = owner
        self._namespace = store.namespace(owner, "memories")
        self._fingerprints = Fingerprints(store, owner)

    def save(
        self,
        fact: str,
        *,
        at: datetime | None = None,
        replaces: str | None = None,
        pinned: bool | None = None,
        expires: date | str | None = None,
        source: Source = _BY_HAND,
        allow_secret: bool = False,
    ) -> Memory:
        """Remember a fact. Saving it again returns the same memory.

        `replaces` gives the memory with that id a new wording and keeps the old one as history.
        """
        fact = acceptable(fact, allow_secret)
        return self.saving(fact, source, at, replaces, pinned, expires)[0]

    def saving(
        self,
        fact: str,
        source: Source,
        at: datetime | None,
        replaces: str | None,
        pinned: bool | None,
        expires: date | str | None,
    ) -> tuple[Memory, bool]:
        """Save an `acceptable` fact, and say whether that changed anything."""
        at, expires = clock.given_or_now(at), expiry(expires)
        with self.index.lock():
            known = self._fingerprints.find(fact).get(fact)
            if replaces is not None:
                memory = reworded(self.get(replaces), fact, at, source, twin=known)
            else:
                memory = known or Memory(
                    unused_ids(self._store, self._owner)[0], fact, at, at, source
                )
            if pinned is not None:
                memory = replace(memory, pinned=pinned)
            if expires or memory.expired:
                memory = replace(memory, expires=expires)
            if memory != known:
                memory = self.put(memory)
            if known and known.id != memory.id:
                self._delete([known])
            return memory, memory != known

    def put(self, memory: Memory) -> Memory:
        """Write a memory as it is, inside `index.lock()`. The store embeds the field `fact`."""
        with self._store.embedding_ahead([memory.fact]):  # once, for the topic and the vector
            found = self._store.get(self._namespace, memory.id)
            value = to_value(memory, self.index.embedder, self._store.embeddings, found)
            announcement = self.index.announcement([memory.id], embedding=True)
            self._store.put_many([announcement, *self._fingerprints.pointers(memory)])
            self._store.put(self._namespace, memory.id, value, index=["fact"])
        return replace(memory, filed=filing_in(value))

    def recall(self, query: str, limit: int = 5, *, include_expired: bool = False) -> list[Memory]:
        """The memories that best match `query`, best first."""
        query = checked(query, "query", MAX_MESSAGE)
        best = self.best_of(self.index.searchable(), query, limit, include_expired)
        # Read again, so that even a delete that went around the cache is respected.
        return self.get_many(memory.id for memory in best)

    def best_of(
        self, everything: Snapshot[Memory], query: str, limit: int, include_expired: bool = False
    ) -> list[Memory]:
        """The store finds the nearest in meaning. Ranking adds names and dates, which it blurs."""
        query, nearest = query[:QUERY_CHARACTERS], []
        if everything.rows and not self.by_keyword_only:
            nearest = self._store.search(self._namespace, query=query, limit=NEAREST)
        rows = self.index.rank(
            everything, query, nearest, limit, keep=lambda m: include_expired or not m.expired
        )
        return [row.entry for row in rows.values()]

    def delete(self, ids: Iterable[str]) -> None:
        """Delete these records with their history. `User.forget` also cuts them out of chats."""
        with self.index.lock():
            self._delete(self.get_many(ids))

    def all(self, *, include_expired: bool = False) -> list[Memory]:
        """Every current memory, newest first."""
        stored = filter(None, map(from_item, self._store.items(self._namespace)))
        kept = [memory for memory in stored if include_expired or not memory.expired]
        return sorted(kept, key=lambda memory: memory.updated_at, reverse=True)

    def filed(self) -> list[Memory]:
        """Every current memory, once the embedder has given each its topic."""
        return [memory for memory in self.index.searchable().entries if not memory.expired]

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

    def learned_in(self, thread: str) -> list[Memory]:
        """The memories that came from this chat, in their current wording or an earlier one."""
        everything = self.all(include_expired=True)
        return [m for m in everything if any(old.source.thread == thread for old in wordings(m))]

    def edit(
        self, id: str, fact: str, *, pinned: bool, expires: date | str | None, merge: bool = False
    ) -> Memory:
        """Change all of a memory at once, by hand. It keeps its link to the chat that it came from.

        If another memory has that text, it takes `merge` to fold that one in.
        """
        with self.index.lock():
            old = self.get(id)
            fact = acceptable(fact, allow_secret=any(fact == w.fact for w in wordings(old)))
            twin = self._fingerprints.find(fact).get(fact)
            twin = twin if twin and twin.id != id else None
            if twin and not merge:
                raise InputError("Another memory says that already. Merge them, or word it apart.")
            by_hand = replace(old.source, kind="user")
            memory = reworded(old, fact, clock.now(), by_hand, twin)
            ends = expiry(expires) or (twin.expires if twin else None)
            memory = replace(memory, pinned=pinned or bool(twin and twin.pinned), expires=ends)
            if memory != old and old.source.message:  # even with no new wording, `undo` must see it
                memory = replace(memory, source=by_hand)
            memory = self.put(memory)
            if twin:
                self._delete([twin])
            return memory

    def pin(self, id: str, pinned: bool = True) -> Memory:
        """A pinned memory is in every prompt."""
        with self.index.lock():
            return self.put(replace(self.get(id), pinned=pinned))

    def expire(self, id: str, when: date | str | None) -> Memory:
        """Set the last day on which a memory holds, or None for no end."""
        with self.index.lock():
            return self.put(replace(self.get(id), expires=expiry(when)))

    def restore(self, id: str, version: int = -1) -> Memory:
        """Go back to `history[version]`. By default this undoes the last update."""
        history = self.get(id).history
        if not -len(history) <= version < len(history):
            raise NotFoundError(f"Memory {id} has no such earlier wording. Look at its history.")
        old = history[version]
        return self.save(
            old.fact, replaces=id, expires=old.expires, source=old.source, allow_secret=True
        )

    def undo(self, id: str, message: str) -> Memory | None:
        """Take back what the user's message with this id did: delete it, or drop its wording."""
        with self.index.lock():
            memory = self.get(id)
            if not memory.source.is_message(message):
                raise InputError("That memory has changed since. Edit it on the Memories page.")
            kept = [wording for wording in memory.history if not wording.source.is_message(message)]
            if not kept:
                self._delete([memory])
                return None
            return self.put(as_it_was(memory, kept))

    def adopt(self) -> list[Memory]:
        """Move in the facts that other code saved under this user's id without encoding it."""
        return adopt(self._store, self._owner)

    def _delete(self, memories: list[Memory]) -> None:
        self._fingerprints.remove(memories)
        self.index.delete([memory.id for memory in memories])
