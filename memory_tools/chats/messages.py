"""A chat's LangChain messages: how we store them, and how a person reads them."""

import uuid
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.limits import storable
from memory_tools.base.receipt import Receipt

# Keys in a message's response_metadata, which is stored but never sent to a model.
SENT_AT = "sent_at"
MEMORIES_USED = "memories_used"
STOPPED = "stopped"

MEMORY_TOOLS = ("save_memory", "recall_memories", "forget_memory")
MOST_RECENT = 200
"""However short they are, the model is sent no more messages than this."""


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
    """Why something was not saved, such as a password."""
    forgot: Receipt | None = None
    """What was forgotten. It is empty if the model tried and nothing was."""
    finished: bool = True
    """False for a reply that failed, was stopped, or waits for a yes."""
    off_record: bool = False
    """True if this reply took the chat off the record, so that other chats see no more of it."""
    stopped: bool = False
    """True if its text ends where the user stopped it."""
    steps: tuple[str, ...] = field(default=(), compare=False)
    """For a reply, the ids of the model's messages in it, any of which a search may find."""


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


def last_used(messages: Sequence[AnyMessage]) -> list[str]:
    """The ids of the memories that the model was last given."""
    given = (message.response_metadata.get(MEMORIES_USED) for message in reversed(messages))
    return next(filter(None, given), [])


def turn_start(messages: Sequence[AnyMessage]) -> int:
    """The index of the user's latest message."""
    return next((at for at in reversed(range(len(messages))) if is_from_user(messages[at])), 0)


def recent(messages: Sequence[AnyMessage], tokens: int) -> list[AnyMessage]:
    """The current turn, and as many whole turns before it as fit.

    Providers cache a prompt by its beginning, so this must seldom move. When the history overflows
    it is cut to three quarters, and then has room to grow. Within a turn it never moves.
    """
    history = messages[: turn_start(messages) + 1]
    sizes = (prompts.tokens(f"{message.text}{calls_of(message)}") for message in history)
    before = [0, *accumulate(sizes)]
    starts = [at for at, message in enumerate(history) if is_from_user(message)]

    def fullness(first: int, last: int) -> float:
        return max((before[last + 1] - before[first]) / tokens, (last - first) / MOST_RECENT)

    first = 0
    for last in starts:
        if fullness(first, last) > 1:
            later = starts[bisect_left(starts, first) :]
            first = next(at for at in later if at == last or fullness(at, last) <= 0.75)
    return list(messages[first:])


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


def with_dates(messages: Sequence[AnyMessage], sent: dict[Any, datetime]) -> list[AnyMessage]:
    """The user's messages of earlier days say which, or their "tomorrow" would pass for ours."""
    dated, today = list(messages), clock.today()
    for at, message in enumerate(messages[: turn_start(messages)]):
        day = clock.local_day(sent.get(message.id) or sent_at(message))
        if is_from_user(message) and day < today:
            dated[at] = with_text(message, before=prompts.SENT_ON.format(day))
    return dated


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


def readable_messages(thread: str, messages: Sequence[AnyMessage]) -> list[Message]:
    return [_readable(thread, group) for group in utterances(messages)]


def utterances(messages: Sequence[AnyMessage]) -> Iterator[list[AnyMessage]]:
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
    done = [outcome_of(message) for message in group if isinstance(message, ToolMessage)]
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
        finished=is_final_answer(group[-1]) and not was_stopped(group[-1]),
        stopped=was_stopped(group[-1]),
        steps=tuple(str(message.id) for message in said),
        off_record=any(artifact.get("off_record") for artifact in done),
    )


def _receipt(attempts: list[dict[str, Any]]) -> Receipt | None:
    if not attempts:
        return None
    mentions, chats = max(attempt.get("cut", [0, 0]) for attempt in attempts)
    ids = tuple({id: 0 for attempt in attempts for id in attempt["forgot"]})
    hosts = {thread: 0 for attempt in attempts for thread in attempt.get("host_threads", [])}
    wordings, doubtful = (max(a.get(key, 0) for a in attempts) for key in ("wordings", "doubtful"))
    return Receipt(
        ids, mentions, chats, host_threads=tuple(hosts), wordings=wordings, doubtful=doubtful
    )


def new_id() -> str:
    return uuid.uuid4().hex[:16]
