"""Every way in which a model's response can end. A provider reports most of them as a success."""

import ast
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, InvalidToolCall, ToolCall

from memory_tools.base.errors import ModelError
from memory_tools.base.failures import UnusableError

CUT_SHORT = "\n\n[Cut short: the model reached its limit of tokens. Ask it to go on.]"

# Some templates open the thinking themselves, so that only its end shows.
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>).)*?</think>\n\s*", re.S)


def visible(text: str) -> str:
    """A reply, or the start of one, less its thinking and with split characters joined."""
    if "<think>".startswith(text.strip()):
        return ""
    text = _THINKING.sub("", text, count=1) if "think>" in text else text
    whole = text[:-1] if "\ud800" <= text[-1:] <= "\udbff" else text
    return whole.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def was_cut_short(message: AnyMessage) -> bool:
    return _ending(message) in ("length", "max_tokens", "context_window_exceeded")


def checked(message: AIMessage, asked: Sequence[AnyMessage]) -> AIMessage:
    """The response as it can be used. Raises UnusableError if it is worth asking again."""
    ending, text = _ending(message), visible(message.text)
    if refusal := _refusal(message):
        return message.model_copy(update={"content": refusal, "tool_calls": []})
    if ending in ("refusal", "content_filter", "safety", "recitation"):
        raise ModelError("The chat model declined to answer. Rephrase it, or try another model.")
    if ending == "error":
        raise UnusableError("The chat model's answer broke off. Retry.")
    if was_cut_short(message):
        if message.tool_calls or message.invalid_tool_calls or not text:
            raise UnusableError(
                "The chat model ran out of tokens, and nothing half-written was saved. Retry, or "
                "give the model a larger context."
            )
        text += CUT_SHORT
    calls = [*message.tool_calls, *map(_mended, message.invalid_tool_calls)]
    if not (calls or text.strip() or _has_spoken(asked)):
        raise UnusableError("The chat model gave an empty answer. Retry, or try another model.")
    changes: dict[str, Any] = {} if text == message.text else {"content": text}
    if (calls := _with_own_ids(calls, asked)) != message.tool_calls:
        # Its blocks and raw calls would be sent back too, as they were.
        changes = {"content": text, "tool_calls": calls, "additional_kwargs": {}}
    return message.model_copy(update=changes | {"invalid_tool_calls": []})


def _ending(message: AnyMessage) -> str:
    names = ("normalized_finish_reason", "finish_reason", "done_reason")
    return str(next(filter(None, map(message.response_metadata.get, names)), "")).lower()


def _refusal(message: AIMessage) -> str:
    blocks: list[Any] = list(message.content_blocks)
    words = [block.get("refusal") for block in blocks if block["type"] == "refusal"]
    return "".join(filter(None, words)) or str(message.additional_kwargs.get("refusal") or "")


def _mended(call: InvalidToolCall) -> ToolCall:
    """Some models write their arguments as Python would."""
    with suppress(ValueError, SyntaxError, RecursionError):
        if (
            isinstance(args := ast.literal_eval((call["args"] or "").strip()), dict)
            and call["name"]
        ):
            return ToolCall(name=call["name"], args=args, id=call["id"], type="tool_call")
    raise UnusableError("The chat model wrote a tool call that cannot be read. Retry.")


def _with_own_ids(calls: list[ToolCall], asked: Sequence[AnyMessage]) -> list[ToolCall]:
    """Some servers give none, and some the same each time."""
    used = {None, "", *(c["id"] for m in asked if isinstance(m, AIMessage) for c in m.tool_calls)}
    own = []
    for call in calls:
        own.append(call | {"id": uuid.uuid4().hex[:9]} if call["id"] in used else call)
        used.add(call["id"])
    return own


def _has_spoken(asked: Sequence[AnyMessage]) -> bool:
    """A model that answered as it called a tool may have nothing to add."""
    for message in reversed(asked):
        if isinstance(message, HumanMessage):
            break
        if isinstance(message, AIMessage) and message.text.strip():
            return True
    return False
