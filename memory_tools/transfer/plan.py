"""Sorts a file's memories into the new, the newer, the known and the skipped."""

from dataclasses import dataclass, field

from memory_tools.memories.memory import Memory, fingerprint
from memory_tools.transfer.contents import Chat, Contents, Entry
from memory_tools.transfer.report import ImportReport, Skipped


@dataclass
class ImportPlan:
    contents: Contents
    chats: list[Chat]
    """Those to restore."""
    new: list[Entry] = field(default_factory=list)
    newer: list[Entry] = field(default_factory=list)
    known: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    preferences: bool = False
    """Whether to take the file's, as we do if the user has set none."""

    def report(self) -> ImportReport:
        return ImportReport(
            self.contents.format,
            added=[entry.for_report() for entry in self.new],
            updated=[entry.for_report() for entry in self.newer],
            known=[entry.for_report() for entry in self.known],
            skipped=sorted(self.contents.skipped + self.skipped, key=_in_file_order),
            chats_added=len(self.chats),
            chats_known=len(self.contents.chats) - len(self.chats),
            warnings=self.contents.warnings,
            preferences=self.preferences,
        )


def plan_import(contents: Contents, stored: list[Memory], chats: list[Chat]) -> ImportPlan:
    plan, first_seen = ImportPlan(contents, chats), dict[str, str]()
    # Our own export brings memories that we may have under the same id; other files, only words.
    by_identity = {(memory.id, memory.created_at): memory for memory in stored}
    by_old_wording = {fingerprint(old.fact): memory for memory in stored for old in memory.history}
    superseded = {
        ours.id
        for entry in contents.entries
        if (ours := by_identity.get((entry.memory.id, entry.memory.created_at)))
        and entry.memory.updated_at > ours.updated_at
    }
    staying = {fingerprint(memory.fact) for memory in stored if memory.id not in superseded}

    for entry in contents.entries:
        memory, words = entry.memory, fingerprint(entry.memory.fact)
        ours = (
            by_identity.get((memory.id, memory.created_at))
            if memory.id
            else by_old_wording.get(words)
        )
        if words in first_seen:
            reason = f"It repeats {first_seen[words].lower()}."
            plan.skipped.append(Skipped(entry.where, reason, memory.fact))
        elif words in staying:
            plan.known.append(entry)
        elif memory.id in superseded:
            plan.newer.append(entry)
        elif ours:
            reason = f"It has since been changed to “{ours.fact}”."
            plan.skipped.append(Skipped(entry.where, reason, memory.fact))
        else:
            plan.new.append(entry)
        first_seen.setdefault(words, entry.where)
    return plan


def _in_file_order(skipped: Skipped) -> tuple[int, str]:
    return len(skipped.where), skipped.where  # so that "Line 9" comes before "Line 10"
