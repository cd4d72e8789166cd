"""Writes and reads our own export: one JSON file that restores whole."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage
from pydantic import ValidationError

from memory_tools.base.errors import InputError
from memory_tools.chats import messages as transcript
from memory_tools.chats.messages import MEMORIES_USED, SENT_AT
from memory_tools.chats.records import Thread
from memory_tools.memories.memory import Memory, from_record, to_record
from memory_tools.transfer import archive_format as shape
from memory_tools.transfer.contents import Chat, Contents, Entry


def write(memories: Sequence[Memory], chats: Sequence[Chat]) -> str:
    """The same data always gives the same bytes, so that two exports can be compared."""
    document = {
        "format": shape.NAME,
        "version": shape.VERSION,
        "memories": [_memory_json(memory) for memory in memories],
        "chats": [_chat_json(chat) for chat in chats],
    }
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
    return Contents("a Remembrancer export", entries, [_chat(chat) for chat in archive.chats])


def _memory_json(memory: Memory) -> dict[str, Any]:
    record = to_record(memory)
    return {"id": memory.id} | {key: record[key] for key in record if key != "v"}


def _chat_json(chat: Chat) -> dict[str, Any]:
    return {
        "id": chat.thread.id,
        "title": chat.thread.title,
        "created_at": chat.thread.created_at.isoformat(),
        "updated_at": chat.thread.updated_at.isoformat(),
        "pending_forget": dict(sorted(chat.pending_forget.items())),
        "messages": [_message_json(*pair) for pair in transcript.exchanges(chat.messages)],
    }


def _message_json(message: AnyMessage, results: list[ToolMessage]) -> dict[str, Any]:
    answers = {result.tool_call_id: _result_json(result) for result in results}
    calls = [
        {"id": c["id"], "name": c["name"], "args": c["args"], "result": answers.get(str(c["id"]))}
        for c in transcript.calls_of(message)
    ]
    optional = {"memories_used": message.response_metadata.get(MEMORIES_USED), "tool_calls": calls}
    return {
        "id": message.id,
        "role": transcript.role_of(message),
        "at": transcript.sent_at(message).isoformat(),
        "text": str(message.text),
    } | {key: value for key, value in optional.items() if value}


def _result_json(result: ToolMessage) -> dict[str, Any]:
    outcome = dict(sorted((result.artifact or {}).items()))
    failed = result.status == "error"
    return {"id": result.id, "text": str(result.text), "failed": failed, "outcome": outcome}


def _chat(chat: shape.Chat) -> Chat:
    thread = Thread(chat.id, chat.title, chat.created_at, chat.updated_at)
    messages = [part for message in chat.messages for part in _messages(message)]
    return Chat(thread, messages, chat.pending_forget)


def _messages(message: shape.Message) -> Iterator[AnyMessage]:
    """The message, then the results of its tool calls."""
    notes: dict[str, Any] = {SENT_AT: message.at.isoformat()}
    if message.role == "user":
        yield HumanMessage(message.text, id=message.id, response_metadata=notes)
        return
    notes[MEMORIES_USED] = message.memories_used
    calls = [ToolCall(id=call.id, name=call.name, args=call.args) for call in message.tool_calls]
    yield AIMessage(message.text, id=message.id, tool_calls=calls, response_metadata=notes)
    for call in message.tool_calls:
        if result := call.result:
            yield ToolMessage(
                result.text,
                id=result.id,
                tool_call_id=call.id,
                name=call.name,
                artifact=result.outcome.model_dump(mode="json", exclude_none=True),
                status="error" if result.failed else "success",
            )
