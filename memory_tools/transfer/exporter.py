"""Gathers all that one user has, for the writer of a format."""

from memory_tools.base.errors import InputError
from memory_tools.chats.threads import Threads
from memory_tools.memories.memories import Memories
from memory_tools.transfer import Format, archive, markdown, tables


def export(memories: Memories, threads: Threads, format: Format) -> str:
    facts = sorted(
        memories.all(include_expired=True), key=lambda memory: (memory.created_at, memory.id)
    )
    if format == "csv":
        return tables.write(facts)
    if format not in ("json", "markdown"):
        raise InputError(f'{format!r:.40} is not a format. Use "json", "markdown" or "csv".')
    chats = sorted(threads.each(), key=lambda chat: (chat[0].created_at, chat[0].id))
    if format == "markdown":
        return markdown.write(facts, chats)
    return archive.write(facts, chats, memories.preferences.get())
