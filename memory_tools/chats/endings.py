"""Whether a model's response is whole, and the part of its text that is meant to be read."""

import re

from langchain_core.messages import BaseMessage

# Providers add reasons for stopping, so we list the good ones, and trust no other.
_WHOLE = {"stop", "tool_call", "tool_calls", "function_call", "end_turn", "tool_use"}
_WHOLE |= {"stop_sequence", "eos", "eos_token", "complete", "completed"}
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.S)


def ending_of(message: BaseMessage) -> str:
    """Why the model stopped, by LangChain's name for it if there is one. Empty if none is given."""
    names = ("normalized_finish_reason", "finish_reason", "done_reason", "stop_reason")
    given = [str(reason).lower() for reason in map(message.response_metadata.get, names) if reason]
    return next((reason for reason in given if reason != "other"), "other" if given else "")


def was_cut_short(message: BaseMessage) -> bool:
    """Some models never give a reason. Our providers' clients refuse a stream that lacks one."""
    return ending_of(message) not in ("", *_WHOLE)


def visible(text: str) -> str:
    """A reply, or the start of one, less its thinking."""
    return "" if "<think>".startswith(text.strip()) else whole_characters(_THINKING.sub("", text))


def whole_characters(text: str) -> str:
    """A stream may split an emoji in two. The halves are joined, and a lone one is dropped."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
