"""The list of one user's chats: listing, reading, searching and tidying them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from langgraph.store.base import PutOp, SearchItem

from memory_tools.base import clock
from memory_tools.base.chores import urgent
from memory_tools.base.errors import BusyError, InputError, NotFoundError
from memory_tools.base.limits import MAX_MESSAGE, MAX_NAME, batches, checked
from memory_tools.chats import upgrade
from memory_tools.chats.chat import Chat, Numbered
from memory_tools.chats.gate import Gate, for_embedder
from memory_tools.chats.hosts import HostThreads
from memory_tools.chats.message import Message, Stored, has_files, readable_messages
from memory_tools.chats.record import MESSAGES, Thread, ThreadRecord, message_from, place_of
from memory_tools.context import Context
from memory_tools.search.index import NEAREST, QUERY_CHARACTERS, Backlog, Index
from memory_tools.search.passages import from_passage
from memory_tools.search.ranking import Hit
from memory_tools.store.store import FORMAT, Store, query_gate

Whole = tuple[ThreadRecord, list[Stored]]
"""A chat with all its messages."""

_DELETED_AT_ONCE = 100


class Threads:
    def __init__(self, store: Store, owner: Context) -> None:
        self.index = Index(store, owner, MESSAGES, partial(for_embedder, store, owner))
        self.of_hosts = HostThreads(store, owner)
        self._store, self._owner = store, owner
        self._namespace = store.namespace(owner, "threads")

    def all(self) -> list[Thread]:
        """Every thread, the most recently used first."""
        return list(map(_public, self.records()))

    def get(self, thread: str) -> Thread:
        return _public(self.chat(thread).record())

    def messages(self, thread: str) -> list[Message]:
        """The whole chat. A reply that has neither said nor done anything yet is left out."""
        messages = readable_messages(thread, self.chat(thread).messages())
        return [m for m in messages if m.finished or m.text or m.refused or m.forgot or m.changed]

    def search(
        self,
        query: str,
        limit: int = 5,
        *,
        keep: Callable[[Message], bool] = bool,
        excerpt: int | None = None,
    ) -> list[Message]:
        """The messages that best match `query`, best first, of those that `keep` allows.

        Of one that is longer than `excerpt`, that many characters are given, from where it matched.
        """
        hits = self.hits(query, limit, keep)
        return [
            replace(
                h.entry,
                text=from_passage(h.entry.text, h.passage, excerpt or len(h.entry.text), query),
            )
            for h in hits
        ]

    def hits(
        self, query: str, limit: int, keep: Callable[[Message], bool], *, wait: bool = True
    ) -> list[Hit[Message]]:
        """The same, each with the passage that matched. Unless we `wait`, nothing is embedded."""
        query = checked(query, "query", MAX_MESSAGE)[:QUERY_CHARACTERS]
        with urgent():
            everything = self.index.searchable() if wait else self.index.as_it_is()
            model = self._store.embeddings
            outgoing = query_gate.get()(query) if self.index.is_comparable(everything) else None
            asked = [outgoing] if outgoing and everything.rows else []
            with self._store.embedding_ahead([], asked):  # so that it is embedded only once
                nearest = self.nearest(query) if asked else []
                has_sketches = asked and everything.columns.sketches[:, 0].any()
                vector = model.embed_query(asked[0]) if model and has_sketches else None
            hits = self.index.rank(everything, query, nearest, limit, keep, vector)
        # Read again, so that even a delete that went around the cache is respected.
        now = self.index.cache.rows(
            self._store.get_many(self.index.namespace, (h.key for h in hits))
        )
        return [replace(hit, entry=now[hit.key].entry) for hit in hits if hit.key in now]

    def pages(self, ids: Iterable[str]) -> list[Message]:
        """Those of a reply's `pages` that are still there, in that order."""
        ids = list(ids)
        rows = self.index.cache.snapshot().rows.values() if ids else ()
        found = {row.entry.id: row.entry for row in rows if row.entry.place}
        return [found[id] for id in ids if id in found]

    def backlog(self) -> Backlog:
        """How many messages can be found only by keyword so far. Asking resumes their embedding."""
        return self.index.backlog()

    def nearest(self, text: str) -> list[SearchItem]:
        """The records of the messages that are closest by meaning alone."""
        if not self._store.has_index:
            return []
        return self._store.search(self.index.namespace, query=text, limit=NEAREST)

    def add(self, messages: Iterable[tuple[str, str]], *, at: datetime | None = None) -> Thread:
        """Store a past chat, given as ("user" or "assistant", text) pairs. No model is called."""
        at = clock.given_or_now(at)
        made = []
        for role, text in messages:
            if role not in ("user", "assistant"):
                raise InputError(f'{role!r} is not a role. Use "user" or "assistant".')
            checked(text, "message", MAX_MESSAGE)
            made.append(Stored.new("user" if role == "user" else "assistant", text, at))
        if not made:
            raise InputError("The chat has no messages. Pass at least one (role, text) pair.")
        chat = self.chat(None)
        record = chat.append(made, created_at=at, updated_at=at)
        chat.embed(dict(enumerate(made)))
        return _public(record)

    def rename(self, thread: str, title: str) -> Thread:
        title = " ".join(checked(title, "title", MAX_NAME).split())
        chat = self.chat(thread)
        with chat.lock():
            return _public(chat.update(title=title, renamed_at=clock.now().isoformat()))

    def pin(self, thread: str, pinned: bool = True) -> Thread:
        chat = self.chat(thread)
        with chat.lock():
            return _public(chat.update(pinned=bool(pinned), renamed_at=clock.now().isoformat()))

    def delete(self, thread: str) -> None:
        """Delete a chat. The memories that were learned in it stay."""
        chat = self.chat(thread)
        chat.record()
        with chat.lock(), self._store.scrubbed_after(erased := list[str]()):
            erased += self._remove_one(chat)

    def idle(self, idle_for: timedelta) -> list[Thread]:
        """The chats that `prune` would delete."""
        if not isinstance(idle_for, timedelta) or idle_for < timedelta():
            raise InputError("The idle time is not a timedelta of zero or more. Pass one.")
        now = clock.now()
        return [
            _public(r) for r in self.records() if now - r.updated_at >= idle_for and not r.pinned
        ]

    def prune(self, idle_for: timedelta) -> list[Thread]:
        """Delete the chats that have been idle for that long, and return them. Memories stay."""
        idle, pruned, erased = self.idle(idle_for), [], list[str]()
        with self._store.scrubbed_after(erased) if idle else nullcontext():
            for listed in idle:
                chat = self.chat(listed.id)
                with suppress(BusyError, NotFoundError), chat.lock(wait=0):
                    if _public(chat.record()) == listed:
                        erased += self._remove_one(chat)
                        pruned.append(listed)
        return pruned

    def tidy(self) -> None:
        """Upgrade old chats, and drop the checkpoints that a crash or an erasure left stale."""
        if not (checkpoints := self._store.checkpoints):
            return
        records = self.records()
        upgrade.upgrade([self.chat(r.id) for r in records if r.v < FORMAT], checkpoints)
        dropped = False
        for chat in (self.chat(r.id) for r in records if r.stale_checkpoint or r.old_checkpoint):
            with suppress(BusyError, NotFoundError), chat.lock(wait=0):
                self.drop_checkpoint(chat)
                dropped = True
        if dropped:
            checkpoints.scrub()

    # The rest is for our own packages.

    def chat(self, id: str | None) -> Chat:
        """The chat with this id, or one that is yet to be created."""
        return Chat(self._store, self._owner, id)

    def by_id(self, wanted: Set[tuple[str, str]]) -> list[Message]:
        """Those messages that exist, each given as the id of its chat and its own."""
        ids = {id for _, id in wanted}
        rows = self.index.cache.snapshot().rows if wanted else {}
        found = self.index.get_many(key for key, row in rows.items() if row.entry.id in ids)
        return [message for message in found if (message.thread, message.id) in wanted]

    def gate(self) -> Gate:
        return Gate(self._store, self._owner)

    def records(self) -> list[ThreadRecord]:
        listed = map(ThreadRecord.from_item, self._store.items(self._namespace))
        records = (r if r.v == FORMAT else self.chat(r.id).find() or r for r in listed)
        return sorted(records, key=lambda record: record.updated_at, reverse=True)

    def each(self) -> Iterator[Whole]:
        """Every chat as a person sees it, from one read of them all."""
        records, by_thread = self.records(), defaultdict[str, Numbered](dict)
        for item in self._store.items(self.index.namespace):
            thread, number = place_of(item)
            by_thread[thread][number] = message_from(item)
        for record in records:
            found = by_thread[record.id]
            yield record, [found[n] for n in sorted(found) if not record.hides(n)]

    def each_cached(self) -> Iterator[Whole]:
        """All their text, drafts too, and far quicker: it reads only what the cache lacks."""
        records, snapshot = self.records(), self.index.cache.snapshot()
        by_thread = defaultdict[str, Numbered](dict)
        for row in snapshot.rows.values():
            (_, thread, number), said = row.position, row.entry
            by_thread[thread][number] = Stored(said.id, said.role, said.text, said.at)
        unusual = snapshot.others.union(key for key, row in snapshot.rows.items() if row.has_more)
        for item in self._store.get_many(self.index.namespace, unusual):
            thread, number = place_of(item)
            by_thread[thread][number] = message_from(item)
        for record in records:
            yield record, [by_thread[record.id][n] for n in sorted(by_thread[record.id])]

    def add_many(self, chats: Sequence[Whole]) -> None:
        """Store those that are not there, with few writes. None is embedded yet."""
        with self.index.lock():
            ids = (record.id for record, _ in chats)
            there, puts = {item.key for item in self._store.get_many(self._namespace, ids)}, []
            for record, messages in (chat for chat in chats if chat[0].id not in there):
                record = replace(record, length=len(messages), revision=1)
                record = replace(record, has_files=has_files(messages))
                puts += self.chat(record.id).puts(record, dict(enumerate(messages)))
            self.index.write(puts)

    def remove(self, records: Sequence[ThreadRecord]) -> None:
        """Delete these chats, off which the caller keeps any turn."""
        for some in batches(records, _DELETED_AT_ONCE):
            for record in some:
                self._delete_checkpoints(record)
            self.of_hosts.mark_deleted(record.id for record in some if record.hosted)
            with self.index.lock():
                keys = (key for r in some for key in self.chat(r.id).keys(range(r.length)))
                self.index.delete(list(keys))
                # Last, since they lead to the rest.
                self._store.put_many(PutOp(self._namespace, record.id, None) for record in some)

    def drop_checkpoint(self, chat: Chat, *, turn_is_running: bool = False) -> None:
        """The next turn rebuilds it. If we cannot reach it, the assistant will drop it later."""
        record = chat.record()
        if not self._store.checkpoints:
            chat.update(stale_checkpoint=True)
        elif record.v == FORMAT:  # until then, the checkpoint is the chat's only full copy
            self._delete_checkpoints(record)
            chat.update(stale_checkpoint=turn_is_running, old_checkpoint=None)

    def _delete_checkpoints(self, record: ThreadRecord) -> None:
        if self._store.checkpoints:
            for id in [self.chat(record.id).checkpoint, *upgrade.old_checkpoints(record)]:
                self._store.checkpoints.delete(id)

    def _remove_one(self, chat: Chat) -> list[str]:
        """It returns the chat's texts, to look for in the files."""
        record, texts = chat.record(), chat.texts()
        self.remove([record])
        return [record.title, *texts]


def _public(record: ThreadRecord) -> Thread:
    return Thread(record.id, record.title, record.created_at, record.updated_at, record.pinned)
