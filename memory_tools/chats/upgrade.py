"""Moves chats from format 1, where they lived in the checkpointer, into the store.

Format 1 also kept the spoken messages in the store, for search. Those records read as a transcript
that lacks only tool calls, so they stand in for a checkpoint that is damaged or gone.
"""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress

from memory_tools.base import progress
from memory_tools.base.errors import NotFoundError, StorageError, log_failure
from memory_tools.chats.chat import Chat
from memory_tools.chats.message import Stored
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.window import to_stored
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import FORMAT

log = logging.getLogger(__name__)

_UPGRADED_QUIETLY = 20


def upgrade(chats: Sequence[Chat], checkpoints: Checkpoints) -> None:
    """Each step can be repeated, so after a kill it just runs again. The old copies stay."""
    for number, chat in enumerate(chats, 1):
        with suppress(NotFoundError), chat.lock(wait=5):
            if chat.record().v < FORMAT:
                _upgrade(chat, checkpoints)
        if len(chats) > _UPGRADED_QUIETLY:
            progress.reporter()(f"Upgrading {len(chats):,} chats", number / len(chats))


def old_checkpoints(record: ThreadRecord) -> list[str]:
    """Format 1 switched between two ids, and a crash could leave a copy under each."""
    return [record.old_checkpoint[:-1] + end for end in "ab"] if record.old_checkpoint else []


def _upgrade(chat: Chat, checkpoints: Checkpoints) -> None:
    record = chat.record()
    if record.old_checkpoint:
        if not (messages := _old_messages(record, checkpoints)):
            return  # it may only be elsewhere, under a wrong setting
        chat.write_over(messages)
        if not {message.id for message in messages} <= {m.id for m in chat.messages()}:
            raise StorageError("A chat did not read back as it was written. Check the store.")
    chat.update(v=FORMAT)
    log.info("Upgraded the chat %s to format %d", chat.id, FORMAT)


def _old_messages(record: ThreadRecord, checkpoints: Checkpoints) -> list[Stored]:
    try:
        return to_stored(checkpoints.read(str(record.old_checkpoint)))
    except StorageError as error:
        checkpoints.read(uuid.uuid4().hex)  # this raises if the whole checkpointer is at fault
        log_failure(log, f"The checkpoint of the chat {record.id} is damaged", error)
        return []
