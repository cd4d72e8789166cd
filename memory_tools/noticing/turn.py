"""Noticing as a step of a turn. What it does is written as ordinary tool calls and results."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolCall

from memory_tools import prompts
from memory_tools.base.credentials import credential_in
from memory_tools.base.errors import ModelError
from memory_tools.chats.message import Call, Result, Stored, new_id
from memory_tools.chats.window import (
    ANSWER_CALL,
    calls_of,
    is_from_user,
    text_of,
    to_langchain,
    to_stored,
    turn_start,
)
from memory_tools.forgetting.passages import sentences_of
from memory_tools.noticing.changes import Change, Reader
from memory_tools.noticing.languages import Phrase, phrase
from memory_tools.noticing.questions import ask, is_embedded
from memory_tools.noticing.requests import to_forget
from memory_tools.tools import try_to_remember
from memory_tools.user_memory import UserMemory

_CORRECTIONS: dict[str, Phrase] = {"SAVED": "not_saved", "FORGOT": "not_forgotten"}
_MOST_CHECKED = 6
_DONE = {"saved", "known", "ended", "cut", "off_record"}


def noticed(
    memory: UserMemory, model: BaseChatModel, messages: Sequence[AnyMessage], reply: AIMessage
) -> list[BaseMessage]:
    """What to put in place of `reply`: the calls that the model left out, and a true reply."""
    start = turn_start(messages)
    said = messages and is_from_user(messages[start]) and messages[start].text.strip()
    is_last = not reply.tool_calls or ANSWER_CALL in reply.response_metadata
    if not (said and is_last):
        return [reply]
    if _calls(messages[start:], "save_memory", "forget_memory"):
        own = [call for step in to_stored(messages[start:]) for call in step.calls]
        is_codes = is_embedded(model) and _calls(messages[start:], "forget_memory")
        if not (_changes_anything(own) or is_codes):
            with suppress(ModelError):
                return [_without_false_claims(memory, model, messages, reply)]
        return [reply]
    asked, calls = messages[: start + 1], list[Call]()
    message, earlier = text_of(asked[-1]), earlier_message(asked[:-1])
    try:
        intent = ask(model, "intent", message).upper().strip(" .*")
        if intent in ("FORGET", "DONT_REMEMBER"):
            wanted = to_forget(model, memory, intent, message, earlier)
            if wanted != [prompts.THIS_MESSAGE]:  # the reply gives way to the question
                asking = [tool_call("forget_memory", fact=fact) for fact in wanted]
                return [reply.model_copy(update={"content": "", "tool_calls": asking})]
            memory.chat_of(asked).go_off_record()
            calls.append(_done({"fact": wanted[0]}, prompts.OFF_RECORD, {"off_record": True}))
        elif memory.preferences.get().saving:
            calls.extend(_saves(memory, model, asked, earlier))
        if not _changes_anything(calls):
            reply = _without_false_claims(memory, model, messages, reply)
    except ModelError as error:  # the reply is written, and must not be lost for this
        refused = {"refused": f"This was not checked for facts. {error}"}
        calls.append(_done({"fact": ""}, "Nothing was saved.", refused, failed=True))
    made = [replace(Stored.new("assistant", ""), calls=tuple(calls))] if calls else []
    return [*to_langchain(made), reply]


def earlier_message(history: Sequence[AnyMessage]) -> str:
    """The user's message before, unless it was to be forgotten or left unremembered."""
    turn = history[turn_start(history) :]
    usable = turn and is_from_user(turn[0]) and not _calls(turn, "forget_memory")
    return str(turn[0].text) if usable else ""


def tool_call(name: str, **arguments: Any) -> ToolCall:
    return ToolCall(name=name, args=arguments, id=_call_id(), type="tool_call")


def _saves(
    memory: UserMemory, model: BaseChatModel, messages: Sequence[AnyMessage], earlier: str
) -> Iterator[Call]:
    reader = Reader(model, memory, partial(memory.outgoing, messages))
    with memory.searching_from(messages):
        for change in reader.changes(text_of(messages[-1]), earlier):
            args = _arguments(change)
            if change.is_sure or credential_in(args["fact"]):  # that is refused, with the reason
                yield _done(args, *try_to_remember(memory, messages, **args))
            else:
                yield _done(args, prompts.OFFERED, {"offered": True})


def _arguments(change: Change) -> dict[str, Any]:
    note, old, is_sure = change
    if note is None:
        return {"fact": old and old.id, "ended": True}
    return {"fact": note} | ({"replaces": old.id} if old and is_sure else {})


def _without_false_claims(
    memory: UserMemory, model: BaseChatModel, messages: Sequence[AnyMessage], reply: AIMessage
) -> AIMessage:
    """Nothing has changed. So a sentence that says otherwise gives way to one that says so."""
    text, message = str(reply.text), text_of(messages[turn_start(messages)])
    sentences = sentences_of(text)
    if not sentences or (claim := ask(model, "claim", text)) not in _CORRECTIONS:
        return reply
    sources = memory.sources_of([*messages, reply], trusted=())
    if claim == "SAVED" and (sources.read or sources.has_files):
        sentences = []  # a small model takes an answer from a file for a claim, so none is erased
    half = _MOST_CHECKED // 2
    for sentence in dict.fromkeys([*sentences[:half], *sentences[-half:]]):
        if sentence == text.strip() or ask(model, "claim", sentence) in _CORRECTIONS:
            text = text.replace(sentence, "")
    corrected = f"{text.strip()}\n\n{phrase(_CORRECTIONS[claim], message, str(reply.text))}"
    return reply.model_copy(update={"content": corrected.strip()})


def _changes_anything(calls: Sequence[Call]) -> bool:
    return any(call.outcome.keys() & _DONE for call in calls)


def _calls(messages: Sequence[AnyMessage], *tools: str) -> bool:
    return any(call["name"] in tools for message in messages for call in calls_of(message))


def _done(args: dict[str, Any], text: str, outcome: dict[str, Any], failed: bool = False) -> Call:
    tool = "forget_memory" if outcome.get("off_record") else "save_memory"
    return Call(_call_id(), tool, args, Result(new_id(), text, failed, outcome))


def _call_id() -> str:
    return f"call_{uuid.uuid4().hex[:12]}"
