"""Forgets one user's memories."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from memory_tools.errors import NotFoundError
from memory_tools.facts.memories import Memories
from memory_tools.facts.records import MemoryRecords
from memory_tools.forgetting import questions
from memory_tools.forgetting.plan import ForgetPlan, Receipt
from memory_tools.store import Store
from memory_tools.threads.records import ThreadRecords


class Eraser:
    def __init__(self, store: Store, threads: ThreadRecords) -> None:
        self._threads = threads
        self._memories = Memories(store, threads.owner)
        self._records = MemoryRecords(store, threads.owner)

    def plan(self, ids: Iterable[str]) -> ForgetPlan:
        return ForgetPlan(tuple(self._memories.get(id) for id in dict.fromkeys(ids)))

    def open_question(self, thread: str) -> ForgetPlan | None:
        waiting = self._memories.get_many(self._threads.get(thread).pending_forget.values())
        return self.plan(memory.id for memory in waiting) if waiting else None

    def answer(self, thread: str, approve: bool | ForgetPlan) -> None:
        plan = self.open_question(thread)
        if plan is None:
            raise NotFoundError("This chat is not waiting for an answer. Send a new message.")
        if approve:
            self.forget(approve if isinstance(approve, ForgetPlan) else plan)
        with self._threads.locked(thread) as record:
            messages = self._threads.messages(thread)
            messages = questions.answered(messages, record.pending_forget, questions.declined)
            self._threads.rewrite(replace(record, pending_forget={}), messages)

    def forget(self, plan: ForgetPlan) -> Receipt:
        ids = tuple(memory.id for memory in plan.memories)
        for thread in self._threads.all():
            if any(id in ids for id in thread.pending_forget.values()):
                self._settle(thread.id, ids)
        with self._records.lock():
            for memory in self._records.get_many(ids):
                self._records.delete(memory)
        return Receipt(ids)

    def erase_everything(self) -> Receipt:
        for thread in self._threads.all():
            with self._threads.locked(thread.id) as record:
                self._threads.delete(record)
        return self.forget(ForgetPlan(tuple(self._records.all())))

    def _settle(self, thread: str, ids: Collection[str]) -> None:
        with self._threads.locked(thread) as record:
            done = {call: id for call, id in record.pending_forget.items() if id in ids}
            left = {call: id for call, id in record.pending_forget.items() if id not in ids}
            messages = questions.answered(
                self._threads.messages(thread),
                done,
                lambda call: questions.forgotten(call, done[str(call["id"])]),
            )
            self._threads.rewrite(replace(record, pending_forget=left), messages)
