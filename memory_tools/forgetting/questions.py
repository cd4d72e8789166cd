"""Answers to the forget calls that a thread is waiting on, written as the tool's results."""

from collections.abc import Callable, Container, Sequence

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from memory_tools.base.receipt import Receipt
from memory_tools.chats import messages as transcript


def declined(call: ToolCall) -> ToolMessage:
    text = "Nothing was forgotten: the user did not confirm."
    return transcript.result(call, text, forgot=[], declined=True)


def settled(
    waiting: dict[str, str], messages: list[AnyMessage], receipt: Receipt
) -> tuple[dict[str, str], list[AnyMessage]]:
    """The calls that still wait and the messages, once those that an erasure met are answered."""
    met = {call: id for call, id in waiting.items() if id in receipt.memories}

    def forgotten(call: ToolCall) -> ToolMessage:
        text = "The user confirmed, and it is forgotten. Its mentions now read [forgotten]."
        ids = [met[str(call["id"])]]
        return transcript.result(call, text, forgot=ids, cut=[receipt.mentions, receipt.chats])

    left = {call: id for call, id in waiting.items() if call not in met}
    return left, answered(messages, met, forgotten) if met else messages


def answered(
    messages: Sequence[AnyMessage], calls: Container[str], answer: Callable[[ToolCall], ToolMessage]
) -> list[AnyMessage]:
    """The messages, with a result for each of these calls that has none."""
    waiting = [call for call in transcript.unanswered_calls(messages) if call["id"] in calls]
    return transcript.with_results(messages, [answer(call) for call in waiting])
