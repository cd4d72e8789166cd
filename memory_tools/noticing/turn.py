"""Noticing as a step of a turn. What it does is written as ordinary tool calls and results."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from memory_tools import prompts
from memory_tools.actions import try_to_remember
from memory_tools.base.errors import ModelError
from memory_tools.chats.messages import calls_of, is_from_user, new_id, result, turn_start
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Source
from memory_tools.models.questions import ask
from memory_tools.noticing.notes import notes_in
from memory_tools.noticing.replacing import NEIGHBOURS, Judge
from memory_tools.run import Run, source_of

Step = tuple[ToolCall, ToolMessage]


def noticed(run: Run, model: BaseChatModel, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The calls that the model left out of this turn, made now, followed by their results."""
    start = turn_start(messages)
    said = messages and is_from_user(messages[start]) and messages[start].text.strip()
    if not said or _calls(messages[start:], "save_memory", "forget_memory"):
        return []
    steps: list[Step] = []
    try:
        steps.extend(_steps(run, model, messages[: start + 1]))
    except ModelError as error:  # the reply is written, and must not be lost for this
        call, reason = _call("save_memory", fact=""), f"This was not checked for facts. {error}"
        steps.append((call, result(call, "Nothing was saved.", failed=True, refused=reason)))
    if not steps:
        return []
    calls, results = zip(*steps, strict=True)
    return [AIMessage("", id=new_id(), tool_calls=list(calls)), *results]


def _steps(run: Run, model: BaseChatModel, messages: Sequence[AnyMessage]) -> Iterator[Step]:
    message = str(messages[-1].text)
    intent = ask(model, "intent", message).upper()
    if intent.startswith("DONT_REMEMBER"):
        call = _call("forget_memory", fact=prompts.THIS_MESSAGE)
        yield call, run.go_off_record(call)
    elif not intent.startswith("FORGET") and run.memories.preferences.get().saving:
        notes = notes_in(model, message, _earlier(messages[:-1]))
        yield from _saves(notes, Judge(model, message), run.memories, source_of(messages))


def _saves(notes: list[str], judge: Judge, memories: Memories, source: Source) -> Iterator[Step]:
    known = {note: memories.find(note) for note in notes}
    stated = {memory.id for memory in known.values() if memory}  # a message cannot outdate itself
    for note, twin in known.items():
        if twin and not twin.expired:
            continue
        near = [memory for memory in memories.recall(note, NEIGHBOURS) if memory.id not in stated]
        old, pretended = judge.verdict(note, near)
        if pretended:
            return
        call = _call("save_memory", fact=note, **({"replaces": old.id} if old else {}))
        text, outcome = try_to_remember(memories, source, **call["args"])
        stated.add(outcome.get("saved", ""))
        yield call, result(call, text, **outcome)


def _earlier(history: Sequence[AnyMessage]) -> str:
    """The user's message before, unless it was to be forgotten or left unremembered."""
    turn = history[turn_start(history) :]
    usable = turn and is_from_user(turn[0]) and not _calls(turn, "forget_memory")
    return str(turn[0].text) if usable else ""


def _calls(messages: Sequence[AnyMessage], *tools: str) -> bool:
    return any(call["name"] in tools for message in messages for call in calls_of(message))


def _call(tool: str, **arguments: Any) -> ToolCall:
    return ToolCall(name=tool, args=arguments, id=f"call_{uuid.uuid4().hex[:12]}", type="tool_call")
