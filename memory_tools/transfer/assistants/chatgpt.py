"""ChatGPT's `conversations.json`, or one of its shards."""

from typing import Any

from memory_tools.transfer.assistants.transcript import Said, Transcript, live_branch, time_of

NAME = "ChatGPT"


def is_a_chat(chat: dict[str, Any]) -> bool:
    return "mapping" in chat


def read(chat: dict[str, Any]) -> Transcript:
    nodes = chat["mapping"]
    messages = {id: _said(id, node["message"]) for id, node in nodes.items() if node.get("message")}
    parents = {id: node.get("parent") for id, node in nodes.items()}
    return Transcript(
        chat.get("conversation_id") or chat.get("id"),
        chat.get("title"),
        time_of(chat.get("create_time")),
        time_of(chat.get("update_time")),
        live_branch(messages, parents, chat.get("current_node")),
        private=bool(chat.get("is_do_not_remember")),
    )


def _said(id: str, message: dict[str, Any]) -> Said:
    role, content = (message.get("author") or {}).get("role", ""), message.get("content") or {}
    shown = (
        content.get("content_type") in ("text", "multimodal_text")
        and not (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        and (role == "user" or message.get("recipient") in (None, "all"))  # or it is to a tool
        and message.get("channel") != "analysis"
    )
    text = "\n".join(filter(None, map(_words, content.get("parts") or []))) if shown else ""
    return Said(id, role, time_of(message.get("create_time")), text)


def _words(part: Any) -> str:
    if isinstance(part, dict) and part.get("content_type") == "audio_transcription":
        part = part.get("text")
    return part if isinstance(part, str) else ""
