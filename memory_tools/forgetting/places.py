"""Every place where a user's text can live. Forgetting, export and "erase everything" walk it.

A new stored field goes on one of the two lists here, or `tests/forgetting/test_places.py` fails.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, ClassVar

from memory_tools.base.credentials import Secrets
from memory_tools.base.errors import NotFoundError
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Threads, Whole
from memory_tools.context import Context
from memory_tools.forgetting import passages
from memory_tools.forgetting.erasure import Erasure
from memory_tools.memories.editing import EditableMemories
from memory_tools.memories.judgements import Judgements
from memory_tools.memories.memory import Memory, fingerprint, wordings
from memory_tools.memories.preferences import Choices
from memory_tools.memories.revisions import restated, with_only
from memory_tools.store.store import Store

NO_TEXT = {
    "memories": "v id updated_at created_at source expires pinned repeats absorbed embedder topic "
    "not_embedded fit sketch moved_to shared_with shared_by history.updated_at "
    "history.source history.expires",
    "threads": "v created_at updated_at length revision pending_forget hidden before_draft undo "
    "replaced edited stale_checkpoint hosted stale_host erasures off_record_since renamed_at "
    "old_checkpoint pinned has_files",
    "host_threads": "v deleted resumed_at seen_at project",
    "messages": "v id role at memories_used passages_used stopped embedder sketches tool_calls.id "
    "not_embedded tool_calls.name tool_calls.result.id tool_calls.result.failed "
    "tool_calls.result.outcome place.file place.page files_in_part",
    "preferences": "v saving past_chats passages",
    "imports": "v at format memories replaced chats known known_chats extended preferences read",
    "reviews": "v wording last_day verdicts",
    "fingerprints": "v id",
    "journals": "v entries embedders",
    "account": "v",
}
"""For each kind of record, the fields that hold only ids, times, counts, hashes and switches."""

NAMES = {"projects": "v name", "groups": "v name"}
"""What the person has called those. A name goes with what it names."""


@dataclass(frozen=True)
class Place:
    store: Store
    owner: Context
    memories: EditableMemories
    threads: Threads

    name: ClassVar[str]
    text: ClassVar[dict[str, str]]
    """For each kind of record, the fields that hold text."""

    def read(self, *, to_search: bool) -> Any:
        """What it holds: `to_search` quickly and with drafts, or else afresh, as it is shown."""
        raise NotImplementedError

    def erase(self, erasure: Erasure) -> None:
        """Carry out its part. That must be safe to repeat."""
        raise NotImplementedError


class Facts(Place):
    name, text = "memories", {"memories": "fact history.fact metadata"}

    def read(self, *, to_search: bool) -> list[Memory]:
        if to_search:
            return self.memories.index.cache.snapshot().entries
        return self.memories.all(include_expired=True)

    def erase(self, erasure: Erasure) -> None:
        self.memories.delete(erasure.receipt.memories)
        for id in {*erasure.wordings, *erasure.reverted}:
            with suppress(NotFoundError):
                self.memories.revise(id, partial(_what_stays, erasure))
        self.memories.remove_traces()
        Judgements(self.store, self.owner).keep_only(self.read(to_search=True))


class Chats(Place):
    """Our checkpoints are a copy of these, and are dropped. A host's are marked as stale."""

    name = "chats"
    text: ClassVar = {
        "threads": "title",
        "messages": "text masked tool_calls.args tool_calls.result.text place.name image",
    }

    def read(self, *, to_search: bool) -> list[Whole]:
        return list(self.threads.each_cached() if to_search else self.threads.each())

    def erase(self, erasure: Erasure) -> None:
        records, deleted = self.threads.records(), set(erasure.threads)
        self.threads.remove([record for record in records if record.id in deleted])
        if erasure.everything:
            self.threads.of_hosts.mark_deleted(self.threads.of_hosts.all())
        for record in (record for record in records if record.id not in deleted):
            with suppress(NotFoundError):  # it was deleted meanwhile
                self._erase_in(record, erasure)

    def _erase_in(self, record: ThreadRecord, erasure: Erasure) -> None:
        chat, ids = self.threads.chat(record.id), set(erasure.passages.get(record.id, []))
        if ids:
            old = [*chat.messages(), *chat.hidden()]
            # A secret was hidden from other chats thanks to its label, which may be going.
            before = Secrets(text for message in old for text in message.texts)
            left = (text for message in old for text in passages.cut(message, ids).texts)
            exposed = before.less(Secrets(left)) if before else before
            title = passages.cut_title(record, next(iter(old), None), ids, exposed)
            chat.rewrite(lambda message: passages.cut(message, ids, exposed), title=title)
        if end := erasure.cut_back.get(record.id):
            chat.update(hidden=[end[0], record.length], updated_at=datetime.fromisoformat(end[1]))
            chat.delete_hidden()
        if record.id in erasure.receipt.host_threads:
            chat.update(stale_host=True, erasures=record.erasures + 1)
        if ids or end or record.stale_checkpoint or record.old_checkpoint:
            self.threads.drop_checkpoint(chat, turn_is_running=record.id == erasure.asked_in)


class Instructions(Place):
    name, text = "choices", {"preferences": "instructions"}

    def read(self, *, to_search: bool) -> Choices:
        return self.memories.preferences.own()

    def erase(self, erasure: Erasure) -> None:
        if not (ids := set(erasure.passages.get(passages.INSTRUCTIONS, []))):
            return
        for item in self.store.items(self.store.namespace(self.owner, "imports")):
            if item.value.get("preferences"):  # it is a hash of them, which could be guessed
                self.store.put(item.namespace, item.key, item.value | {"preferences": False}, False)
        self.memories.preferences.rewrite(lambda text: passages.without(text, ids))


class Places:
    """Those of one project, or those outside any."""

    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self.owner = store, owner
        self.memories, self.threads = EditableMemories(store, owner), Threads(store, owner)
        kinds = (Facts, Chats, Instructions)
        self.all = [kind(store, owner, self.memories, self.threads) for kind in kinds]

    def read(self, *, to_search: bool = False) -> dict[str, Any]:
        """By each place's name. Pass them on as keywords, so that a new one cannot be missed."""
        return {place.name: place.read(to_search=to_search) for place in self.all}

    def erase(self, erasure: Erasure) -> None:
        for place in self.all:
            place.erase(erasure)
        for kind, key in erasure.records:
            self._store.delete(self._store.namespace(self.owner, kind), key)
        for name in erasure.defaults:
            self.memories.preferences.update(**{name: getattr(Choices(), name)})
        if erasure.everything:
            self.delete_all(but=["memories"])  # other programs' records among those stay

    def delete_all(self, but: Collection[str]) -> None:
        """What leads to a host's checkpoints stays until those are cleared."""
        kinds = {*NO_TEXT, *NAMES, *(kind for place in self.all for kind in place.text)}
        for kind in kinds.difference(but, ["host_threads"]):
            for item in self._store.items(self._store.namespace(self.owner, kind)):
                self._store.delete(item.namespace, item.key)


def _what_stays(erasure: Erasure, memory: Memory) -> Memory | None:
    if memory.id in erasure.reverted:
        at, pinned = erasure.reverted[memory.id]
        older = [old for old in wordings(memory) if old.at <= datetime.fromisoformat(at)]
        return with_only(replace(memory, pinned=pinned), older)
    gone = erasure.wordings[memory.id]
    left = with_only(memory, [old for old in wordings(memory) if fingerprint(old.fact) not in gone])
    if left and memory.ended and not left.expired:  # an earlier wording is no truer
        return restated(left, memory.updated_at, memory.source, memory.expires)
    return left
