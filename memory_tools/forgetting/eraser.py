"""Erases one user's memories, and their mentions in that user's chats.

No store has transactions that span what this touches. So the work is first written down, and each
step after that can be repeated without harm: after a crash, whoever comes next does them again.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

from memory_tools.base.chores import urgent
from memory_tools.base.collector import collector_paused
from memory_tools.base.errors import BusyError, NotFoundError, StorageError, UncleanError
from memory_tools.base.limits import MAX_FACT, checked
from memory_tools.base.receipt import Receipt
from memory_tools.chats.messages import MEMORY_TOOLS, calls_of
from memory_tools.chats.readable import Message
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Threads
from memory_tools.context import Context
from memory_tools.forgetting import passages, pending, question
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.pending import Erasure
from memory_tools.forgetting.plan import ForgetPlan, Request
from memory_tools.forgetting.planner import Planner
from memory_tools.memories.fingerprints import Fingerprints
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import as_it_was, fingerprint, wordings
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import Store

log = logging.getLogger(__name__)

_WAIT_FOR_WRITERS = 3
_WAIT_FOR_AN_ERASURE = 120


class Eraser:
    def __init__(
        self, store: Store, owner: Context, checkpoints: Checkpoints | None = None
    ) -> None:
        self.memories = Memories(store, owner)
        self.threads = Threads(store, owner, checkpoints)
        self._store = store
        self._owner = owner

    def plan(
        self, ids: Iterable[str], descriptions: Iterable[str] = (), message: Message | None = None
    ) -> ForgetPlan:
        memories = tuple(map(self.memories.get, dict.fromkeys(ids)))
        about = tuple(checked(text, "description", MAX_FACT).strip() for text in descriptions)
        with urgent(), collector_paused():
            return self._planner().planned(Request(memories, about, message)).plan

    def forget(self, plan: ForgetPlan, asked_in: str | None = None) -> Receipt:
        with self._lock(), urgent():
            if unfinished := self._readable_erasure():
                with suppress(UncleanError):  # its message would pass for this erasure's
                    self._carry_out(unfinished)
            plan = self._still_there(plan)
            if not plan.erases_anything:
                return Receipt()
            self._wait_for_writers()
            self.threads.upgrade(self.threads.records(), must=True)
            cuts = self._planner().cuts(plan)
            counts = [sum(cut.role != "tool" for cut in some.values()) for some in cuts.values()]
            hosts = [r.id for r in self.threads.records() if self._host_may_hold(r, r.id in cuts)]
            receipt = Receipt(
                tuple(memory.id for memory in plan.memories),
                mentions=sum(counts),
                chats=sum(map(bool, counts)),
                host_threads=tuple(hosts),
                wordings=sum(len(some.facts) for some in plan.wordings),
                doubtful=len(plan.doubtful)
                + sum(m.reason == "near" and not m.ticked for m in plan.mentions),
            )
            erasure = Erasure(
                self._owner,
                receipt,
                passages={thread: list(some) for thread, some in cuts.items()},
                wordings={some.id: list(map(fingerprint, some.facts)) for some in plan.wordings},
                asked_in=asked_in,
            )
            facts = plan.facts + [old.fact for memory in plan.memories for old in memory.history]
            words = [word for fact in facts for word in Matcher(fact).rare_words]
            said = [cut.text for some in cuts.values() for cut in some.values()]
            return self._begin(erasure, [*facts, *words, *said])

    def erase_everything(self) -> Receipt:
        with self._lock():
            self._wait_for_writers()
            ids = tuple(memory.id for memory in self.memories.all(include_expired=True))
            records = self.threads.records()
            hosts = tuple(record.id for record in records if record.hosted)
            kept = self._others_records(ours=set(ids))
            receipt = Receipt(ids, chats_deleted=len(records), host_threads=hosts, kept=kept)
            threads = tuple(record.id for record in records)
            return self._begin(Erasure(self._owner, receipt, threads=threads, preferences=True))

    @contextmanager
    def kept_off(self, wait: float = _WAIT_FOR_AN_ERASURE) -> Iterator[None]:
        """Wait for a running erasure, finish one that crashed, and let none start in the block."""
        with self._lock(wait):
            if erasure := pending.load(self._store, self._owner):
                log.info("Finishing an erasure that was interrupted")
                with suppress(UncleanError):  # that is owed, and need not stop anything else
                    self._carry_out(erasure)
            yield

    def finish(self, wait: float = _WAIT_FOR_AN_ERASURE) -> None:
        """Return once no erasure of this user is running or unfinished."""
        with self.kept_off(wait):
            self._store.retry_pending_scrub()

    def import_lock(self, wait: float, busy: str) -> AbstractContextManager[None]:
        """Held for the whole of an import, which would write back what is forgotten meanwhile."""
        name = (*self._store.namespace(self._owner, "memories"), "import")
        return self._store.lock(name, wait=wait, busy=busy)

    def _lock(self, wait: float = _WAIT_FOR_AN_ERASURE) -> AbstractContextManager[None]:
        busy = "Something is still being erased. Try again in a moment."
        name = self._store.namespace(self._owner, "erasures")
        return self._store.lock(name, wait=wait, busy=busy)

    def _planner(self) -> Planner:
        return Planner(self._store, self._owner, self.memories, self.threads)

    def _still_there(self, plan: ForgetPlan) -> ForgetPlan:
        """The plan, less whatever this user does not have by now."""
        threads = {record.id for record in self.threads.records()}
        left = {m.id for m in self.memories.get_many(some.id for some in plan.wordings)}
        plan = replace(
            plan,
            memories=tuple(self.memories.get_many(memory.id for memory in plan.memories)),
            wordings=tuple(some for some in plan.wordings if some.id in left),
        )
        return replace(plan, mentions=plan.among(m for m in plan.mentions if m.thread in threads))

    def _readable_erasure(self) -> Erasure | None:
        with suppress(StorageError):  # a damaged record must not stand in the way of a new one
            return pending.load(self._store, self._owner)
        return None

    def _wait_for_writers(self) -> None:
        """A reply that is being written may repeat the fact, or save it again."""
        busy = "Nothing was forgotten, because an import is running. Try again when it ends."
        with self.import_lock(_WAIT_FOR_WRITERS, busy):
            pass
        try:
            for record in self.threads.records():
                if record.stale_checkpoint:
                    with self.threads.chat(record.id).lock(_WAIT_FOR_WRITERS):
                        pass
        except BusyError:
            raise BusyError(
                "Nothing was forgotten, because a reply is being written in one of your chats. "
                "Stop it or let it finish, then try again."
            ) from None

    def _host_may_hold(self, record: ThreadRecord, mentions: bool) -> bool:
        """Our tools' results list memories and excerpts, and a host's checkpoints keep them."""
        if not record.hosted or mentions:
            return record.hosted
        calls = (call for m in self.threads.chat(record.id).messages() for call in calls_of(m))
        return any(call["name"] in MEMORY_TOOLS for call in calls)

    def _others_records(self, ours: set[str]) -> tuple[str, ...]:
        items = self._store.items(self._store.namespace(self._owner, "memories"))
        unencoded = self._store.layout.unencoded(self._owner)
        elsewhere = self._store.items(unencoded) if unencoded else []
        return (*(i.key for i in items if i.key not in ours), *(i.key for i in elsewhere))

    def _begin(self, erasure: Erasure, erased: list[str] | None = None) -> Receipt:
        pending.save(self._store, erasure)
        self._carry_out(erasure, erased)
        return erasure.receipt

    def _carry_out(self, erasure: Erasure, erased: list[str] | None = None) -> None:
        """`erased` are the texts that go. Without them, the files are rebuilt to make sure."""
        self._planner().drop_cached()
        self.memories.delete(erasure.receipt.memories)
        if erasure.preferences:
            self.memories.preferences.clear()
            for kind in ("imports", "account"):
                for item in self._store.items(self._store.namespace(self._owner, kind)):
                    self._store.delete(item.namespace, item.key)
        fingerprints = Fingerprints(self._store, self._owner)
        with self.memories.index.lock():
            for memory in self.memories.get_many(erasure.wordings):
                gone = erasure.wordings[memory.id]
                if kept := [w for w in wordings(memory) if fingerprint(w.fact) not in gone]:
                    fingerprints.remove([memory])
                    self.memories.put(as_it_was(memory, kept))
            if not self.memories.index.cache.snapshot().rows:  # leave no trace of the user
                self.memories.index.cache.delete_journal()
                fingerprints.clear()
        records, deleted = self.threads.records(), set(erasure.threads)
        self.threads.remove([record for record in records if record.id in deleted])
        for record in records:
            with suppress(NotFoundError):  # it was deleted meanwhile
                if record.id not in deleted:
                    self._clean(record, erasure)
        try:
            self._store.scrub(erased)
        except UncleanError:
            pending.delete(self._store, self._owner)
            raise
        pending.delete(self._store, self._owner)
        self._store.scrub(erased=())  # that record had the user's id
        log.info("Erased %s", erasure.receipt)

    def _clean(self, record: ThreadRecord, erasure: Erasure) -> None:
        chat, ids = self.threads.chat(record.id), set(erasure.passages.get(record.id, []))
        if ids:
            self.threads.upgrade([record], must=True)
            first = [message for part in chat.numbered([0]).values() for message in part]
            title = passages.cut_title(record, first, ids)
            chat.edit(lambda messages: passages.cut(messages, ids), title=title)
        if record.id in erasure.receipt.host_threads:
            chat.update(stale_host=True)
        met = set(erasure.receipt.memories)
        if record.id == erasure.asked_in:
            met.add(question.DESCRIBED)
        if not met.isdisjoint(record.pending_forget.values()):
            self.threads.upgrade([chat.record()], must=True)
            question.close_as_forgotten(chat, met, erasure.receipt)
        if ids or record.stale_checkpoint:
            self.threads.drop_checkpoint(chat)
