"""The record of each import, from which it can be undone. It holds ids and times, and no text."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Any

from memory_tools.base import clock
from memory_tools.base.errors import NotFoundError
from memory_tools.base.receipt import Receipt, counted
from memory_tools.chats.record import ThreadRecord
from memory_tools.context import project_of
from memory_tools.forgetting.erasure import Erasure
from memory_tools.memories.memory import Memory, fingerprint
from memory_tools.search.cache import collector_paused
from memory_tools.store.store import FORMAT, readable
from memory_tools.transfer.plan import ImportPlan
from memory_tools.user_memory import UserMemory

Record = dict[str, Any]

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
    read: tuple[str, ...] = ()
    """Those of them that have been looked through for facts."""

    def __str__(self) -> str:
        when = f"{self.at.astimezone():%Y-%m-%d %H:%M}"
        return f"{when}, {self.format}: {_both(self.memories, len(self.chats))}"


@dataclass(frozen=True)
class Undone:
    memories: int
    chats: int
    kept: int
    """How many memories and chats stay, because they were changed or brought again since."""

    def __str__(self) -> str:
        kept = f" {self.kept:,} that you have changed since stayed." if self.kept else ""
        return f"Took back {_both(self.memories, self.chats)}.{kept}"


class PastImports:
    def __init__(self, memory: UserMemory) -> None:
        self._memory, self._memories, self._store = memory, memory.memories, memory.store
        self._namespace = memory.store.namespace(memory.owner, "imports")

    def all(self) -> list[PastImport]:
        """The newest first."""
        found = (_past(item.key, item.value) for item in self._store.items(self._namespace))
        return sorted(found, key=lambda past: past.at, reverse=True)

    def with_projects(self) -> list[PastImport]:
        """The same, each with what it put in other projects, since undoing takes that too."""
        whole = {past.id: past for past in self.all()}
        for part in (past for other in self._others() for past in other.all() if past.id in whole):
            ours = whole[part.id]
            whole[part.id] = replace(
                ours, memories=ours.memories + part.memories, chats=ours.chats + part.chats
            )
        return list(whole.values())

    def _others(self) -> list["PastImports"]:
        ids = set(self._memory.projects.ids()) - {project_of(self._memory.owner)}
        return [PastImports(self._memory.within(id)) for id in sorted(ids)]

    def note(self, id: str, plan: ImportPlan) -> None:
        """Call it before the import writes, so that one that is cut short can be undone too."""
        replaced = self._memories.get_many(entry.memory.id for entry in plan.newer)
        value = {
            "v": FORMAT,
            "at": clock.now().isoformat(),
            "format": plan.contents.format,
            "memories": {e.memory.id: e.memory.updated_at.isoformat() for e in plan.entries},
            "replaced": {m.id: [m.updated_at.isoformat(), m.pinned] for m in replaced},
            "chats": [
                [new.chat.thread.id, new.numbers.stop, new.chat.thread.updated_at.isoformat()]
                for new in plan.chats
            ],
            "known": plan.known_ids,
            "known_chats": plan.chats_known,
            "extended": {
                ours.id: [ours.length, ours.updated_at.isoformat()]
                for new in plan.chats
                if (ours := new.ours)
            },
            "preferences": {name: fingerprint(repr(v)) for name, v in plan.preferences.items()},
        }
        for old in self.all()[_KEPT - 1 :]:
            self._store.delete(self._namespace, old.id)
        self._store.put(self._namespace, id, value, index=False)

    def undo(self, id: str | None) -> Undone:
        """It is carried out as an erasure, so the next start finishes it after a crash."""
        memory, busy = self._memory, "An import is running. Undo it when it has ended."
        with memory.no_erasure_running(), memory.eraser.import_lock(3, busy), collector_paused():
            ids = [past.id for past in self.all()]
            if not ids or id not in (None, *ids):
                raise NotFoundError("There is no such import to undo. List the imports to check.")
            # What it put in projects goes first, so that after a crash it can be undone again.
            id, parts = id or ids[0], [*self._others(), self]
            done = [part._undo(id) for part in parts if part._store.get(part._namespace, id)]
        return Undone(*map(sum, zip(*map(astuple, done), strict=True)))

    def _undo(self, id: str) -> Undone:
        memory, ids = self._memory, [past.id for past in self.all()]
        items = self._store.get_many(self._namespace, ids[: ids.index(id) + 1])
        *later, (id, ours) = ((item.key, item.value) for item in items)
        brought, ends = ours["memories"], {chat[0]: chat for chat in ours["chats"]}
        memories = self._memories.get_many(brought)
        chats = [record for record in memory.threads.records() if record.id in ends]
        going = {m.id for m in memories if _is_as_imported(m, ours)}
        going_chats = {c.id for c in chats if _chat_is_as_imported(c, ends[c.id], ours["at"])}
        for key, theirs in reversed(later):
            self._hand_over(ours, going, going_chats, key, theirs)

        replaced, extended = ours["replaced"], ours["extended"]
        erasure = Erasure(
            memory.owner,
            Receipt(tuple(going - replaced.keys())),
            threads=tuple(going_chats - extended.keys()),
            records=(("imports", id),),
            reverted={id: replaced[id] for id in going & replaced.keys()},
            defaults=self._as_it_set(ours["preferences"]),
            only=project_of(memory.owner),
            cut_back={id: extended[id] for id in going_chats & extended.keys()},
        )
        memory.eraser.begin(erasure)
        kept = len(memories) - len(going) + len(chats) - len(going_chats)
        return Undone(len(going), len(going_chats), kept)

    def _as_it_set(self, noted: Any) -> tuple[str, ...]:
        """The preferences that have not changed since. Format 2 noted one hash, of them all."""
        now = replace(self._memories.preferences.own(), passages=None)  # a no to those stays
        if not isinstance(noted, dict):
            return tuple(now.changed()) if noted == fingerprint(repr(now.to_json())) else ()
        return tuple(k for k, v in now.changed().items() if noted.get(k) == fingerprint(repr(v)))

    def mark_read(self, chats: Iterable[str]) -> None:
        """Note that the person has been shown the facts that the model finds in these."""
        ids = set(chats)
        with self._memory.eraser.import_lock(60, "An import is running. Try again when it ends."):
            for item in self._store.items(self._namespace):
                ours = ids.intersection(chat[0] for chat in item.value["chats"])
                value = item.value | {"read": sorted(ours.union(item.value.get("read", ())))}
                self._store.put(self._namespace, item.key, value, index=False)

    def _hand_over(
        self, ours: Record, memories: set[str], chats: set[str], key: str, theirs: Record
    ) -> None:
        """Leave to a later import those that it holds too. Undoing that one will remove them."""
        held = memories.intersection(theirs.get("known", ()))
        known = chats.intersection(theirs.get("known_chats", ()))
        starts = {id: length for id, (length, _) in theirs["extended"].items()}
        extended = {id for id, length, *_ in ours["chats"] if starts.get(id) == length}
        memories -= held
        chats -= known
        ends = _some(theirs["extended"], starts.keys() - extended)
        more = {
            "memories": theirs["memories"] | _some(ours["memories"], held),
            "replaced": theirs["replaced"] | _some(ours["replaced"], held),
            "extended": ends | _some(ours["extended"], known | extended),
            "chats": [c for c in theirs["chats"] if c[0] not in known]
            + [c for c in ours["chats"] if c[0] in known],
        }
        if theirs | more != theirs:
            self._store.put(self._namespace, key, theirs | more, index=False)


def _is_as_imported(memory: Memory, record: Record) -> bool:
    # The release that noted no "known" noted no `repeats` either. A list seldom brings a pin.
    pinned_by_hand = "known" not in record and memory.pinned and memory.source.kind == "import"
    vouched_for = memory.repeats or pinned_by_hand
    return memory.updated_at.isoformat() == record["memories"][memory.id] and not vouched_for


def _chat_is_as_imported(chat: ThreadRecord, entry: list[Any], at: str) -> bool:
    """One that has been written in, edited or renamed since, or is in a turn, stays whole."""
    _, length, *its_own_time = entry
    latest = max(map(datetime.fromisoformat, [at, *its_own_time]))
    renamed = chat.renamed_at and chat.renamed_at > at
    changed = chat.length > length or chat.updated_at > latest or renamed
    return not (changed or chat.stale_checkpoint)


def _some(values: Record, keys: set[str]) -> Record:
    return {key: values[key] for key in keys & values.keys()}


def _past(id: str, value: dict[str, Any]) -> PastImport:
    at, read = datetime.fromisoformat(readable(value)["at"]), tuple(value.get("read", ()))
    chats = tuple(chat[0] for chat in value["chats"])
    return PastImport(id, at, value["format"], len(value["memories"]), chats, read)


def _both(memories: int, chats: int) -> str:
    parts = [counted(memories, "memory", "memories")] if memories or not chats else []
    return " and ".join(parts + ([counted(chats, "chat")] if chats else []))
