"""A message as JSON, for the store and for an export."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from memory_tools.base.limits import storable
from memory_tools.chats.messages import (
    MEMORIES_USED,
    SENT_AT,
    STOPPED,
    calls_of,
    new_id,
    outcome_of,
    plain,
    role_of,
    sent_at,
)


def to_json(message: AnyMessage, results: Sequence[ToolMessage]) -> dict[str, Any]:
    """A message with its tool calls and their results, as the store and an export hold it."""
    answers = {result.tool_call_id: _result_json(result) for result in results}
    calls = [
        {
            "id": str(c["id"]),
            "name": c["name"],
            "args": c["args"],
            "result": answers.get(str(c["id"])),
        }
        for c in calls_of(message)
    ]
    notes = message.response_metadata
    optional = {
        MEMORIES_USED: notes.get(MEMORIES_USED),
        "tool_calls": calls,
        STOPPED: notes.get(STOPPED),
    }
    return {
        "id": message.id,
        "role": role_of(message),
        "at": sent_at(message).isoformat(),
        "text": storable(str(message.text)),
    } | {key: value for key, value in optional.items() if value}


def _result_json(result: ToolMessage) -> dict[str, Any]:
    return {
        "id": result.id or new_id(),
        "text": storable(str(plain(result).text)),
        "failed": result.status == "error",
        "outcome": dict(sorted(outcome_of(result).items())),
    }


def from_json(value: dict[str, Any]) -> list[AnyMessage]:
    """The message, then the results of its tool calls."""
    text, id, notes = value["text"], value["id"], {SENT_AT: value["at"]}
    if value["role"] == "user":
        return [HumanMessage(text, id=id, response_metadata=notes)]
    made = value.get("tool_calls", [])
    calls = [ToolCall(id=call["id"], name=call["name"], args=call["args"]) for call in made]
    notes |= {MEMORIES_USED: value.get(MEMORIES_USED, []), STOPPED: value.get(STOPPED, False)}
    results = (
        ToolMessage(
            answer["text"],
            id=answer["id"],
            tool_call_id=call["id"],
            name=call["name"],
            artifact=answer["outcome"],
            status="error" if answer["failed"] else "success",
        )
        for call in made
        if (answer := call.get("result"))
    )
    return [AIMessage(text, id=id, tool_calls=calls, response_metadata=notes), *results]
