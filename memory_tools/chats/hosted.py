"""Keeps erased text from the model in a host's agent, whose own copy of a chat still has it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from memory_tools.chats.chat import Chat
from memory_tools.chats.messages import MEMORY_TOOLS, plain
from memory_tools.chats.record import ThreadRecord
from memory_tools.chats.threads import Threads
from memory_tools.store.checkpoints import Checkpoints


def as_cut(chat: Chat, record: ThreadRecord, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The host's messages, with our version in place of each that an erasure changed."""
    numbers = (record.edited[str(m.id)] for m in messages if m.id in record.edited)
    ours = {part[0].id: part for part in chat.numbered(numbers).values()}
    cut: list[AnyMessage] = []
    results: dict[str, str] = {}
    for message in messages:
        if not isinstance(message, ToolMessage):
            stored = ours.get(message.id, [])
            results = {m.tool_call_id: m.text for m in stored if isinstance(m, ToolMessage)}
            if stored:
                is_users = isinstance(message, HumanMessage)
                message = _saying(message, stored[0].text) if is_users else stored[0]
        elif message.name in MEMORY_TOOLS:
            message = plain(message) if results else message
        elif results.get(message.tool_call_id, message.text) != message.text:
            bare = message.model_copy(update={"artifact": None})  # it may repeat what was cut
            message = _saying(bare, results[message.tool_call_id])
        cut.append(message)
    return cut


def state_update(chat: Chat, messages: Sequence[AnyMessage]) -> dict[str, Any]:
    """The messages that differ once cut, for LangGraph to put in place of the host's."""
    record = chat.find()
    if not (record and record.stale_host):
        return {}
    cut = (plain(m) if isinstance(m, ToolMessage) else m for m in as_cut(chat, record, messages))
    return {"messages": [new for new, old in zip(cut, messages, strict=True) if new != old]}


def clear_checkpoints(threads: Threads, checkpoints: Checkpoints) -> list[str]:
    """Leave each stale thread in the host's checkpointer only its latest state, as cut."""
    stale = (threads.chat(record.id) for record in threads.records() if record.stale_host)
    cleared = [chat.id for chat in stale if _clear(chat, checkpoints)]
    if cleared:
        checkpoints.scrub()
    return cleared


def _clear(chat: Chat, checkpoints: Checkpoints) -> bool:
    with chat.index.lock():  # so that no erasure comes between the cutting and the flag
        record = chat.record()
        found = checkpoints.compact(
            chat.id, lambda old: list(map(plain, as_cut(chat, record, old)))
        )
        if found:  # if not, it is the thread of another agent on the same store
            chat.put(replace(record, stale_host=False))
    return found


def _saying(message: AnyMessage, text: str) -> AnyMessage:
    """The message with this text in place of its own. Its images and files stay."""
    blocks = [] if isinstance(message.content, str) else message.content
    others = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    content = [{"type": "text", "text": text}, *others] if others else text
    return message.model_copy(update={"content": content})
