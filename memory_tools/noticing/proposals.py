"""Noticing in past chats. It saves nothing: old words may no longer hold, so a person chooses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from threading import Event

from langchain_core.language_models import BaseChatModel

from memory_tools.base import progress
from memory_tools.base.credentials import MASK, credential_in
from memory_tools.base.receipt import counted
from memory_tools.chats.message import Message
from memory_tools.chats.threads import Threads
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Source, fingerprint, wordings
from memory_tools.noticing.notes import notes_in
from memory_tools.noticing.questions import ask

_MOST_READ_IN_A_CHAT = 20
_NOT_TO_KEEP = ("DONT_REMEMBER", "FORGET")


@dataclass(frozen=True)
class Proposal:
    """To keep it, pass the first three to `memories.save`."""

    fact: str
    at: datetime
    source: Source
    said: str
    """The message that states it."""


def proposals(
    model: BaseChatModel,
    memories: Memories,
    threads: Threads,
    ids: Sequence[str],
    stop: Event,
    read: list[str],
) -> Iterator[Proposal]:
    """The facts that the user's messages state, less those that a memory says or once said."""
    known = {fingerprint(w.fact) for m in memories.all(include_expired=True) for w in wordings(m)}
    chats = [_users_messages(threads, id) for id in ids]
    task, total, done = f"Reading {counted(len(ids), 'chat')}", sum(map(len, chats)), 0
    for id, messages in zip(ids, chats, strict=True):
        earlier = ""
        for message, text in messages:
            if stop.is_set():
                return
            progress.reporter()(task, done / total)
            notes, earlier, done = notes_in(model, text, earlier), text, done + 1
            new = [note for note in notes if fingerprint(note) not in known and _may_be_saved(note)]
            if new and not ask(model, "intent", text).upper().startswith(_NOT_TO_KEEP):
                known.update(map(fingerprint, new))
                source = Source("chat", message.thread, message.id)
                yield from (Proposal(note, message.at, source, message.text) for note in new)
        read.append(id)
    progress.reporter()(task, 1)


def _users_messages(threads: Threads, id: str) -> list[tuple[Message, str]]:
    """Each with its text as a model may see it."""
    gate = threads.gate()
    said = threads.messages(id) if gate.record(id) else []  # it may have been deleted since
    allowed = ((m, gate.text(id, m.at, m.text)) for m in said if m.role == "user")
    return [(message, text) for message, text in allowed if text][:_MOST_READ_IN_A_CHAT]


def _may_be_saved(note: str) -> bool:
    return MASK not in note and not credential_in(note)
