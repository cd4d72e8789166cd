"""Erases one user's memories, and their mentions in that user's chats.

No store has transactions that span what this touches. So the work is first written down, and each
step after that can be repeated without harm: after a crash the next start does them all again.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import AnyMessage

from memory_tools.base.errors import BusyError, InputError, NotFoundError
from memory_tools.base.receipt import Receipt
from memory_tools.chats.records import ThreadRecord, ThreadRecords
from memory_tools.forgetting import passages, pending, questions
from memory_tools.forgetting.pending import Erasure
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.forgetting.planner import Planner
from memory_tools.memories.memories import Memories
from memory_tools.memories.records import MemoryRecords
from memory_tools.storage.store import Store

Doomed = Callable[[ThreadRecord, Sequence[AnyMessage]], dict[str, str]]
"""The passages of a chat that have to go: the role of each, by its id."""

_WAIT_BEFORE_STARTING = 3
_WAIT_ONCE_STARTED = 120


class Eraser:
    def __init__(self, store: Store, threads: ThreadRecords) -> None:
        self._store = store
        self._threads = threads
        self._owner = threads.owner
        self._records = MemoryRecords(store, self._owner)
        self._planner = Planner(self._records, threads, store.embeddings)

    def plan(self, ids: Iterable[str]) -> ForgetPlan:
        memories = Memories(self._records)
        return self._planner.plan([memories.get(id) for id in dict.fromkeys(ids)])

    def open_question(self, thread: str) -> ForgetPlan | None:
        waiting = self._records.get_many(self._threads.get(thread).pending_forget.values())
        return self._planner.plan(waiting) if waiting else None

    def answer(self, thread: str, approve: bool | ForgetPlan) -> None:
        if not isinstance(approve, bool | ForgetPlan):
            raise InputError(f"The answer is {approve!r:.40}. Pass True, False or a plan.")
        if not self._threads.get(thread).pending_forget:
            raise NotFoundError("This chat is not waiting for an answer. Send a new message.")
        plan = self.open_question(thread) if approve is True else approve
        if plan:
            self.forget(plan)
        with self._threads.locked(thread) as record:
            messages = self._threads.messages(thread)
            messages = questions.answered(messages, record.pending_forget, questions.declined)
            self._threads.rewrite(replace(record, pending_forget={}), messages)

    def forget(self, plan: ForgetPlan) -> Receipt:
        going = self._records.get_many(memory.id for memory in plan.memories)
        ids = tuple(memory.id for memory in going)
        if not ids:
            return Receipt()
        self._wait_for_writers()
        finder = self._planner.finder(going)
        chosen = [m for m in plan.mentions if m.ticked and not set(ids).isdisjoint(m.memories)]
        spared = {mention.id for mention in plan.mentions if not mention.ticked}

        def doomed(thread: ThreadRecord, messages: Sequence[AnyMessage]) -> dict[str, str]:
            # We look again, since the chats may have grown while the person read the plan.
            found = (f.passage for f in finder.findings(thread, messages) if f.reason != "near")
            roles = {passage.id: passage.role for passage in found if passage.id not in spared}
            return {**roles, **{m.id: m.role for m in chosen if m.thread == thread.id}}

        found = {thread.id: doomed(thread, messages) for thread, messages in self._threads.each()}
        counts = [sum(role != "tool" for role in roles.values()) for roles in found.values()]
        receipt = Receipt(ids, mentions=sum(counts), chats=sum(map(bool, counts)))
        to_cut = {thread: list(roles) for thread, roles in found.items() if roles}
        return self._begin(Erasure(self._owner, receipt, to_cut), doomed)

    def erase_everything(self) -> Receipt:
        self._wait_for_writers()
        threads = tuple(thread.id for thread in self._threads.all())
        receipt = Receipt(tuple(m.id for m in self._records.all()), chats_deleted=len(threads))
        return self._begin(Erasure(self._owner, receipt, threads=threads))

    def finish(self, erasure: Erasure) -> None:
        """Finish what a crash interrupted, unless another process is at it or a chat is busy."""
        with suppress(BusyError), self._store.lock((erasure.id,), wait=0, busy=""):
            self._carry_out(erasure, None, wait=0)

    def finish_own(self) -> None:
        for erasure in pending.unfinished(self._store):
            if erasure.owner == self._owner:
                self.finish(erasure)

    def _wait_for_writers(self) -> None:
        """A reply that is being written may repeat the fact, and writes its old messages back."""
        busy = "Nothing was forgotten, because an import is running. Try again when it ends."
        with self._records.import_lock(_WAIT_BEFORE_STARTING, busy):
            pass
        for thread in self._threads.all():
            try:
                with self._threads.locked(thread.id, _WAIT_BEFORE_STARTING):
                    pass
            except NotFoundError:
                continue
            except BusyError:
                raise BusyError(
                    "Nothing was forgotten, because a reply is being written in one of your "
                    "chats. Stop it or let it finish, then try again."
                ) from None

    def _begin(self, erasure: Erasure, doomed: Doomed | None = None) -> Receipt:
        with self._store.lock((erasure.id,), wait=0, busy=""):
            pending.save(self._store, erasure)
            self._carry_out(erasure, doomed, wait=_WAIT_ONCE_STARTED)
        return erasure.receipt

    def _carry_out(self, erasure: Erasure, doomed: Doomed | None, wait: float) -> None:
        with self._records.lock():
            self._records.delete(self._records.get_many(erasure.receipt.memories))
        for listed in self._threads.all():
            with suppress(NotFoundError), self._threads.locked(listed.id, wait) as thread:
                if thread.id in erasure.threads:
                    self._threads.delete(thread)
                else:
                    self._clean(thread, erasure, doomed)
        self._records.clear_if_empty()
        self._threads.index.clear_if_empty()
        self._threads.scrub()
        self._store.delete(pending.NAMESPACE, erasure.id)
        self._store.scrub(rebuild=False)

    def _clean(self, thread: ThreadRecord, erasure: Erasure, doomed: Doomed | None) -> None:
        old = self._threads.messages(thread.id)
        ids = {*erasure.passages.get(thread.id, []), *(doomed(thread, old) if doomed else [])}
        title, new = passages.cut(thread, old, ids)
        waiting, new = questions.settled(thread.pending_forget, new, erasure.receipt)
        cleaned = replace(thread, title=title, pending_forget=waiting)
        if new != old or cleaned != thread or thread.unsettled:
            self._threads.index.amend(thread.id, old, new)  # first, while `old` shows what changed
            self._threads.rewrite(cleaned, new)
        else:
            self._threads.checkpoints.delete(thread.spare)  # in case a crash left a copy there
