"""An agent's own copy of a chat, as LangChain's messages, and the part that the model is sent."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import accumulate, starmap
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
)

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.limits import storable, tokens
from memory_tools.chats.message import Call, Cited, Result, Stored, asks_off_record, new_id

MEMORY_TOOLS = ("save_memory", "recall_memories", "forget_memory")
MOST_RECENT = 200
"""However short they are, the model is sent no more messages than this."""

# Keys in a message's response_metadata, which is never sent to a model.
SENT_AT, PROMPT_HASH = "sent_at", "memory_prompt"
MEMORIES_USED, PASSAGES_USED = "memories_used", "passages_used"
OWNER, FILES_IN_PART = "memory_owner", "files_in_part"
ANSWER_CALL = "answer_call"
"""The id of the tool call that is a structured answer."""


def to_stored(messages: Sequence[AnyMessage]) -> list[Stored]:
    """What the user and the model said, with each tool's result inside its call."""
    made = []
    for message, results in _exchanges(messages):
        if not (is_from_user(message) or isinstance(message, AIMessage)):
            continue
        notes = message.response_metadata
        said = Stored(
            str(message.id),
            "user" if isinstance(message, HumanMessage) else "assistant",
            storable(text_of(message)),
            sent_at(message),
            tuple(_stored_call(call, results) for call in calls_of(message)),
            tuple(notes.get(MEMORIES_USED) or ()),
            passages_used=tuple(starmap(Cited, notes.get(PASSAGES_USED) or ())),
            files_in_part=bool(notes.get(FILES_IN_PART)),
        )
        made.append(said)
        for call in (call for call in said.calls if call.id == notes.get(ANSWER_CALL)):
            text = "\n".join(f"{field}: {value}" for field, value in call.args.items())
            made.append(Stored(f"{said.id}-answer", "assistant", storable(text), said.at))
    return made


def to_langchain(messages: Iterable[Stored]) -> list[AnyMessage]:
    made: list[AnyMessage] = []
    for said in (said for said in messages if not said.place):  # no checkpoint gets a file
        notes: dict[str, Any] = {SENT_AT: said.at.isoformat()}
        if said.role == "user":
            made.append(HumanMessage(said.text, id=said.id, response_metadata=notes))
            continue
        notes[MEMORIES_USED] = list(said.memories_used)
        notes[PASSAGES_USED] = list(map(list, said.passages_used))
        calls = [ToolCall(id=call.id, name=call.name, args=call.args) for call in said.calls]
        made.append(AIMessage(said.text, id=said.id, tool_calls=calls, response_metadata=notes))
        made += (_tool_message(call, call.result) for call in said.calls if call.result)
    return made


def plain(message: AnyMessage) -> AnyMessage:
    """A message as it is kept between turns: its words, and no hidden copies of them.

    Providers attach reasoning and raw payloads, and our tools' results quote memories that may
    later change or be forgotten. Dropping both also lets any model continue any thread.
    """
    if isinstance(message, ToolMessage) and message.name in MEMORY_TOOLS:
        return message.model_copy(update={"content": message.text.partition("\n")[0]})
    if not isinstance(message, AIMessage):
        return message
    kept = (OWNER, SENT_AT, MEMORIES_USED, PASSAGES_USED)
    notes = {key: note for key, note in message.response_metadata.items() if key in kept}
    text, calls = str(message.text), message.tool_calls
    return AIMessage(
        text, id=message.id, name=message.name, tool_calls=calls, response_metadata=notes
    )


def redacted(messages: Sequence[AnyMessage], cut: Mapping[Any, Stored]) -> list[AnyMessage]:
    """The messages, with the words of those in `cut`, which an erasure has changed, by id."""
    made: list[AnyMessage] = []
    results: dict[str, str] = {}
    for message in messages:
        if not isinstance(message, ToolMessage):
            ours = cut.get(message.id)
            results = {c.id: c.result.text for c in ours.calls if c.result} if ours else {}
            if ours and ours.role == "user":
                message = _saying(message, ours.text)
            elif ours:
                message = to_langchain([ours])[0]
        elif message.name in MEMORY_TOOLS:
            message = plain(message) if results else message
        elif results.get(message.tool_call_id) not in (None, text_of(message)):
            bare = message.model_copy(update={"artifact": None})  # it may repeat what was cut
            message = _saying(bare, results[message.tool_call_id])
        made.append(message)
    return made


