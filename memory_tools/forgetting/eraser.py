"""Erases one user's memories, and their mentions in that user's chats.

No store has transactions that span what this touches. So the work is first written down, and each
step after that can be repeated without harm: after a crash, whoever comes next does them again.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from memory_tools.base.errors import BusyError, NotFoundError, StorageError
from memory_tools.base.receipt import Receipt
from memory_tools.chats.messages import MEMORY_TOOLS, calls_of
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Threads
from memory_tools.context import Context, namespace, unencoded_namespace
from memory_tools.forgetting import passages, pending, question
from memory_tools.forgetting.pending import Erasure
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.forgetting.planner import Planner
from memory_tools.memories.fingerprints import Fingerprints
from memory_tools.memories.memories import Memories
from memory_tools.storage.checkpoints import Checkpoints
from memory_tools.storage.store import Store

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

    def plan(self, ids: Iterable[str]) -> ForgetPlan:
        return self._planner().plan([self.memories.get(id) for id in dict.fromkeys(ids)])

    def forget(self, plan: ForgetPlan) -> Receipt:
        with self._lock():
            if unfinished := self._readable_erasure():
                self._carry_out(unfinished)
            going = self.memories.get_many(memory.id for memory in plan.memories)
            if not going:
                return Receipt()
            self._wait_for_writers()
            self.threads.upgrade(self.threads.records(), must=True)
            ids = tuple(memory.id for memory in going)
            roles: defaultdict[str, dict[str, str]] = defaultdict(dict)
            spared = {mention.id for mention in plan.mentions if not mention.ticked}
            # These include what was said while the person was reading the plan.
            for thread, passage in self._planner().sure_passages(going):
                if passage.id not in spared:
                    roles[thread][passage.id] = passage.role
            for mention in plan.mentions:
                if mention.ticked and not set(ids).isdisjoint(mention.memories):
                    roles[mention.thread][mention.id] = mention.role
            counts = [sum(role != "tool" for role in found.values()) for found in roles.values()]
            hosts = [r.id for r in self.threads.records() if self._host_may_hold(r, r.id in roles)]
            receipt = Receipt(ids, sum(counts), sum(map(bool, counts)), host_threads=tuple(hosts))
            to_cut = {thread: list(found) for thread, found in roles.items()}
            return self._begin(Erasure(self._owner, receipt, to_cut))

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
                self._carry_out(erasure)
            yield

    def finish(self, wait: float = _WAIT_FOR_AN_ERASURE) -> None:
        """Return once no erasure of this user is running or unfinished."""
        with self.kept_off(wait):
            pass

    def import_lock(self, wait: float, busy: str) -> AbstractContextManager[None]:
        """Held for the whole of an import, which would write back what is forgotten meanwhile."""
        name = (*namespace(self._owner, "memories"), "import")
        return self._store.lock(name, wait=wait, busy=busy)

    def _lock(self, wait: float = _WAIT_FOR_AN_ERASURE) -> AbstractContextManager[None]:
        busy = "Something is still being erased. Try again in a moment."
        name = namespace(self._owner, "erasures")
        return self._store.lock(name, wait=wait, busy=busy)

    def _planner(self) -> Planner:
        return Planner(self._store, self._owner, self.memories, self.threads)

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
        items = self._store.items(namespace(self._owner, "memories"))
        unencoded = unencoded_namespace(self._owner)
        elsewhere = self._store.items(unencoded) if unencoded else []
        return (*(i.key for i in items if i.key not in ours), *(i.key for i in elsewhere))

    def _begin(self, erasure: Erasure) -> Receipt:
        pending.save(self._store, erasure)
        self._carry_out(erasure)
        return erasure.receipt

    def _carry_out(self, erasure: Erasure) -> None:
        self._planner().drop_cached()
        self.memories.delete(erasure.receipt.memories)
        if erasure.preferences:
            self.memories.preferences.clear()
        with self.memories.index.lock():
            if not self.memories.index.cache.snapshot().rows:  # leave no trace of the user
                self.memories.index.cache.delete_journal()
                Fingerprints(self._store, self._owner).clear()
        for record in self.threads.records():
            with suppress(NotFoundError):  # it was deleted meanwhile
                if record.id in erasure.threads:
                    self.threads.remove(self.threads.chat(record.id))
                else:
                    self._clean(record, erasure)
        self.threads.scrub()
        pending.delete(self._store, self._owner)
        self._store.scrub(rebuild=False)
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
        if not set(record.pending_forget.values()).isdisjoint(erasure.receipt.memories):
            self.threads.upgrade([chat.record()], must=True)
            question.close_as_forgotten(chat, erasure.receipt)
        if ids or record.stale_checkpoint:
            self.threads.drop_checkpoint(chat)
