"""Takes a model's response only if it is whole, and reads its tool calls as they were meant."""

import ast
import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, InvalidToolCall, ToolCall
from langchain_core.tracers.context import register_configure_hook

from memory_tools.base.errors import ModelError
from memory_tools.base.failures import UnusableError
from memory_tools.base.limits import meant
from memory_tools.chats.endings import ending_of, visible, was_cut_short, whole_characters
from memory_tools.chats.window import MEMORY_TOOLS

_OUT_OF_TOKENS = ("length", "max_tokens", "model_length", "context_exceeded")
_CUT_SHORT = "\n\n[Cut short: the model reached its limit of tokens. Ask it to go on.]"
_RAW_CALLS = ("tool_calls", "function_call", "tool_use", "tool_call", "invalid_tool_call")
"""Where a message keeps its calls a second time: as a key, or as a type of block."""


class _Streamed(BaseCallbackHandler):
    """The arguments of each tool call of the latest response, as they came."""

    def __init__(self) -> None:
        self.arguments: list[list[str]] = []
        self._by_index: dict[int | None, list[str]] = {}

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        for part in getattr(getattr(chunk, "message", None), "tool_call_chunks", ()):
            if part["name"] or part["index"] not in self._by_index:
                self.arguments.append(pieces := list[str]())
                self._by_index[part["index"]] = pieces
            self._by_index[part["index"]].append(part["args"] or "")


_streamed = ContextVar[_Streamed | None]("streamed", default=None)
register_configure_hook(_streamed, inheritable=False)


@contextmanager
def only_whole_arguments() -> Iterator[None]:
    """LangChain closes the JSON of a call that stops short, which would make 15 of 150."""
    token = _streamed.set(streamed := _Streamed())
    try:
        yield
    finally:
        _streamed.reset(token)
    for text in filter(str.strip, map("".join, streamed.arguments)):
        _arguments_in(text)


def usable(message: AIMessage, asked: Sequence[AnyMessage], model: BaseChatModel) -> AIMessage:
    """The response as it can be used. Raises UnusableError if it is worth asking again."""
    ending, text = ending_of(message), visible(message.text)
    if refusal := _refusal(message):
        return message.model_copy(update={"content": refusal, "tool_calls": []})
    if ending in ("refusal", "content_filter"):
        raise ModelError("The chat model declined to answer. Rephrase it, or try another model.")
    if ending in _OUT_OF_TOKENS:
        if message.tool_calls or message.invalid_tool_calls or not text:
            raise UnusableError(
                "The chat model ran out of tokens, and nothing half-written was saved. Retry, or "
                "give the model a larger context."
            )
        text += _CUT_SHORT
    # Ollama's client, alone of all, cannot be told to refuse a stream that merely stops.
    elif was_cut_short(message) or (model._llm_type == "chat-ollama" and not ending):
        why = f" ({ending!r:.40})" if ending else ""
        raise UnusableError(f"The chat model's answer broke off{why}. Retry.")
    calls = [*message.tool_calls, *map(_mended, message.invalid_tool_calls)]
    if not (calls or text.strip() or _has_spoken(asked)):
        raise UnusableError("The chat model gave an empty answer. Retry, or try another model.")
    if text != message.text:
        message = message.model_copy(update={"content": text})
    return _with_calls(message, _with_own_ids(list(map(_as_meant, calls)), asked))


def _refusal(message: AIMessage) -> str:
    blocks: list[Any] = list(message.content_blocks)
    words = [block.get("refusal") for block in blocks if block["type"] == "refusal"]
    return "".join(filter(None, words)) or str(message.additional_kwargs.get("refusal") or "")


def _mended(call: InvalidToolCall) -> ToolCall:
    args = _arguments_in(call["args"] or "")
    return ToolCall(name=call["name"] or "", args=args, id=call["id"], type="tool_call")


def _arguments_in(text: str) -> dict[str, Any]:
    """Some models write them as Python would, or in a template's doubled braces."""
    text = text.strip()
    for read in (partial(json.loads, strict=False), ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            if isinstance(args := read(text[1:-1] if text.startswith("{{") else text), dict):
                return args
    raise UnusableError("The chat model wrote a tool call that cannot be read. Retry.")


def _as_meant(call: ToolCall) -> ToolCall:
    """To our tools, a number is an id or a page, and "null" means that there is no value."""
    is_ours = call["name"] in MEMORY_TOOLS

    def read(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(read, value))
        if isinstance(value, dict):
            return {key: read(part) for key, part in value.items()}
        if isinstance(value, str):
            return whole_characters(value)
        return str(value) if is_ours and type(value) is int else value

    args = read(call["args"])
    if is_ours:
        args = {name: v for name, v in args.items() if name == "fact" or meant(str(v))}
    return ToolCall(name=call["name"], args=args, id=call["id"], type="tool_call")


def _with_own_ids(calls: list[ToolCall], asked: Sequence[AnyMessage]) -> list[ToolCall]:
    """Some servers give none, and some the same each time."""
    used = {None, "", *(c["id"] for m in asked if isinstance(m, AIMessage) for c in m.tool_calls)}
    own = []
    for call in calls:
        own.append(call | {"id": uuid.uuid4().hex[:9]} if call["id"] in used else call)
        used.add(call["id"])
    return own


def _with_calls(message: AIMessage, calls: list[ToolCall]) -> AIMessage:
    """Its raw calls go, or they would be sent back too. Its reasoning must be, and so stays."""
    if calls == message.tool_calls:
        return message
    content = message.content
    if isinstance(content, list):
        content = [b for b in content if isinstance(b, str) or b.get("type") not in _RAW_CALLS]
    extras = {key: v for key, v in message.additional_kwargs.items() if key not in _RAW_CALLS}
    changes = {"content": content, "additional_kwargs": extras}
    return message.model_copy(update=changes | {"tool_calls": calls, "invalid_tool_calls": []})


def _has_spoken(asked: Sequence[AnyMessage]) -> bool:
    """A model that answered as it called a tool may have nothing to add."""
    for message in reversed(asked):
        if isinstance(message, HumanMessage):
            break
        if isinstance(message, AIMessage) and message.text.strip():
            return True
    return False
