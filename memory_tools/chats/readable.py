"""A chat as a person reads it: what they said, and each whole reply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from memory_tools.base.receipt import Receipt
from memory_tools.chats.messages import (
    MEMORIES_USED,
    is_final_answer,
    outcome_of,
    sent_at,
    was_stopped,
)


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
