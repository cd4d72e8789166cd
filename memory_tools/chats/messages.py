"""A thread's LangChain messages: how we store them, and how a person reads them."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from memory_tools.base import clock
from memory_tools.base.receipt import Receipt

# Keys in a message's response_metadata, which is stored but never sent to a model.
SENT_AT = "sent_at"
MEMORIES_USED = "memories_used"


@dataclass(frozen=True)
class Message:
    """Something the user said, or one whole reply with what the tools did during it."""

    role: Literal["user", "assistant"]
    text: str
    thread: str
    id: str
    at: datetime
    saved: tuple[str, ...] = ()
    """The ids of the memories saved."""
    used: tuple[str, ...] = ()
    """The ids of the memories that the model was given."""
    chats: tuple[str, ...] = ()
    """The ids of the earlier chats that the model looked at."""
    refused: tuple[str, ...] = ()
    """Why a password, key or card number was not saved."""
    forgot: Receipt | None = None
    """What was forgotten. It has no memories if the model tried and nothing was."""
    finished: bool = True
    """False for a reply that failed, was stopped, or waits for a yes."""


def new_message(role: str, text: str, at: datetime) -> AnyMessage:
    kind = HumanMessage if role == "user" else AIMessage
    return kind(text, id=_new_id(), response_metadata={SENT_AT: at.isoformat()})


def result(call: ToolCall, text: str, **artifact: Any) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], artifact=artifact)


def plain(message: AnyMessage) -> AnyMessage:
    """A message as it is kept between turns: its words, and no hidden copies of them.

    Providers attach reasoning and raw payloads, and tools' results quote memories that may later
    change or be forgotten. Dropping both also lets any model continue any thread.
    """
    if _is_plain(message):
        return message
    id = message.id or _new_id()
    if isinstance(message, ToolMessage):
        return message.model_copy(update={"content": message.text.partition("\n")[0], "id": id})
    notes = {k: v for k, v in message.response_metadata.items() if k in (SENT_AT, MEMORIES_USED)}
    notes.setdefault(SENT_AT, clock.now().isoformat())
    if isinstance(message, AIMessage):
        calls = message.tool_calls
        return AIMessage(str(message.text), id=id, tool_calls=calls, response_metadata=notes)
    return HumanMessage(str(message.text), id=id, response_metadata=notes)


def _is_plain(message: AnyMessage) -> bool:
    """Nearly all of a long chat is, and building messages anew takes time."""
    return bool(
        message.id
        and isinstance(message.content, str)
        and not (message.additional_kwargs or getattr(message, "invalid_tool_calls", None))
        and {SENT_AT} <= message.response_metadata.keys() <= {SENT_AT, MEMORIES_USED}
    )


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


def role_of(message: AnyMessage) -> Literal["user", "assistant"]:
    return "user" if isinstance(message, HumanMessage) else "assistant"


def calls_of(message: AnyMessage) -> list[ToolCall]:
    return message.tool_calls if isinstance(message, AIMessage) else []


def is_final_answer(message: AnyMessage) -> bool:
    return isinstance(message, AIMessage) and not message.tool_calls


def sent_at(message: AnyMessage) -> datetime:
    stamp = message.response_metadata.get(SENT_AT)
    return datetime.fromisoformat(stamp) if stamp else clock.now()


def readable_messages(thread: str, messages: Sequence[AnyMessage]) -> list[Message]:
    return [_readable(thread, group) for group in _utterances(messages)]


def _utterances(messages: Sequence[AnyMessage]) -> Iterator[list[AnyMessage]]:
    """A user's message stands alone. A reply runs through its tool calls to its final answer."""
    reply: list[AnyMessage] = []
    for message in messages:
        if reply and (isinstance(message, HumanMessage) or is_final_answer(reply[-1])):
            yield reply
            reply = []
        if isinstance(message, HumanMessage):
            yield [message]
        else:
            reply.append(message)
    if reply:
        yield reply


def _readable(thread: str, group: list[AnyMessage]) -> Message:
    first = group[0]
    if isinstance(first, HumanMessage):
        return Message("user", str(first.text), thread, str(first.id), sent_at(first))
    said = [message for message in group if isinstance(message, AIMessage)]
    done = [m.artifact for m in group if isinstance(m, ToolMessage) and m.artifact]
    used = [id for message in said for id in message.response_metadata.get(MEMORIES_USED, [])]
    used += [id for artifact in done for id in artifact.get("used", [])]
    return Message(
        role="assistant",
        text="\n\n".join(message.text for message in said if message.text.strip()),
        thread=thread,
        id=str(first.id),
        at=sent_at(said[-1]),
        saved=tuple(dict.fromkeys(artifact["saved"] for artifact in done if "saved" in artifact)),
        used=tuple(dict.fromkeys(used)),
        chats=tuple(dict.fromkeys(id for artifact in done for id in artifact.get("chats", []))),
        refused=tuple({artifact["refused"]: 0 for artifact in done if "refused" in artifact}),
        forgot=_receipt([artifact for artifact in done if "forgot" in artifact]),
        finished=is_final_answer(group[-1]),
    )


def _receipt(attempts: list[dict[str, Any]]) -> Receipt | None:
    if not attempts:
        return None
    mentions, chats = max(attempt.get("cut", [0, 0]) for attempt in attempts)
    return Receipt(tuple(id for attempt in attempts for id in attempt["forgot"]), mentions, chats)


def _new_id() -> str:
    return uuid.uuid4().hex[:16]
