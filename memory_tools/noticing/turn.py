"""Noticing as a step of a turn. What it does is written as ordinary tool calls and results."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage

from memory_tools import prompts
from memory_tools.base.errors import ModelError
from memory_tools.chats.message import Call, Result, Stored, new_id
from memory_tools.chats.window import calls_of, is_from_user, text_of, to_langchain, turn_start
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Source
from memory_tools.noticing.notes import notes_in
from memory_tools.noticing.questions import ask
from memory_tools.noticing.replacing import NEIGHBOURS, Judge
from memory_tools.tools import try_to_remember
from memory_tools.user_memory import UserMemory


def noticed(
    memory: UserMemory, model: BaseChatModel, messages: Sequence[AnyMessage], reply: BaseMessage
) -> list[AnyMessage]:
    """If `reply` ends the turn: the calls that the model left out, made now, and their results."""
    start = turn_start(messages)
    said = messages and is_from_user(messages[start]) and messages[start].text.strip()
    is_last = isinstance(reply, AIMessage) and not reply.tool_calls
    if not (said and is_last) or _calls(messages[start:], "save_memory", "forget_memory"):
        return []
    calls: list[Call] = []
    try:
        calls.extend(_steps(memory, model, messages[: start + 1]))
    except ModelError as error:  # the reply is written, and must not be lost for this
        refused = {"refused": f"This was not checked for facts. {error}"}
        calls.append(_done("save_memory", {"fact": ""}, "Nothing was saved.", refused, failed=True))
    return to_langchain([replace(Stored.new("assistant", ""), calls=tuple(calls))] if calls else [])


def _steps(
    memory: UserMemory, model: BaseChatModel, messages: Sequence[AnyMessage]
) -> Iterator[Call]:
    message = text_of(messages[-1])
    intent = ask(model, "intent", message).upper()
    if intent.startswith("DONT_REMEMBER"):
        memory.chat_of(messages).go_off_record()
        args = {"fact": prompts.THIS_MESSAGE}
        yield _done("forget_memory", args, prompts.OFF_RECORD, {"off_record": True})
    elif not intent.startswith("FORGET") and memory.preferences.get().saving:
        notes = notes_in(model, message, _earlier(messages[:-1]))
        yield from _saves(notes, Judge(model, message), memory.memories, memory.source_of(messages))


def _saves(notes: list[str], judge: Judge, memories: Memories, source: Source) -> Iterator[Call]:
    known = {note: memories.find(note) for note in notes}
    stated = {memory.id for memory in known.values() if memory}  # a message cannot outdate itself
    for note, twin in known.items():
        if twin and not twin.expired:
            memories.upsert(twin.fact, source)  # this only notes that it was said again
            continue
        near = [memory for memory in memories.recall(note, NEIGHBOURS) if memory.id not in stated]
        old, pretended = judge.verdict(note, near)
        if pretended:
            return
        replaces = {"replaces": old.id} if old else {}
        text, outcome = try_to_remember(memories, note, source, **replaces)
        stated.add(outcome.get("saved", ""))
        yield _done("save_memory", {"fact": note, **replaces}, text, outcome)


def _earlier(history: Sequence[AnyMessage]) -> str:
    """The user's message before, unless it was to be forgotten or left unremembered."""
    turn = history[turn_start(history) :]
    usable = turn and is_from_user(turn[0]) and not _calls(turn, "forget_memory")
    return str(turn[0].text) if usable else ""


def _calls(messages: Sequence[AnyMessage], *tools: str) -> bool:
    return any(call["name"] in tools for message in messages for call in calls_of(message))


def _done(
    tool: str, args: dict[str, Any], text: str, outcome: dict[str, Any], failed: bool = False
) -> Call:
    return Call(
        f"call_{uuid.uuid4().hex[:12]}", tool, args, Result(new_id(), text, failed, outcome)
    )
