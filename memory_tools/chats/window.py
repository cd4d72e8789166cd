"""The part of a chat that the model is sent, and how its older messages are dated."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any

from langchain_core.messages import AnyMessage

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.chats.messages import calls_of, is_from_user, sent_at, turn_start, with_text

MOST_RECENT = 200
"""However short they are, the model is sent no more messages than this."""


def recent(messages: Sequence[AnyMessage], tokens: int) -> list[AnyMessage]:
    """The current turn, and as many whole turns before it as fit.

    Providers cache a prompt by its beginning, so this must seldom move. When the history overflows
    it is cut to three quarters, and then has room to grow. Within a turn it never moves.
    """
    history = messages[: turn_start(messages) + 1]
    sizes = (prompts.tokens(f"{message.text}{calls_of(message)}") for message in history)
    before = [0, *accumulate(sizes)]
    starts = [at for at, message in enumerate(history) if is_from_user(message)]

    def fullness(first: int, last: int) -> float:
        return max((before[last + 1] - before[first]) / tokens, (last - first) / MOST_RECENT)

    first = 0
    for last in starts:
        if fullness(first, last) > 1:
            later = starts[bisect_left(starts, first) :]
            first = next(at for at in later if at == last or fullness(at, last) <= 0.75)
    return list(messages[first:])


def with_dates(messages: Sequence[AnyMessage], sent: dict[Any, datetime]) -> list[AnyMessage]:
    """The user's messages of earlier days say which, or their "tomorrow" would pass for ours."""
    dated, today = list(messages), clock.today()
    for at, message in enumerate(messages[: turn_start(messages)]):
        day = clock.local_day(sent.get(message.id) or sent_at(message))
        if is_from_user(message) and day < today:
            dated[at] = with_text(message, before=prompts.SENT_ON.format(day))
    return dated
