"""Whether a model's response is whole, and the part of its text that is meant to be read."""

import re

from langchain_core.messages import BaseMessage

# Providers add reasons for stopping, so we list the good ones, and trust no other.
# LangChain runs them together if a stream gives one twice.
_WHOLE = re.compile(
    "(?:stop(?:_sequence)?|tool_(?:calls?|use)|function_call|end_turn|eos(?:_token)?|completed?)*"
)
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.S)


def ending_of(message: BaseMessage) -> str:
    """Why the model stopped, by LangChain's name for it if there is one. Empty if none is given."""
    names = ("normalized_finish_reason", "finish_reason", "done_reason", "stop_reason")
    given = [str(reason).lower() for reason in map(message.response_metadata.get, names) if reason]
    return next((reason for reason in given if "other" not in reason), "other" if given else "")


def was_cut_short(message: BaseMessage) -> bool:
    """Some models never give a reason. Our providers' clients refuse a stream that lacks one."""
    return not _WHOLE.fullmatch(ending_of(message))


def visible(text: str) -> str:
    """A reply, or the start of one, less its thinking."""
    return "" if "<think>".startswith(text.strip()) else whole_characters(_THINKING.sub("", text))


def whole_characters(text: str) -> str:
    """A stream may split an emoji in two. The halves are joined, and a lone one is dropped."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
