"""Answers to the forget calls that a thread is waiting on, written as the tool's results."""

from collections.abc import Callable, Container, Sequence

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from memory_tools.threads import transcript


def declined(call: ToolCall) -> ToolMessage:
    text = "Nothing was forgotten: the user did not confirm."
    return transcript.result(call, text, forgot=[], declined=True)


def forgotten(call: ToolCall, memory: str) -> ToolMessage:
    return transcript.result(call, "The user confirmed, and it is forgotten.", forgot=[memory])


def answered(
    messages: Sequence[AnyMessage], calls: Container[str], answer: Callable[[ToolCall], ToolMessage]
) -> list[AnyMessage]:
    """The messages, with a result for each of these calls that has none."""
    waiting = [call for call in transcript.unanswered_calls(messages) if call["id"] in calls]
    return transcript.with_results(messages, [answer(call) for call in waiting])
