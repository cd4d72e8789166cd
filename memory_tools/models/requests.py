"""Shapes a chat for the strictest server, whatever has happened in it."""

import hashlib
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    ToolMessage,
    merge_message_runs,
)

_GAP = "…"


def well_formed(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The user and the assistant take turns, the user first, and nobody says nothing."""
    said = [m for m in messages if not isinstance(m, AIMessage) or m.tool_calls or m.text.strip()]
    start = max((at for at, m in enumerate(said) if isinstance(m, HumanMessage)), default=0)
    shaped: list[AnyMessage] = []
    for message in [*_with_plain_ids(said[:start]), *said[start:]]:
        if not shaped and isinstance(message, AIMessage):
            shaped.append(HumanMessage(_GAP))
        elif shaped and isinstance(message, HumanMessage) and isinstance(shaped[-1], ToolMessage):
            shaped.append(AIMessage(_GAP))
        if shaped and shaped[-1].type == message.type and not isinstance(message, ToolMessage):
            merged: Any = merge_message_runs([shaped.pop(), message], chunk_separator="\n\n")
            message = merged[0]
        shaped.append(message)
    return shaped


def marked_for_caching(message: Any) -> Any:
    """Anthropic caches a prompt only up to such a mark."""
    text = message.content
    *blocks, last = [{"type": "text", "text": text}] if isinstance(text, str) else text
    if not isinstance(last, dict):
        return message
    content = [*blocks, last | {"cache_control": {"type": "ephemeral"}}]
    return message.model_copy(update={"content": content})


def _with_plain_ids(earlier: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Another provider may have made them. Nine letters and digits suit all, Mistral too."""
    ids: dict[str | None, str] = {}
    plain: list[AnyMessage] = []
    for message in earlier:
        if isinstance(message, ToolMessage) and message.tool_call_id in ids:
            message = message.model_copy(update={"tool_call_id": ids[message.tool_call_id]})
        elif isinstance(message, AIMessage) and message.tool_calls:
            ids = {
                call["id"]: hashlib.sha256(f"{message.id} {call['id']}".encode()).hexdigest()[:9]
                for call in message.tool_calls
            }
            calls = [call | {"id": ids[call["id"]]} for call in message.tool_calls]
            message = AIMessage(message.text, id=message.id, tool_calls=calls)
        plain.append(message)
    return plain
