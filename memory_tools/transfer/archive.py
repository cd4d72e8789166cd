"""Writes and reads our own export: one JSON file that restores whole."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from langchain_core.messages import AnyMessage
from pydantic import ValidationError

from memory_tools.base.errors import InputError
from memory_tools.chats.messages import exchanges
from memory_tools.chats.record import Thread, ThreadRecord
from memory_tools.chats.stored import from_json, to_json
from memory_tools.memories.memory import Memory, from_record, to_record
from memory_tools.memories.preferences import Choices
from memory_tools.transfer import archive_format as shape
from memory_tools.transfer.contents import Chat, Contents, Entry

FORMAT = "a Remembrancer export"

Whole = tuple[ThreadRecord, list[AnyMessage]]
"""A chat to export."""


def write(memories: Sequence[Memory], chats: Sequence[Whole], choices: Choices) -> str:
    """The same data always gives the same bytes, so that two exports can be compared."""
    document = {
        "format": shape.NAME,
        "version": shape.VERSION,
        "memories": [_memory_json(memory) for memory in memories],
        "chats": [_chat_json(*chat) for chat in chats],
    } | ({} if choices == Choices() else {"preferences": asdict(choices)})
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def is_ours(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == shape.NAME


def read(document: dict[str, Any]) -> Contents:
    if isinstance(version := document.get("version"), int) and version > shape.VERSION:
        raise InputError("This export was written by a newer Remembrancer. Upgrade to import it.")
    try:
        archive = shape.Archive.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ").partition(". ")[0]
        raise InputError(
            f"The export is damaged at {place}: {cause}. Mend that, or export again."
        ) from None
    entries = [
        Entry(f"Memory {number}", from_record(memory.id, memory.model_dump(mode="json")))
        for number, memory in enumerate(archive.memories, 1)
    ]
    chats, choices = list(map(_chat, archive.chats)), Choices(**archive.preferences.model_dump())
    return Contents(FORMAT, entries, chats, preferences=choices)


def _memory_json(memory: Memory) -> dict[str, Any]:
    record = to_record(memory)
    return {"id": memory.id} | {key: record[key] for key in record if key != "v"}


def _chat_json(record: ThreadRecord, messages: list[AnyMessage]) -> dict[str, Any]:
    return {
        "id": record.id,
        "title": record.title,
        "created_at": record.created_at.isoformat(),
        "updated_at": record.updated_at.isoformat(),
        "pending_forget": dict(sorted(record.pending_forget.items())),
        "messages": [to_json(*pair) for pair in exchanges(messages)],
    } | ({"off_record_since": record.off_record_since} if record.off_record_since else {})


def _chat(chat: shape.Chat) -> Chat:
    thread = Thread(chat.id, chat.title, chat.created_at, chat.updated_at)
    messages = [part for message in chat.messages for part in from_json(_as_stored(message))]
    since = chat.off_record_since.isoformat() if chat.off_record_since else None
    values = [to_json(*pair) for pair in exchanges(messages)]
    return Chat.of(thread, values, pending_forget=chat.pending_forget, off_record_since=since)


def _as_stored(message: shape.Message) -> dict[str, Any]:
    value = message.model_dump(mode="json", exclude={"tool_calls"}) | {"at": message.at.isoformat()}
    calls = (
        call.model_dump(mode="json", exclude={"args"}, exclude_none=True) | {"args": call.args}
        for call in message.tool_calls
    )
    return value | {"tool_calls": list(calls)}
