"""Claude's `conversations.json`."""

from typing import Any

from memory_tools.transfer.assistants.transcript import Said, Transcript, live_branch, time_of

NAME = "Claude"


def is_a_chat(chat: dict[str, Any]) -> bool:
    return "chat_messages" in chat


def read(chat: dict[str, Any]) -> Transcript:
    messages: dict[str, Said] = {}
    parents: dict[str, str | None] = {}
    above = None
    for number, message in enumerate(chat["chat_messages"] or []):
        id = message.get("uuid") or str(number)
        role = "user" if message["sender"] == "human" else message["sender"]
        messages[id] = Said(id, role, time_of(message.get("created_at")), _text(message))
        parents[id] = message.get("parent_message_uuid") or above  # older exports name none
        above = id
    return Transcript(
        chat.get("uuid"),
        chat.get("name"),
        time_of(chat.get("created_at")),
        time_of(chat.get("updated_at")),
        live_branch(messages, parents, chat.get("current_leaf_message_uuid")),
    )


def _text(message: dict[str, Any]) -> str:
    """Its own `text` may hold reasoning too, so that serves only if it has no blocks."""
    if blocks := message.get("content"):
        texts = (block.get("text") for block in blocks if block.get("type") == "text")
        return "\n\n".join(filter(None, texts))
    return message.get("text") or ""