def without_old_listings(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Our tools' results list memories, and so may list one that has since been forgotten."""
    forgets = (at for at, message in enumerate(messages) if message.name == "forget_memory")
    since = max([turn_start(messages), *forgets])
    old = (plain(m) if isinstance(m, ToolMessage) else m for m in messages[:since])
    return [*old, *messages[since:]]


def for_model(
    messages: Sequence[AnyMessage], prompt_hash: str, sent: Mapping[Any, datetime]
) -> list[AnyMessage]:
    """The history as the model may be sent it. `sent` has the times that messages do not carry.

    - What was written under another prompt goes plain. It may quote a memory that is gone, and
      providers refuse reasoning that no longer follows what came before it.
    - The user's messages of earlier days say which, or their "tomorrow" would pass for ours.
    - Each tool call has a result.
    """
    made: list[AnyMessage] = []
    asked, today, same_prompt = messages and messages[turn_start(messages)], clock.today(), False
    for message, results in _exchanges(messages):
        same_prompt = same_prompt or message.response_metadata.get(PROMPT_HASH) == prompt_hash
        if is_from_user(message) and message is not asked:
            day = clock.local_day(sent.get(message.id) or sent_at(message))
            message = with_text(message, before=prompts.SENT_ON.format(day) if day < today else "")
        answers = [results.get(str(c["id"])) or _missing_result(c) for c in calls_of(message)]
        made += [message, *answers] if same_prompt else map(plain, [message, *answers])
    return made


class RecentTurnsOnly(AgentMiddleware[Any, Any]):
    """Sends the model only the end of a long chat. The thread itself is not changed."""

    def __init__(self, tokens: int) -> None:
        self._tokens = tokens

    def wrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return handler(request.override(messages=recent(request.messages, self._tokens)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Any) -> Any:
        return await self.wrap_model_call(request, handler)


def recent(messages: Sequence[AnyMessage], budget: int) -> list[AnyMessage]:
    """The current turn, and as many whole turns before it as fit the budget of tokens.

    Providers cache a prompt by its beginning, so this must seldom move. When the history overflows
    it is cut to three quarters, and then has room to grow. Within a turn it never moves.
    """
    history = messages[: turn_start(messages) + 1]
    sizes = (tokens(f"{message.text}{calls_of(message)}") for message in history)
    before = [0, *accumulate(sizes)]
    starts = [at for at, message in enumerate(history) if is_from_user(message)]

    def fullness(first: int, last: int) -> float:
        return max((before[last + 1] - before[first]) / budget, (last - first) / MOST_RECENT)

    first = 0
    for last in starts:
        if fullness(first, last) > 1:
            later = starts[bisect_left(starts, first) :]
            first = next(at for at in later if at == last or fullness(at, last) <= 0.75)
    return list(messages[first:])


def turn_start(messages: Sequence[AnyMessage]) -> int:
    """The index of the user's latest message."""
    return next((at for at in reversed(range(len(messages))) if is_from_user(messages[at])), 0)


def turn_is_off_record(messages: Sequence[AnyMessage]) -> bool:
    calls = (call for message in messages[turn_start(messages) :] for call in calls_of(message))
    return any(
        c["name"] == "forget_memory" and asks_off_record(c["args"].get("fact")) for c in calls
    )


def is_from_user(message: AnyMessage) -> bool:
    """LangChain's summary of earlier turns takes the user's role too, but a model wrote it."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def text_of(message: AnyMessage) -> str:
    """LangChain runs a message's text blocks together. Only a model's stream splits a sentence."""
    if isinstance(message.content, str) or isinstance(message, AIMessage):
        return str(message.text)
    blocks = (block if isinstance(block, dict) else {"text": block} for block in message.content)
    return "\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))


def calls_of(message: BaseMessage) -> list[ToolCall]:
    return message.tool_calls if isinstance(message, AIMessage) else []


def lacks_times(messages: Sequence[AnyMessage]) -> bool:
    return any(is_from_user(m) and SENT_AT not in m.response_metadata for m in messages)


def sent_at(message: AnyMessage) -> datetime:
    stamp = message.response_metadata.get(SENT_AT)
    return datetime.fromisoformat(stamp) if stamp else clock.now()


def with_text(message: Any, before: str = "", after: str = "") -> Any:
    if isinstance(message.content, str):
        return message.model_copy(update={"content": before + message.content + after})
    first, last = ([{"type": "text", "text": text}] if text else [] for text in (before, after))
    return message.model_copy(update={"content": [*first, *message.content, *last]})


def _saying(message: AnyMessage, text: str) -> AnyMessage:
    """The message with this text in place of its own. Its images and files stay."""
    blocks = [] if isinstance(message.content, str) else message.content
    others = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    content = [{"type": "text", "text": text}, *others] if others else text
    return message.model_copy(update={"content": content})


def _exchanges(messages: Sequence[AnyMessage]) -> list[tuple[AnyMessage, dict[str, ToolMessage]]]:
    """Each message that is not a tool's, with the results that follow it, by their calls' ids."""
    grouped: list[tuple[AnyMessage, dict[str, ToolMessage]]] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            grouped.append((message, {}))
        elif grouped:
            grouped[-1][1].setdefault(message.tool_call_id, message)
    return grouped


def _stored_call(call: ToolCall, results: Mapping[str, ToolMessage]) -> Call:
    result = None
    if answer := results.get(str(call["id"])):
        # Another tool's artifact may be any object.
        outcome = (answer.artifact or {}) if answer.name in MEMORY_TOOLS else {}
        text = storable(text_of(plain(answer)))
        result = Result(answer.id or new_id(), text, answer.status == "error", outcome)
    return Call(str(call["id"]), call["name"], call["args"], result)


def _missing_result(call: ToolCall) -> ToolMessage:
    closed = _stored_call(call, {}).closed()
    assert closed.result
    return _tool_message(closed, closed.result)


def _tool_message(call: Call, result: Result) -> ToolMessage:
    return ToolMessage(
        result.text,
        id=result.id,
        tool_call_id=call.id,
        name=call.name,
        artifact=result.outcome,
        status="error" if result.failed else "success",
    )
