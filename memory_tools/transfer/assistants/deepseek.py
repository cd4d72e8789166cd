"""DeepSeek's `conversations.json`, or a file of its newer `chat_sessions`."""

from typing import Any

from memory_tools.transfer.assistants.transcript import Said, Transcript, live_branch, time_of

NAME = "DeepSeek"

_ROLES = {"REQUEST": "user", "RESPONSE": "assistant", "TEMPLATE_RESPONSE": "assistant"}


def is_a_chat(chat: dict[str, Any]) -> bool:
    return "inserted_at" in chat and ("mapping" in chat or "messages" in chat)


def read(chat: dict[str, Any]) -> Transcript:
    nodes = chat.get("mapping") or {
        str(message["id"]): {"parent": str(message.get("parent_id")), "message": message}
        for message in chat.get("messages") or []
    }
    messages = {id: _said(id, node["message"]) for id, node in nodes.items() if node.get("message")}
    parents = {id: node.get("parent") for id, node in nodes.items()}
    leaf = str(chat.get("current_message_id") or chat.get("current_node"))
    times = time_of(chat["inserted_at"]), time_of(chat.get("updated_at"))
    return Transcript(
        chat.get("id"), chat.get("title"), *times, live_branch(messages, parents, leaf)
    )


def _said(id: str, message: dict[str, Any]) -> Said:
    parts = [part for part in message.get("fragments") or [] if part.get("type") in _ROLES]
    text = "\n\n".join(part.get("content") or "" for part in parts)
    return Said(
        id, _ROLES[parts[0]["type"]] if parts else "", time_of(message.get("inserted_at")), text
    )
