"""Adds what a file holds and a user lacks.

Nothing is written until the whole file has been read. Whatever is already there is recognised, so
an import that was interrupted is finished by running it again.
"""

from dataclasses import asdict, replace
from functools import partial

from memory_tools.base import progress
from memory_tools.base.limits import batches
from memory_tools.base.receipt import counted
from memory_tools.chats.record import ThreadRecord
from memory_tools.context import Context
from memory_tools.forgetting.eraser import Eraser
from memory_tools.memories.bulk import add_new
from memory_tools.memories.memory import Memory, wordings
from memory_tools.memories.preferences import Choices
from memory_tools.storage.store import Store
from memory_tools.transfer.contents import Chat, Contents
from memory_tools.transfer.plan import ImportPlan, plan_import
from memory_tools.transfer.report import ImportReport

_AT_ONCE = 256


class Importer:
    def __init__(self, store: Store, owner: Context, eraser: Eraser) -> None:
        self._add_new = partial(add_new, store, owner)
        self._eraser = eraser
        self._memories, self._threads = eraser.memories, eraser.threads

    def preview(self, contents: Contents) -> ImportReport:
        return self._plan(contents).report()

    def run(self, contents: Contents) -> ImportReport:
        self._eraser.finish()  # first, or an erasure that has just begun would give way to us
        with self._eraser.import_lock(60, "Another import is running. Let it finish first."):
            self._eraser.finish()
            plan = self._plan(contents)
            if plan.preferences:
                self._memories.preferences.update(**asdict(contents.preferences))
            for entry in plan.newer:  # first, since a new memory may say what one of these did
                self._update(entry.memory)
            self._add(plan)
            task = f"Restoring {counted(len(plan.chats), 'chat')}"
            for number, chat in enumerate(plan.chats, 1):
                self._restore(chat)
                progress.reporter()(task, number / len(plan.chats))
        return plan.report()

    def _plan(self, contents: Contents) -> ImportPlan:
        chats = [chat for chat in contents.chats if self._lacks(chat)]
        plan = plan_import(contents, self._memories.all(include_expired=True), chats)
        plan.preferences = self._memories.preferences.get() == Choices() != contents.preferences
        return plan

    def _add(self, plan: ImportPlan) -> None:
        task = f"Importing {counted(len(plan.new), 'memory', 'memories')}"
        rounds, plan.new = batches(plan.new, _AT_ONCE), []
        for number, batch in enumerate(rounds, 1):
            added = {memory.fact for memory in self._add_new([e.memory for e in batch])}
            for entry in batch:  # a chat may have saved the same fact since the plan was made
                (plan.new if entry.memory.fact in added else plan.known).append(entry)
            progress.reporter()(task, number / len(rounds))

    def _update(self, memory: Memory) -> None:
        with self._memories.index.lock():
            for stored in self._memories.get_many([memory.id]):
                history = dict.fromkeys([*memory.history, *wordings(stored)])
                in_order = tuple(sorted(history, key=lambda wording: wording.at))
                self._memories.put(replace(memory, history=in_order))

    def _lacks(self, chat: Chat) -> bool:
        """True if we do not have it, or only its beginning."""
        ours = self._threads.chat(chat.thread.id)
        if not (record := ours.find()):
            return True
        self._threads.upgrade([record])
        have = [message.id for message in ours.messages()]
        return len(have) < len(chat.messages) and have == [m.id for m in chat.messages[: len(have)]]

    def _restore(self, chat: Chat) -> None:
        thread = chat.thread
        record = ThreadRecord(thread.id, thread.title, thread.created_at, thread.updated_at)
        self._threads.chat(thread.id).create(record, [])
        with self._threads.locked(thread.id, wait=60) as ours:
            if not self._lacks(chat):
                return
            # What we have stays as it is, since something in it may have been forgotten.
            rest = chat.messages[len(ours.messages()) :]
            updated_at = max(ours.record().updated_at, thread.updated_at)
            since = ours.record().off_record_since or chat.off_record_since
            ours.append(
                rest,
                updated_at=updated_at,
                pending_forget=chat.pending_forget,
                off_record_since=since,
            )
        ours.embed(ours.record().numbers())
