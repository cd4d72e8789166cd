"""Moving a chat or a memory between projects. It is stored there before it leaves here."""

from dataclasses import replace

from memory_tools.base.errors import InputError
from memory_tools.chats.chat import Chat
from memory_tools.chats.threads import Threads
from memory_tools.memories.editing import EditableMemories
from memory_tools.memories.memory import Memory


def move_chat(chat: Chat, source: Threads, target: Threads) -> None:
    """The caller holds the chat's lock. After a crash it is in both, and moving again ends that."""
    record, messages, there = chat.record(), chat.messages(), target.chat(chat.id)
    if record.hosted:
        raise InputError("Another program's agent runs that chat, and decides its project.")
    redacted = {m.id: number for number, m in enumerate(messages) if m.id in record.redacted}
    if (copy := there.find()) and (some := there.messages()) == messages[: len(some)]:
        target.remove([copy])  # a move that was cut short
    target.add_many([(replace(record, redacted=redacted, stale_checkpoint=False), messages)])
    if there.messages() != messages:
        raise InputError(
            "A different copy of that chat is there already. Delete one of them first."
        )
    source.remove([record])
    target.index.embed_soon(there.keys(range(len(messages))))


def move_memory(id: str, source: EditableMemories, target: EditableMemories) -> Memory:
    memory = source.get(id)
    added = target.add_many([replace(memory, shared_with=(), project=None)])
    moved = added[0] if added else target.find(memory.fact)
    if not moved or moved.created_at != memory.created_at:
        raise InputError("A memory there says that already. Forget one of the two, or reword it.")

    def gone(now: Memory) -> Memory | None:
        return None if now == memory else now  # what was changed meanwhile is not lost

    source.revise(id, gone)
    for group in () if memory.expired else memory.shared_with:
        target.share(moved.id, group)
    return target.get(moved.id)
