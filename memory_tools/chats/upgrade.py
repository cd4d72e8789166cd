"""Moves a chat from format 1, where it lived in the checkpointer, into the store.

Format 1 also kept the spoken messages in the store, for search. Those records read as a transcript
that lacks only tool calls, so they stand in for a checkpoint that is damaged or gone.
"""

import logging
import uuid
from dataclasses import replace

from langchain_core.messages import AnyMessage

from memory_tools.base.errors import StorageError, log_failure
from memory_tools.chats.chat import Chat
from memory_tools.chats.messages import exchanges
from memory_tools.chats.record import ThreadRecord
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import FORMAT

log = logging.getLogger(__name__)


def upgrade(chat: Chat, checkpoints: Checkpoints, *, must: bool) -> None:
    """Each step can be repeated, so after a kill it just runs again. Hold the chat's lock.

    A checkpoint that cannot be read may only be elsewhere, under a wrong setting. So its chat waits
    in format 1, unless it `must` be upgraded because it is about to be changed.
    """
    record = chat.record()
    if record.v < FORMAT:
        messages = _old_messages(record, checkpoints)
        if record.old_checkpoint and not (messages or must):
            return
        with chat.index.lock():
            _copy(chat, record, messages)
    if record.old_checkpoint:
        delete_old_copy(record, checkpoints)
        chat.update(old_checkpoint=None)
        log.info("Upgraded the chat %s to format %d", chat.id, FORMAT)


def delete_old_copy(record: ThreadRecord, checkpoints: Checkpoints) -> None:
    """Format 1 switched between two ids, and a crash could leave a copy under each."""
    for ending in "ab" if record.old_checkpoint else "":
        checkpoints.delete(str(record.old_checkpoint)[:-1] + ending)


def _old_messages(record: ThreadRecord, checkpoints: Checkpoints) -> list[AnyMessage]:
    try:
        return checkpoints.read(record.old_checkpoint) if record.old_checkpoint else []
    except StorageError as error:
        checkpoints.read(uuid.uuid4().hex)  # this raises if the whole checkpointer is at fault
        log_failure(log, f"The checkpoint of the chat {record.id} is damaged", error)
        return []


def _copy(chat: Chat, record: ThreadRecord, messages: list[AnyMessage]) -> None:
    parts = {n: [message, *results] for n, (message, results) in enumerate(exchanges(messages))}
    chat.put_messages(parts)
    stored = chat.numbered(parts)
    if [part[0].id for part in stored.values()] != [part[0].id for part in parts.values()]:
        raise StorageError("A chat did not read back as it was written. Check the store's health.")
    waiting = record.pending_forget if messages else {}
    chat.put(replace(record, v=FORMAT, length=chat.count_messages(), pending_forget=waiting))
