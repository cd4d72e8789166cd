"""What a person, an import or an erasure does to memories, built from `Memories`' own writes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date, datetime

from langgraph.store.base import Item, PutOp

from memory_tools.base import clock
from memory_tools.base.errors import ConflictError, InputError, NotFoundError
from memory_tools.base.limits import batches
from memory_tools.context import Group
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import (
    BY_HAND,
    Memory,
    acceptable,
    expiry,
    fingerprint,
    id_of_copy,
    new_wordings,
    wordings,
)
from memory_tools.memories.record import from_item, to_value
from memory_tools.memories.revisions import (
    merged,
    parted,
    repeated_by,
    with_wording,
    without_message,
)
from memory_tools.memories.topics import TOPICS

_ADOPTED_AT_ONCE = 256


class EditableMemories(Memories):
    def pin(self, id: str, pinned: bool = True) -> Memory:
        """A pinned memory is in every prompt. To pin it is also to say that it is true."""
        return self._change(
            id, lambda old: replace(repeated_by(old, BY_HAND) if pinned else old, pinned=pinned)
        )

    def expire(self, id: str, when: date | str | None) -> Memory:
        """Set the last day on which a memory holds, or None for no end."""
        return self._change(
            id, lambda old: replace(repeated_by(old, BY_HAND), expires=expiry(when))
        )

    def move(self, id: str, topic: str | None) -> Memory:
        """File it under a topic, which decides if it is in every prompt. None leaves that to us."""
        if topic not in (*TOPICS, None):
            raise InputError(f"{topic!r:.40} is not a topic. Use one of {', '.join(TOPICS)}.")
        return self._change(id, lambda old: replace(old, moved_to=topic))

    def edit(
        self,
        id: str,
        fact: str,
        *,
        pinned: bool,
        expires: date | str | None,
        merge: bool = False,
        was: Memory | None = None,
    ) -> Memory:
        """Change all of a memory at once, by hand. It keeps its link to the chat that it came from.

        If another memory has that text, it takes `merge` to fold that one in. `was` is the memory
        as the person saw it.
        """

        def edited(old: Memory) -> Memory:
            text = acceptable(fact, allow_secret=any(fact == w.fact for w in wordings(old)))
            by_hand = replace(old.source, kind="user")
            new = replace(with_wording(old, text, clock.now(), by_hand), pinned=pinned)
            new = replace(new, expires=expiry(expires))
            # Even with no new wording, `undo` must see that it has changed.
            return replace(new, source=by_hand) if new != old and old.source.message else new

        return self._change(id, edited, merge=merge, was=was)

    def restore(self, id: str, version: int = -1, *, was: Memory | None = None) -> Memory:
        """Go back to `history[version]`, with its last day and source. By default, the last one."""

        def restored(memory: Memory) -> Memory:
            if not -len(memory.history) <= version < len(memory.history):
                raise NotFoundError(
                    f"Memory {id} has no such earlier wording. Look at its history."
                )
            old = memory.history[version]
            again = with_wording(memory, old.fact, clock.now(), old.source)
            return replace(again, source=old.source, expires=old.expires)

        return self._change(id, restored, merge=True, was=was)

    def undo(self, id: str, message: str) -> Memory | None:
        """Take back what the user's message with this id did: delete it, or drop its wording."""

        with self.index.lock():
            memory = self.get(id)
            if not memory.source.is_message(message):
                raise ConflictError("That memory has changed since. Edit it on the Memories page.")
            return self._take_back(memory, memory, message)

    def withdraw(self, message: str, ids: Collection[str], heir: str) -> None:
        """Undo what a replaced message did to these. What its `heir` has said again stays."""
        with self.index.lock():
            for stored in self.get_many(ids):
                again = [source for source in stored.repeats if source.is_message(heir)]
                inherited = again and stored.source.is_message(message)
                memory = replace(stored, source=again[0]) if inherited else stored
                self._take_back(stored, memory, message)

    def withdraw_since(self, message: str, since: datetime) -> None:
        """Undo what an attempt to answer this message has done to any memory."""
        with self.index.lock():
            for memory in self.all(include_expired=True):
                sources = [*(wording.source for wording in wordings(memory)), *memory.repeats]
                if any(source.is_message(message) for source in sources):
                    self._take_back(memory, memory, message, since)

    def share(self, id: str, group: str) -> Memory:
        """Give a group a copy of what it says now. The caller has checked the membership."""
        theirs = EditableMemories(self._store, Group(group, self._owner.tenant_id))
        with self.index.lock():
            before, user, now = self.get(id), self._owner.user_id, clock.now()
            if before.expired:
                raise InputError("That memory has ended. Revive it first, or share another.")
            # First note it here, so that forgetting finds the copy even after a crash.
            memory = self._put(
                replace(before, shared_with=tuple(sorted({*before.shared_with, group}))), before
            )
            copy = Memory(id_of_copy(memory, user), memory.fact, now, memory.updated_at, BY_HAND)
            with theirs.index.lock():
                if not theirs.get_many([copy.id]):
                    theirs._put(replace(copy, expires=memory.expires, shared_by=user), None)
        return memory

    def unshare(self, id: str, group: str) -> Memory:
        return self._change(
            id,
            lambda old: replace(old, shared_with=tuple(g for g in old.shared_with if g != group)),
        )

    def learned_in(self, thread: str) -> list[Memory]:
        """The memories that came from this chat, in their current wording or an earlier one."""
        everything = self.all(include_expired=True)
        return [
            m for m in everything if any(old.source.thread == thread for old in new_wordings(m))
        ]

    def add_many(self, memories: Sequence[Memory]) -> list[Memory]:
        """Store those whose text is not known, with few writes, and return them."""
        wanted = {fingerprint(memory.fact): memory for memory in memories}.values()
        facts = [memory.fact for memory in wanted]
        with self._store.embedding_ahead(facts), self.index.lock():
            known = self._fingerprints.find(*facts)
            return self._add([(memory, None) for memory in wanted if memory.fact not in known])

    def adopt(self) -> list[Memory]:
        """Move in the facts that other code saved under this user's id without encoding it."""
        plain, adopted = self._store.layout.unencoded(self._owner), []
        if plain is None:
            return []
        found = [(memory, item) for item in self._store.items(plain) if (memory := from_item(item))]
        for some in batches(found, _ADOPTED_AT_ONCE):
            with (
                self._store.embedding_ahead([memory.fact for memory, _ in some]),
                self.index.lock(),
            ):
                # After a crash, some are in both places.
                moved = {(m.id, m.fact) for m in self.get_many(memory.id for memory, _ in some)}
                adopted += self._add([(m, i) for m, i in some if (m.id, m.fact) not in moved])
            self._store.put_many(PutOp(plain, item.key, None) for _, item in some)
        return adopted

    def remove_traces(self) -> None:
        """After an erasure: of texts that no memory has, and of a user who has no memory left."""
        with self.index.lock():
            left = self.index.cache.snapshot().entries
            self._fingerprints.keep_only(left)
            if not left:
                self.index.cache.delete_journal()

    def _change(
        self,
        id: str,
        change: Callable[[Memory], Memory],
        merge: bool = False,
        was: Memory | None = None,
    ) -> Memory:
        """Like `revise`, for a change by hand, which may give it the text of another memory."""
        with self.index.lock():
            before = self.get(id)
            if was not in (None, before):
                raise ConflictError("That memory has changed meanwhile. Open it again.")
            memory = change(before)
            twin = memory.fact != before.fact and self._fingerprints.find(memory.fact).get(
                memory.fact
            )
            if not twin or twin.id == id:
                return self._put(memory, before)
            if not merge:
                raise InputError("Another memory says that already. Merge them, or word it apart.")
            return self._put(merged(memory, twin), before, absorbs=twin)

    def _take_back(
        self, stored: Memory, memory: Memory, message: str, since: datetime | None = None
    ) -> Memory | None:
        """Write `memory`, less that message's wordings, in place of `stored`. Hold the lock."""
        less = without_message(memory, message, since)
        if memory.absorbed and not (less and less.absorbed):  # such a wording had merged two
            own, twin = parted(memory, memory.absorbed)
            self._put(twin, None)
            less = without_message(own, message, since)
        if less is None:
            self._delete([stored])
            return None
        other = less.fact != stored.fact and self._fingerprints.find(less.fact).get(less.fact)
        if other and other.id != less.id:  # it has gone back to what another says by now
            return self._put(merged(less, other), stored, absorbs=other)
        return self._put(less, stored)

    def _add(self, new: Sequence[tuple[Memory, Item | None]]) -> list[Memory]:
        """Each keeps the id that it comes with, if that is free, and its record's other keys."""
        added, puts, ids = [], [], [memory.id for memory, _ in new if memory.id]
        taken = {"", *(item.key for item in self._store.get_many(self._namespace, ids))}
        for (memory, record), spare in zip(new, self.unused_ids(len(new)), strict=True):
            added.append(memory := replace(memory, id=spare) if memory.id in taken else memory)
            taken.add(memory.id)
            value = to_value(memory, self.index.embedder, self._store.embeddings, record)
            puts.append(PutOp(self._namespace, memory.id, value, index=["fact"]))
        self.index.write([*map(self._fingerprints.pointer, added), *puts])
        return added
