"""The record of each import, from which it can be undone. It holds ids and times, and no text."""

import secrets
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from memory_tools.base import clock
from memory_tools.base.errors import NotFoundError
from memory_tools.base.receipt import counted
from memory_tools.context import Context
from memory_tools.forgetting.eraser import Eraser
from memory_tools.memories.memory import as_it_was, fingerprint, wordings
from memory_tools.store.store import FORMAT, Store, readable
from memory_tools.transfer.plan import ImportPlan

_KEPT = 20


@dataclass(frozen=True)
class PastImport:
    id: str
    at: datetime
    format: str
    memories: int
    """How many it added or updated."""
    chats: tuple[str, ...]
    """The ids of those that it added or added to, the newest first."""

    def __str__(self) -> str:
        when = f"{self.at.astimezone():%Y-%m-%d %H:%M}"
        return f"{when}, {self.format}: {_both(self.memories, len(self.chats))}"


@dataclass(frozen=True)
class Undone:
    memories: int
    chats: int
    kept: int
    """How many memories and chats stay, because they have changed since."""

    def __str__(self) -> str:
        kept = f" {self.kept:,} that you have changed since stayed." if self.kept else ""
        return f"Took back {_both(self.memories, self.chats)}.{kept}"


class PastImports:
    def __init__(self, store: Store, owner: Context, eraser: Eraser) -> None:
        self._store, self._namespace = store, store.namespace(owner, "imports")
        self._eraser, self._memories, self._threads = eraser, eraser.memories, eraser.threads

    def all(self) -> list[PastImport]:
        """The newest first."""
        found = (_past(item.key, item.value) for item in self._store.items(self._namespace))
        return sorted(found, key=lambda past: past.at, reverse=True)

    def note(self, plan: ImportPlan) -> str:
        """Call it before the import writes, so that one that is cut short can be undone too."""
        replaced = self._memories.get_many(entry.memory.id for entry in plan.newer)
        value = {
            "v": FORMAT,
            "at": clock.now().isoformat(),
            "format": plan.contents.format,
            "memories": {e.memory.id: e.memory.updated_at.isoformat() for e in plan.entries},
            "replaced": {m.id: [m.updated_at.isoformat(), m.pinned] for m in replaced},
            "chats": [[new.chat.thread.id, new.numbers.stop] for new in plan.chats],
            "extended": {
                ours.id: [ours.length, ours.updated_at.isoformat()]
                for new in plan.chats
                if (ours := new.ours)
            },
            "preferences": plan.preferences and _hashed(plan.contents.preferences),
        }
        for old in self.all()[_KEPT - 1 :]:
            self._store.delete(self._namespace, old.id)
        self._store.put(self._namespace, id := secrets.token_hex(4), value, index=False)
        return id

    def undo(self, id: str | None) -> Undone:
        """Each step can be repeated, so after a crash it can just be asked for again."""
        busy = "An import is running. Undo it when it has ended."
        with self._eraser.kept_off(), self._eraser.import_lock(3, busy):
            known = [past.id for past in self.all() if id in (None, past.id)]
            if not (known and (item := self._store.get(self._namespace, known[0]))):
                raise NotFoundError("There is no such import to undo. List the imports to check.")
            memories, memories_kept = self._undo_memories(item.value)
            chats, chats_kept = self._undo_chats(item.value)
            if item.value["preferences"] == _hashed(self._memories.preferences.get()):
                self._memories.preferences.clear()
            self._store.delete(self._namespace, item.key)
            self._store.scrub(erased=None)
        return Undone(memories, chats, memories_kept + chats_kept)

    def _undo_memories(self, value: dict[str, Any]) -> tuple[int, int]:
        there = self._memories.get_many(value["memories"])
        same = [m for m in there if m.updated_at.isoformat() == value["memories"][m.id]]
        self._memories.delete(memory.id for memory in same if memory.id not in value["replaced"])
        with self._memories.index.lock():
            for memory in (memory for memory in same if memory.id in value["replaced"]):
                at, pinned = value["replaced"][memory.id]
                older = [old for old in wordings(memory) if old.at <= datetime.fromisoformat(at)]
                self._memories.put(replace(as_it_was(memory, older), pinned=pinned))
        return len(same), len(there) - len(same)

    def _undo_chats(self, value: dict[str, Any]) -> tuple[int, int]:
        """A chat that has been written in since stays whole."""
        ends, extended = dict(value["chats"]), value["extended"]
        there = [record for record in self._threads.records() if record.id in ends]
        same = [record for record in there if record.length == ends[record.id]]
        self._threads.remove([record for record in same if record.id not in extended])
        for id in extended.keys() & {record.id for record in same}:
            with self._threads.locked(id) as chat:
                chat.cut_back(extended[id][0], datetime.fromisoformat(extended[id][1]))
                self._threads.drop_checkpoint(chat)
        return len(same), sum(record.length > ends[record.id] for record in there)


def _past(id: str, value: dict[str, Any]) -> PastImport:
    at, chats = datetime.fromisoformat(readable(value)["at"]), value["chats"]
    return PastImport(id, at, value["format"], len(value["memories"]), tuple(c[0] for c in chats))


def _hashed(choices: Any) -> str:
    return fingerprint(repr(asdict(choices)))


def _both(memories: int, chats: int) -> str:
    parts = [counted(memories, "memory", "memories")] if memories or not chats else []
    return " and ".join(parts + ([counted(chats, "chat")] if chats else []))
