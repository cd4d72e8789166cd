"""Gathers all that one user has, for the writer of a format."""

from memory_tools.base.errors import InputError
from memory_tools.chats.record import messages_from
from memory_tools.chats.threads import Threads
from memory_tools.memories.memories import Memories
from memory_tools.transfer import Format, archive, markdown, tables
from memory_tools.transfer.contents import Chat


def export(memories: Memories, threads: Threads, format: Format) -> str:
    facts = sorted(
        memories.all(include_expired=True), key=lambda memory: (memory.created_at, memory.id)
    )
    if format == "csv":
        return tables.write(facts)
    if format not in ("json", "markdown"):
        raise InputError(f'{format!r:.40} is not a format. Use "json", "markdown" or "csv".')
    chats = [
        Chat(
            thread,
            [m for i in items for m in messages_from(i)],
            thread.pending_forget,
            thread.off_record_since,
        )
        for thread, items in threads.each()
    ]
    chats.sort(key=lambda chat: (chat.thread.created_at, chat.thread.id))
    if format == "markdown":
        return markdown.write(facts, chats)
    return archive.write(facts, chats, memories.preferences.get())
