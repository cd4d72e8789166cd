"""Open WebUI's `chat-export-….json`."""

from typing import Any

from memory_tools.transfer.assistants.marks import as_seen
from memory_tools.transfer.assistants.transcript import Said, Transcript, live_branch, time_of

NAME = "Open WebUI"


def is_a_chat(record: dict[str, Any]) -> bool:
    chat = record.get("chat", record)  # in the older form, the record is the chat itself
    return isinstance(chat, dict) and isinstance(chat.get("history"), dict)


def read(record: dict[str, Any]) -> Transcript:
    chat = record.get("chat", record)
    nodes = chat["history"].get("messages") or {}
    messages = {id: _said(id, message) for id, message in nodes.items()}
    parents = {id: message.get("parentId") for id, message in nodes.items()}
    return Transcript(
        record.get("id") or chat.get("id"),
        record.get("title") or chat.get("title"),
        time_of(record.get("created_at") or chat.get("timestamp")),
        time_of(record.get("updated_at")),
        live_branch(messages, parents, chat["history"].get("currentId")),
        owner=record.get("user_id"),
    )


def _said(id: str, message: dict[str, Any]) -> Said:
    role, text = message.get("role", ""), message.get("content") or ""
    if role == "assistant":
        replies = (item for item in message.get("output") or [] if item.get("type") == "message")
        parts = (part.get("text") for item in replies for part in item.get("content") or [])
        text = as_seen(text).strip() or "\n\n".join(filter(None, parts))
    return Said(id, role, time_of(message.get("timestamp")), text)
