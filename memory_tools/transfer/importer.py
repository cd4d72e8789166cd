"""Adds what a file holds and a user lacks.

Nothing is written until the whole file has been read. Whatever is already there is recognised, so
an import that was interrupted is finished by running it again.
"""

from dataclasses import replace

from memory_tools.base import progress
from memory_tools.base.errors import NotFoundError
from memory_tools.base.receipt import counted
from memory_tools.chats.messages import spoken
from memory_tools.chats.records import ThreadRecords
from memory_tools.memories.memory import Memory, wordings
from memory_tools.memories.records import MemoryRecords
from memory_tools.storage.store import batches
from memory_tools.transfer.contents import Chat, Contents
from memory_tools.transfer.plan import ImportPlan, plan_import
from memory_tools.transfer.report import ImportReport

_AT_ONCE = 256


class Importer:
    def __init__(self, memories: MemoryRecords, threads: ThreadRecords) -> None:
        self._memories = memories
        self._threads = threads

    def preview(self, contents: Contents) -> ImportReport:
        return self._plan(contents).report()

    def run(self, contents: Contents) -> ImportReport:
        with self._memories.import_lock(60, "Another import is running. Let it finish first."):
            plan = self._plan(contents)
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
        return plan_import(contents, self._memories.all(), chats)

    def _add(self, plan: ImportPlan) -> None:
        task = f"Importing {counted(len(plan.new), 'memory', 'memories')}"
        rounds, plan.new = batches(plan.new, _AT_ONCE), []
        for number, batch in enumerate(rounds, 1):
            added = {memory.fact for memory in self._memories.add_new([e.memory for e in batch])}
            for entry in batch:  # a chat may have saved the same fact since the plan was made
                (plan.new if entry.memory.fact in added else plan.known).append(entry)
            progress.reporter()(task, number / len(rounds))

    def _update(self, memory: Memory) -> None:
        with self._memories.lock():
            if stored := self._memories.by_id(memory.id):
                history = dict.fromkeys([*memory.history, *wordings(stored)])
                in_order = tuple(sorted(history, key=lambda wording: wording.at))
                self._memories.put(replace(memory, history=in_order))

    def _lacks(self, chat: Chat) -> bool:
        """True if we do not have it, or only its beginning."""
        try:
            record, have = self._threads.get(chat.thread.id), self._threads.messages(chat.thread.id)
        except NotFoundError:
            return True
        if [message.id for message in have] != [m.id for m in chat.messages[: len(have)]]:
            return False  # it has gone on since the export
        return len(have) < len(chat.messages) or record.indexed < len(spoken(have))

    def _restore(self, chat: Chat) -> None:
        self._threads.create_if_missing(chat.thread)
        with self._threads.locked(chat.thread.id, wait=60) as record:
            if not self._lacks(chat):
                return
            # What we have stays as it is, since something in it may have been forgotten.
            have = self._threads.messages(record.id)
            updated_at = max(record.updated_at, chat.thread.updated_at)
            record = replace(record, updated_at=updated_at, pending_forget=chat.pending_forget)
            self._threads.settle(record, [*have, *chat.messages[len(have) :]])
        self._threads.embed_since(record)
