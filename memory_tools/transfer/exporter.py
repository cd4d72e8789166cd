"""Gathers all that one user has, for the writer of a format."""

from memory_tools.base.errors import InputError
from memory_tools.chats.messages import plain
from memory_tools.chats.records import ThreadRecords
from memory_tools.memories.records import MemoryRecords
from memory_tools.transfer import Format, archive, markdown, tables
from memory_tools.transfer.contents import Chat


def export(memories: MemoryRecords, threads: ThreadRecords, format: Format) -> str:
    facts = sorted(memories.all(), key=lambda memory: (memory.created_at, memory.id))
    if format == "csv":
        return tables.write(facts)
    if format not in ("json", "markdown"):
        raise InputError(f'{format!r:.40} is not a format. Use "json", "markdown" or "csv".')
    chats = [
        Chat(thread, [plain(message) for message in messages], thread.pending_forget)
        for thread, messages in threads.each()
    ]
    chats.sort(key=lambda chat: (chat.thread.created_at, chat.thread.id))
    return archive.write(facts, chats) if format == "json" else markdown.write(facts, chats)
