"""Compares a file's contents with what a user has, and adds what is missing.

Nothing is written until the whole file has been read. Whatever is already there is recognised, so
an import that was interrupted is finished by running it again.
"""

from dataclasses import replace

from memory_tools import progress
from memory_tools.errors import NotFoundError
from memory_tools.facts.memory import Memory, fingerprint, wordings
from memory_tools.facts.records import MemoryRecords
from memory_tools.receipt import counted
from memory_tools.store import batches
from memory_tools.threads.records import ThreadRecords
from memory_tools.threads.transcript import spoken
from memory_tools.transfer.contents import Chat, Contents, Entry
from memory_tools.transfer.report import ImportReport, Skipped


class Importer:
    def __init__(self, memories: MemoryRecords, threads: ThreadRecords) -> None:
        self._memories = memories
        self._threads = threads

    def run(self, contents: Contents, *, write: bool) -> ImportReport:
        """With `write` off, this is the preview."""
        report = ImportReport(
            contents.format, skipped=list(contents.skipped), warnings=contents.warnings
        )
        new, newer = self._sort(contents.entries, report)
        chats = [chat for chat in contents.chats if self._lacks(chat)]
        if write:
            new = self._add(new, report)
            for entry in newer:
                self._update(entry.memory)
            for number, chat in enumerate(chats, 1):
                self._restore(chat)
                progress.reporter()(f"Restoring {counted(len(chats), 'chat')}", number / len(chats))
        report.added = [entry.for_report() for entry in new]
        report.updated = [entry.for_report() for entry in newer]
        report.chats_added, report.chats_known = len(chats), len(contents.chats) - len(chats)
        report.skipped.sort(key=lambda skipped: int(skipped.where.split()[-1]))
        return report

    def _sort(self, entries: list[Entry], report: ImportReport) -> tuple[list[Entry], list[Entry]]:
        """The entries that are new, and those that reword a memory. The rest go in the report."""
        stored = {memory.id: memory for memory in self._memories.all()}
        current = {fingerprint(memory.fact) for memory in stored.values()}
        replaced = {fingerprint(old.fact): m for m in stored.values() for old in m.history}
        new, newer, first_seen = [], [], dict[str, str]()
        for entry in entries:
            memory, key = entry.memory, fingerprint(entry.memory.fact)
            twin = stored.get(memory.id) if memory.id else replaced.get(key)
            if twin and memory.id and twin.created_at != memory.created_at:
                twin = None  # another memory that happens to have its id
            if key in first_seen:
                reason = f"It repeats {first_seen[key].lower()}."
                report.skipped.append(Skipped(entry.where, reason, memory.fact))
            elif key in current:
                report.known.append(entry.for_report())
            elif twin is None:
                new.append(entry)
            elif memory.id and memory.updated_at > twin.updated_at:
                newer.append(entry)
            else:
                reason = f"It has since been changed to “{twin.fact}”."
                report.skipped.append(Skipped(entry.where, reason, memory.fact))
            first_seen.setdefault(key, entry.where)
        return new, newer

    def _add(self, entries: list[Entry], report: ImportReport) -> list[Entry]:
        task, done, added = f"Importing {counted(len(entries), 'memory', 'memories')}", 0, []
        for batch in batches(entries, 256):
            kept = {memory.fact for memory in self._memories.add_new([e.memory for e in batch])}
            added += [entry for entry in batch if entry.memory.fact in kept]
            # Another process may have saved some of them meanwhile.
            report.known += [e.for_report() for e in batch if e.memory.fact not in kept]
            done += len(batch)
            progress.reporter()(task, done / len(entries))
        return added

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
