"""Adds what a file holds and a user lacks.

Nothing is written until the whole file has been read. Whatever is already there is recognised, so
an import that was interrupted is finished by running it again.
"""

from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from memory_tools.base import clock, progress
from memory_tools.base.limits import batches
from memory_tools.base.receipt import counted
from memory_tools.chats.bulk import add_chats
from memory_tools.chats.chat import Chat as StoredChat
from memory_tools.chats.record import ThreadRecord, message_key
from memory_tools.chats.stored import from_json
from memory_tools.context import Context
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.question import decline
from memory_tools.memories.bulk import add_new, unused_ids
from memory_tools.memories.memory import Memory, wordings
from memory_tools.memories.preferences import Choices
from memory_tools.store.store import Store
from memory_tools.transfer.contents import Chat, Contents
from memory_tools.transfer.past import PastImports
from memory_tools.transfer.plan import ImportPlan, NewMessages, plan_import
from memory_tools.transfer.report import Choice, ImportReport

_MEMORIES_AT_ONCE, _CHATS_AT_ONCE = 256, 25


class Importer:
    def __init__(self, store: Store, owner: Context, eraser: Eraser, ttl: timedelta | None) -> None:
        """`ttl` is how long an idle chat is kept."""
        self.past = PastImports(store, owner, eraser)
        self._store, self._owner, self._eraser, self._ttl = store, owner, eraser, ttl
        self._memories, self._threads = eraser.memories, eraser.threads

    def preview(self, contents: Contents) -> ImportReport:
        return self._plan(contents).report()

    def run(self, contents: Contents, without: Collection[Choice]) -> ImportReport:
        self._eraser.finish()  # first, or an erasure that has just begun would give way to us
        with self._eraser.import_lock(60, "Another import is running. Let it finish first."):
            self._eraser.finish()
            plan = self._plan(contents)
            plan.leave_out(set(without))
            self._give_ids(plan)
            id = self.past.note(plan) if plan.report().changes_anything else None
            if plan.preferences:
                self._memories.preferences.update(**asdict(contents.preferences))
            self._add_chats(plan.chats)  # first, since they can be searched without a vector
            for entry in plan.newer:  # before the new, one of which may say what these did
                self._update(entry.memory)
            self._add_memories(plan)
        self._threads.index.embed_soon(
            [message_key(new.chat.thread.id, n) for new in plan.chats for n in new.numbers]
        )
        return replace(plan.report(), id=id)

    def _plan(self, contents: Contents) -> ImportPlan:
        plan = plan_import(contents, self._memories.all(include_expired=True))
        plan.preferences = self._memories.preferences.get() == Choices() != contents.preferences
        ours = self._threads.records() if contents.chats else []
        self._threads.upgrade(ours)
        there = {record.id for record in ours}
        for chat in sorted(contents.chats, key=lambda chat: chat.thread.updated_at, reverse=True):
            if chat.thread.id not in there:
                plan.chats.append(NewMessages(chat, chat.length))
            elif lacking := _lacking(chat, copy := self._threads.chat(chat.thread.id)):
                plan.chats.append(NewMessages(chat, len(lacking), copy.record()))
            else:
                plan.chats_known += 1
        oldest = clock.now() - self._ttl if self._ttl else None
        if idle := sum(bool(oldest and new.chat.thread.updated_at < oldest) for new in plan.chats):
            plan.warnings.append(
                f"REMEMBRANCER_THREAD_TTL will soon delete {counted(idle, 'chat')} of these as "
                "idle. Remove that setting to keep them."
            )
        return plan

    def _give_ids(self, plan: ImportPlan) -> None:
        """Now, so that the record of the import can name them before they are written."""
        own = [entry.memory.id for entry in plan.new if entry.memory.id]
        taken = {"", *(memory.id for memory in self._memories.get_many(own))}
        spares = unused_ids(self._store, self._owner, len(plan.new))
        for at, (entry, spare) in enumerate(zip(plan.new, spares, strict=True)):
            if entry.memory.id in taken:
                plan.new[at] = replace(entry, memory=replace(entry.memory, id=spare))
            taken.add(entry.memory.id)

    def _add_memories(self, plan: ImportPlan) -> None:
        task = f"Importing {counted(len(plan.new), 'memory', 'memories')}"
        rounds, plan.new = batches(plan.new, _MEMORIES_AT_ONCE), []
        for number, batch in enumerate(rounds, 1):
            added = {m.fact for m in add_new(self._store, self._owner, [e.memory for e in batch])}
            for entry in batch:  # a chat may have saved the same fact since the plan was made
                (plan.new if entry.memory.fact in added else plan.known).append(entry)
            progress.reporter()(task, number / len(rounds))

    def _update(self, memory: Memory) -> None:
        with self._memories.index.lock():
            for stored in self._memories.get_many([memory.id]):
                history = dict.fromkeys([*memory.history, *wordings(stored)])
                in_order = tuple(sorted(history, key=lambda wording: wording.at))
                self._memories.put(replace(memory, history=in_order))

    def _add_chats(self, chats: list[NewMessages]) -> None:
        rounds = batches(chats, _CHATS_AT_ONCE)
        for number, batch in enumerate(rounds, 1):
            add_chats(self._store, self._owner, [_whole(n.chat) for n in batch if not n.ours])
            for new in (new for new in batch if new.ours):
                self._extend(new.chat)
            progress.reporter()(f"Importing {counted(len(chats), 'chat')}", number / len(rounds))

    def _extend(self, chat: Chat) -> None:
        with self._threads.locked(chat.thread.id, wait=60) as ours:
            decline(ours)  # a question can wait only at the end of a chat
            record = ours.record()
            ours.append(
                [part for message in _lacking(chat, ours) for part in from_json(message)],
                updated_at=max(record.updated_at, chat.thread.updated_at),
                pending_forget=chat.pending_forget,
                off_record_since=record.off_record_since or chat.off_record_since,
            )


def _lacking(chat: Chat, ours: StoredChat) -> list[dict[str, Any]]:
    """What we have stays as it is, since something in it may have been forgotten."""
    have = ours.message_ids()
    return [message for message in chat.messages if message["id"] not in have]


def _whole(chat: Chat) -> tuple[ThreadRecord, list[dict[str, Any]]]:
    waiting, since = chat.pending_forget, chat.off_record_since
    record = ThreadRecord(**vars(chat.thread), pending_forget=waiting, off_record_since=since)
    return record, chat.messages
