"""Makes a chat's LangChain messages, tells them apart, and pairs tool calls with results."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from memory_tools import prompts
from memory_tools.base import clock

# Keys in a message's response_metadata, which is stored but never sent to a model.
SENT_AT = "sent_at"
MEMORIES_USED = "memories_used"
STOPPED = "stopped"

MEMORY_TOOLS = ("save_memory", "recall_memories", "forget_memory")


def new_message(role: str, text: str, at: datetime) -> AnyMessage:
    kind = HumanMessage if role == "user" else AIMessage
    return kind(text, id=new_id(), response_metadata={SENT_AT: at.isoformat()})


def stopped_reply(text: str) -> AnyMessage:
    notes = {SENT_AT: clock.now().isoformat(), STOPPED: True}
    return AIMessage(text, id=new_id(), response_metadata=notes)


def was_stopped(message: AnyMessage) -> bool:
    return bool(message.response_metadata.get(STOPPED))


def result(call: ToolCall, text: str, *, failed: bool = False, **outcome: Any) -> ToolMessage:
    status = "error" if failed else "success"
    return ToolMessage(
        text,
        id=new_id(),
        tool_call_id=call["id"],
        name=call["name"],
        artifact=outcome,
        status=status,
    )


def outcome_of(result: ToolMessage) -> dict[str, Any]:
    """What one of our tools really did. Another tool's artifact may be any object."""
    return (result.artifact or {}) if result.name in MEMORY_TOOLS else {}


def plain(message: AnyMessage) -> AnyMessage:
    """A message as it is kept between turns: its words, and no hidden copies of them.

    Providers attach reasoning and raw payloads, and our tools' results quote memories that may
    later change or be forgotten. Dropping both also lets any model continue any thread.
    """
    if isinstance(message, ToolMessage) and message.name in MEMORY_TOOLS:
        return message.model_copy(update={"content": message.text.partition("\n")[0]})
    if not isinstance(message, AIMessage):
        return message
    kept = (SENT_AT, MEMORIES_USED, STOPPED)
    notes = {k: v for k, v in message.response_metadata.items() if k in kept}
    text, calls = str(message.text), message.tool_calls
    return AIMessage(
        text, id=message.id, name=message.name, tool_calls=calls, response_metadata=notes
    )


def last_used(messages: Sequence[AnyMessage]) -> list[str]:
    """The ids of the memories that the model was last given."""
    given = (message.response_metadata.get(MEMORIES_USED) for message in reversed(messages))
    return next(filter(None, given), [])


def turn_start(messages: Sequence[AnyMessage]) -> int:
    """The index of the user's latest message."""
    return next((at for at in reversed(range(len(messages))) if is_from_user(messages[at])), 0)


def with_every_result(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A crash or a stop leaves a call with no result, and APIs refuse a history like that."""
    missing = [
        result(call, prompts.INTERRUPTED, failed=True) for call in unanswered_calls(messages)
    ]
    return with_results(messages, missing)


def with_results(messages: Sequence[AnyMessage], new: Sequence[ToolMessage]) -> list[AnyMessage]:
    """The messages with each tool's result, old or `new`, right after its call."""
    ordered: list[AnyMessage] = []
    for message, results in exchanges(messages):
        ordered.append(message)
        for call in calls_of(message):
            found = (r for r in (*results, *new) if r.tool_call_id == call["id"])
            if answer := next(found, None):
                ordered.append(answer)
    return ordered


def unanswered_calls(messages: Sequence[AnyMessage]) -> list[ToolCall]:
    return [
        call
        for message, results in exchanges(messages)
        for call in calls_of(message)
        if all(answer.tool_call_id != call["id"] for answer in results)
    ]


def exchanges(messages: Sequence[AnyMessage]) -> list[tuple[AnyMessage, list[ToolMessage]]]:
    """Each message of the user or the model, with the tools' results that follow it."""
    grouped: list[tuple[AnyMessage, list[ToolMessage]]] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            grouped.append((message, []))
        elif grouped:
            grouped[-1][1].append(message)
    return grouped


def spoken(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The messages in which the user or the model said something."""
    return [m for m in messages if not isinstance(m, ToolMessage) and m.text.strip()]


def is_from_user(message: AnyMessage) -> bool:
    """LangChain's summary of earlier turns takes the user's role too, but a model wrote it."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def asks_off_record(fact: object) -> bool:
    """Whether this argument of `forget_memory` means "don't remember this"."""
    return str(fact).strip(' ."').lower() == prompts.THIS_MESSAGE


def turn_is_off_record(messages: Sequence[AnyMessage]) -> bool:
    calls = (call for message in messages[turn_start(messages) :] for call in calls_of(message))
    return any(
        c["name"] == "forget_memory" and asks_off_record(c["args"].get("fact")) for c in calls
    )


def with_text(message: Any, before: str = "", after: str = "") -> Any:
    if isinstance(message.content, str):
        return message.model_copy(update={"content": before + message.content + after})
    first, last = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
    return message.model_copy(update={"content": [*first, *message.content, *last]})


def role_of(message: AnyMessage) -> Literal["user", "assistant"]:
    return "user" if isinstance(message, HumanMessage) else "assistant"


def calls_of(message: AnyMessage) -> list[ToolCall]:
    return message.tool_calls if isinstance(message, AIMessage) else []


def is_final_answer(message: object) -> bool:
    return isinstance(message, AIMessage) and not message.tool_calls


def sent_at(message: AnyMessage) -> datetime:
    stamp = message.response_metadata.get(SENT_AT)
    return datetime.fromisoformat(stamp) if stamp else clock.now()


def new_id() -> str:
    return uuid.uuid4().hex[:16]
