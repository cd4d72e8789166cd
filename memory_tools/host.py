"""An agent's state is a second copy of its chat. This keeps that copy true to the user's wishes."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.messages import AnyMessage, RemoveMessage
from langgraph.graph import add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from memory_tools.base.errors import InputError, NotFoundError
from memory_tools.chats.hosts import Mark
from memory_tools.chats.message import new_id
from memory_tools.chats.state import ASKED, NOT_THEIRS, messages_in, not_theirs, without_summaries
from memory_tools.chats.window import OWNER, is_from_user, turn_start
from memory_tools.context import project_of
from memory_tools.store.checkpoints import State
from memory_tools.user_memory import UserMemory

ERASURES, LAST_SEEN, OFF_RECORD = "memory_erasures", "memory_last_seen", "memory_off_record"


def begin_turn(memory: UserMemory, state: Mapping[str, Any]) -> State:
    """An update that notes whose thread it is and what they asked, and cuts what is forgotten."""
    messages = state["messages"]
    if not _may_use(memory, state):  # `check` is about to refuse, and nothing of it must stay
        return _replacing(messages[: _input_start(state)])
    # We know a message by its id, and deepagents gives none to one that came as a string.
    named = [m if m.id else m.model_copy(update={"id": new_id()}) for m in messages]
    asked = named[turn_start(named)].id if named else None
    memory.note_thread()
    if (mark := _mark(memory)) and mark.is_gone and not memory.is_subagent:
        memory.threads.of_hosts.put(str(memory.thread), mark._replace(resumed_at=asked))
    update = redactions(memory, {**state, "messages": named})
    if named != messages:
        update |= _replacing(add_messages([*named], update.get("messages", [])))
    return update | {OWNER: owner_tag(memory), ASKED: asked, LAST_SEEN: asked, OFF_RECORD: False}


def end_turn(memory: UserMemory, state: Mapping[str, Any]) -> State:
    messages = state["messages"]
    last = messages[-1].id if messages else None
    update = redactions(memory, state) | {ASKED: None, LAST_SEEN: last}
    others = not_theirs(messages, state)
    return update | {NOT_THEIRS: others} if others else update


def check(memory: UserMemory, state: Mapping[str, Any]) -> None:
    if not _may_use(memory, state):
        raise InputError(
            "This thread is another user's, or another project's. Give each its own thread ids."
        )
    if memory.host_thread and state.get(ASKED) and not _mark(memory):  # erased while the turn ran
        memory.threads.of_hosts.mark_deleted([memory.host_thread])
    if (mark := _mark(memory)) and mark.is_gone and not memory.is_subagent:
        raise NotFoundError("This chat has been deleted. Send a new message to start it afresh.")


def redactions(memory: UserMemory, state: Mapping[str, Any]) -> State:
    """An update. LangGraph puts each of its messages in place of the one with the same id."""
    messages, chat = state["messages"], memory.chat_of(state["messages"])
    ids, since = [message.id for message in messages], (_mark(memory) or Mark()).resumed_at
    deleted = messages[: ids.index(since)] if since and since in ids else []
    erasures = record.erasures + len(record.redacted) if (record := chat.find()) else 0
    update: State = {"messages": []}
    if deleted or erasures != state.get(ERASURES, 0):
        update = without_summaries(state) | {ERASURES: erasures}
    changed = {
        m.id: m for m in [*update["messages"], *chat.redactions(messages), *_removals(deleted)]
    }
    update["messages"] = list(changed.values())
    return {key: value for key, value in update.items() if value != []}


def _mark(memory: UserMemory) -> Mark | None:
    return memory.threads.of_hosts.get(memory.host_thread) if memory.host_thread else None


def _may_use(memory: UserMemory, state: Mapping[str, Any]) -> bool:
    return owner_of_thread(state) in (None, owner_tag(memory))


def owner_of_thread(state: Mapping[str, Any]) -> str | None:
    """Replies carry it too, since an agent within a graph keeps nothing else between turns."""
    tags = (message.response_metadata.get(OWNER) for message in messages_in(state))
    return state.get(OWNER) or next(filter(None, tags), None)


def owner_tag(memory: UserMemory) -> str:
    owner = repr((memory.owner.tenant_id, memory.owner.user_id, project_of(memory.owner)))
    return hashlib.sha256(owner.encode()).hexdigest()[:16]


def _input_start(state: Mapping[str, Any]) -> int:
    """The place of the first message in the user's role since the last that we saw."""
    messages = state["messages"]
    ours = (
        at
        for at, m in enumerate(messages)
        if OWNER in m.response_metadata or (m.id and m.id == state.get(LAST_SEEN))
    )
    later = range(max(ours, default=-1) + 1, len(messages))
    return next((at for at in later if is_from_user(messages[at])), len(messages))


def _replacing(messages: Any) -> State:
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages]}


def _removals(messages: Iterable[AnyMessage]) -> list[RemoveMessage]:
    return [RemoveMessage(str(message.id)) for message in messages]
