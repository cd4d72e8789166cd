"""What we read in a graph's state, whatever its shape."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, BaseMessage, HumanMessage

from memory_tools import prompts

ASKED, NOT_THEIRS = "memory_asked", "memory_not_theirs"
"""The middleware's keys for the id of the user's message while a turn runs, and for the ids of the
messages that other middleware has written in the user's role."""
SCOPE = "memory_scope"
"""The key under which it tells our tools the project and the groups of a run."""


def fields_of(state: Any) -> Mapping[str, Any]:
    if isinstance(state, list):
        return {"messages": state}
    return state if isinstance(state, Mapping) else getattr(state, "__dict__", {})


def messages_in(state: Any) -> list[AnyMessage]:
    """A message in the user's role that arrives in the middle of a turn is marked as not theirs."""
    fields = fields_of(state)
    lists = (v for v in [fields.get("messages"), *fields.values()] if v and isinstance(v, list))
    messages = next((some for some in lists if isinstance(some[-1], BaseMessage)), [])
    others = not_theirs(messages, fields)
    return [_not_the_users(m) if m.id in others else m for m in messages] if others else messages


def not_theirs(messages: Sequence[AnyMessage], state: Mapping[str, Any]) -> list[str]:
    ids = [message.id for message in messages]
    asked, before = state.get(ASKED), state.get(NOT_THEIRS, ())
    start = len(ids) if not asked else ids.index(asked) + 1 if asked in ids else 0
    late = (m for at, m in enumerate(messages) if at >= start or m.id in before)
    return [str(message.id) for message in late if isinstance(message, HumanMessage)]


def without_summaries(state: Mapping[str, Any]) -> dict[str, Any]:
    """An update. A model has written them, so no sentence can be cut from one."""
    summaries = filter(_is_summary, state.get("messages", []))
    blank = [summary.model_copy(update={"content": prompts.NO_SUMMARY}) for summary in summaries]
    # deepagents keeps its summary beside the messages, and makes another if that is gone.
    beside = (
        k for k, v in state.items() if isinstance(v, dict) and any(map(_is_summary, v.values()))
    )
    return {"messages": blank, **dict.fromkeys(beside)}


def _is_summary(value: object) -> bool:
    return (
        isinstance(value, HumanMessage)
        and value.additional_kwargs.get("lc_source") == "summarization"
    )


def _not_the_users(message: AnyMessage) -> AnyMessage:
    marked = {"lc_source": "middleware"} | message.additional_kwargs
    return message.model_copy(update={"additional_kwargs": marked})
