"""Erases one user's memories, and their mentions in that user's chats.

No store has transactions that span what this touches. So the work is first written down, and each
step after that can be repeated without harm: after a crash, whoever comes next does them again.
"""

import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from memory_tools.base.chores import urgent
from memory_tools.base.errors import BusyError, NotFoundError, StorageError, UncleanError
from memory_tools.base.limits import MAX_FACT, MAX_NAME, checked
from memory_tools.base.receipt import Receipt
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Message
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.window import MEMORY_TOOLS
from memory_tools.context import Context, project_of, within
from memory_tools.forgetting import erasure as pending
from memory_tools.forgetting.erasure import Erasure
from memory_tools.forgetting.everywhere import Everywhere
from memory_tools.forgetting.matcher import Matcher
from memory_tools.forgetting.passages import INSTRUCTIONS
from memory_tools.forgetting.plan import ForgetPlan, Request
from memory_tools.forgetting.planner import Planner
from memory_tools.memories.memory import fingerprint
from memory_tools.search.cache import collector_paused
from memory_tools.store.projects import Projects
from memory_tools.store.store import FORMAT, Store

log = logging.getLogger(__name__)

_WAIT_FOR_WRITERS = 3


class Eraser:
    """Whichever project it is made in, it reaches them all."""

    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._owner = store, owner
        self.everywhere, self._planner = Everywhere(store, owner), Planner(store, owner)

    def plan(
        self, ids: Iterable[str], descriptions: Iterable[str] = (), message: Message | None = None
    ) -> ForgetPlan:
        ids = [checked(id, "memory id", MAX_NAME) for id in ids]
        memories = tuple(self.everywhere.memories(ids))
        for id in set(ids).difference(memory.id for memory in memories):
            raise NotFoundError(f"There is no memory {id!r}. List the memories to see their ids.")
        memories = tuple(self.everywhere.with_twins(memories))
        about = tuple(checked(text, "description", MAX_FACT).strip() for text in descriptions)
        with urgent(), collector_paused():
            return self._planner.planned(Request(memories, about, message)).plan

    def forget(self, plan: ForgetPlan, asked_in: str | None = None) -> Receipt:
        """`asked_in` is the chat whose turn is doing this, and so need not be waited for."""
        with pending.lock(self._store, self._owner), urgent():
            if unfinished := self._readable_erasure():
                self.finish(unfinished)
            plan = self._still_there(plan)
            if not plan.erases_anything:
                return Receipt()
            self.wait_for_writers(asked_in)
            self._leave_format_1()
            cuts = self._planner.cuts(plan)
            counts = {id: sum(cut.role != "tool" for cut in cuts[id].values()) for id in cuts}
            hosts = [
                r.id for chat, r in self.everywhere.chats() if _host_may_hold(chat, r, r.id in cuts)
            ]
            receipt = Receipt(
                tuple(memory.id for memory in plan.memories),
                mentions=sum(counts.values()),
                chats=sum(bool(count) for id, count in counts.items() if id != INSTRUCTIONS),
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
            return self.begin(erasure, [*facts, *words, *said])

    def erase_everything(self, only: str | None = None) -> Receipt:
        """`only` is the id of a project, to erase just that."""
        with pending.lock(self._store, self._owner):
            if only and (unfinished := self._readable_erasure()):
                self.finish(unfinished)
            self.wait_for_writers()
            ids, records, hosts, kept = [], [], [], list[str]()
            for space in self.everywhere.spaces(only):
                ids += (own := [memory.id for memory in space.memories.all(include_expired=True)])
                records += (chats := space.threads.records())
                hosts += [
                    *(chat.id for chat in chats if chat.hosted),
                    *space.threads.of_hosts.all(),
                ]
                kept += self._others_records(space.owner, ours=set(own))
            receipt = Receipt(tuple(ids), chats_deleted=len(records), kept=tuple(kept))
            receipt = replace(receipt, host_threads=tuple(dict.fromkeys(hosts)))
            threads = tuple(record.id for record in records)
            return self.begin(
                Erasure(self._owner, receipt, threads=threads, everything=True, only=only)
            )

    def begin(self, erasure: Erasure, erased: list[str] | None = None) -> Receipt:
        """Write it down and carry it out, under the lock. `erased` are the texts that go."""
        pending.save(self._store, erasure)
        self._carry_out(erasure, erased)
        return erasure.receipt

    def finish(self, erasure: Erasure) -> None:
        """Carry out one that was interrupted, under the lock."""
        log.info("Finishing an erasure that was interrupted")
        with suppress(UncleanError):  # that will be retried, and need not stop anything else
            self._carry_out(erasure)
        if erasure.asked_in:  # its turn has died, so the receipt is ours to leave
            chat = self.everywhere.chat(erasure.asked_in)
            for last in chat.shown_turn()[-1:]:
                if any(call.is_erased and not call.result for call in last.calls):
                    chat.append([last.closed(erasure.receipt.as_outcome())])

    def import_lock(self, wait: float, busy: str) -> AbstractContextManager[None]:
        """Held for the whole of an import, which would write back what is forgotten meanwhile."""
        name = (*self._store.namespace(within(self._owner), "memories"), "import")
        return self._store.lock(name, wait=wait, busy=busy)

    def wait_for_writers(self, but_in: str | None = None) -> None:
        """A reply that is being written may repeat the fact, or save it again."""
        busy = "Nothing was forgotten, because an import is running. Try again when it ends."
        with self.import_lock(_WAIT_FOR_WRITERS, busy):
            pass
        try:
            for chat, record in self.everywhere.chats():
                if record.stale_checkpoint and record.id != but_in:
                    with chat.lock(_WAIT_FOR_WRITERS):
                        pass
        except BusyError:
            raise BusyError(
                "Nothing was forgotten, because a reply is being written in one of your chats. "
                "Stop it or let it finish, then try again."
            ) from None

    def _still_there(self, plan: ForgetPlan) -> ForgetPlan:
        """The plan, less whatever this user does not have by now."""
        threads = {INSTRUCTIONS, *(record.id for record in self.everywhere.records())}
        left = {m.id for m in self.everywhere.memories(some.id for some in plan.wordings)}
        plan = replace(
            plan,
            memories=tuple(self.everywhere.memories(memory.id for memory in plan.memories)),
            wordings=tuple(some for some in plan.wordings if some.id in left),
        )
        return replace(plan, mentions=plan.among(m for m in plan.mentions if m.thread in threads))

    def _readable_erasure(self) -> Erasure | None:
        with suppress(StorageError):  # a damaged record must not stand in the way of a new one
            return pending.load(self._store, self._owner)
        return None

    def _leave_format_1(self) -> None:
        """A chat whose old checkpoint was not found must not get erased text back from it later."""
        for chat, record in self.everywhere.chats():
            if record.v < FORMAT or record.old_checkpoint:
                if not self._store.checkpoints:
                    raise StorageError("Some chats are in an old format. Run `remembrancer setup`.")
                chat.update(v=FORMAT)

    def _others_records(self, owner: Context, ours: set[str]) -> tuple[str, ...]:
        items = self._store.items(self._store.namespace(owner, "memories"))
        unencoded = self._store.layout.unencoded(owner)
        elsewhere = self._store.items(unencoded) if unencoded else []
        return (*(i.key for i in items if i.key not in ours), *(i.key for i in elsewhere))

    def _carry_out(self, erasure: Erasure, erased: list[str] | None = None) -> None:
        """With no `erased` texts to look for in the files, they are rebuilt to make sure."""
        self._planner.drop_cached()
        for space in self.everywhere.spaces(erasure.only):
            space.erase(erasure)
            if erasure.everything and (project := project_of(space.owner)):
                Projects(self._store, self._owner).unlist(project)
                space.delete_all(but=())  # what was written just before it took no more
        with self._store.scrubbed_after(erased):
            pending.delete(self._store, self._owner)
        log.info("Erased %s", erasure.receipt)


def _host_may_hold(chat: Chat, record: ThreadRecord, mentions: bool) -> bool:
    """Our tools' results list memories and excerpts, and a host's checkpoints keep them."""
    if not record.hosted or mentions:
        return record.hosted
    return any(call.name in MEMORY_TOOLS for message in chat.messages() for call in message.calls)
