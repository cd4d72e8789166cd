"""An agent's state is a second copy of its chat. This keeps that copy true to the user's wishes."""

import hashlib
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any

from langchain_core.messages import AnyMessage, RemoveMessage
from langgraph.graph import add_messages

from memory_tools.base.errors import InputError, NotFoundError
from memory_tools.chats.hosts import Mark
from memory_tools.chats.state import ASKED, without_summaries
from memory_tools.chats.window import is_from_user, plain, turn_start
from memory_tools.forgetting.copies import sentences_cut, without
from memory_tools.store.checkpoints import Checkpoints, State, config_of
from memory_tools.user_memory import UserMemory

OWNER, ERASURES = "memory_owner", "memory_erasures"


def begin_turn(memory: UserMemory, state: Mapping[str, Any]) -> State:
    """An update that notes whose thread it is and what they asked, and cuts what is forgotten."""
    messages = state["messages"]
    if not _may_use(memory, state):  # `check` is about to refuse, and nothing of it must stay
        return {"messages": _removals(takewhile(is_from_user, reversed(messages)))}
    asked = messages[turn_start(messages)].id if messages else None
    if _mark(memory) == Mark(deleted=True) and not memory.is_subagent:
        memory.threads.of_hosts.mark([str(memory.thread)], Mark(True, asked))
    return {OWNER: _owner(memory), ASKED: asked, **redactions(memory, state)}


def check(memory: UserMemory, state: Mapping[str, Any]) -> None:
    if not _may_use(memory, state):
        raise InputError("This thread is another user's. Give each user thread ids of their own.")
    if _mark(memory) == Mark(deleted=True):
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


def clear_checkpoints(memory: UserMemory, agent: Any) -> list[str]:
    """The threads that are cleared. One that is not found is another agent's, on the same store."""
    memory.finish_erasing()
    marks, cleared = memory.threads.of_hosts, []
    if not agent.checkpointer:
        marks.mark(marks.all(), None)
        return []
    checkpoints = Checkpoints(agent.checkpointer)
    stale = [record.id for record in memory.threads.records() if record.stale_host]
    for thread in dict.fromkeys([*stale, *marks.all()]):
        with memory.no_erasure_running():
            if _clear(memory.in_thread(thread), agent, checkpoints, thread in stale):
                cleared.append(thread)
    if cleared:
        checkpoints.scrub()
    return cleared


def _clear(memory: UserMemory, agent: Any, checkpoints: Checkpoints, is_stale: bool) -> bool:
    thread, mark = str(memory.thread), _mark(memory) or Mark()
    if not (is_stale or mark.deleted):
        return False
    # The graph is asked, since a checkpoint may hold only the changes to a channel.
    latest = agent.get_state(config_of(thread))
    if latest.created_at is None or not _may_use(memory, latest.values):
        return False
    chat = memory.threads.chat(thread)
    if mark == Mark(deleted=True):
        checkpoints.delete(thread)
    else:
        state = _cleared(memory, latest.values, list(checkpoints.every_message(thread)))
        checkpoints.compact(thread, lambda _: state)
    if is_stale:
        chat.update(stale_host=False)
    if mark.deleted:
        memory.threads.of_hosts.mark([thread], Mark() if mark.resumed_at else None)
    return True


def _cleared(memory: UserMemory, state: State, history: list[AnyMessage]) -> State:
    """The state, less what was forgotten. Its other fields may repeat the messages' sentences."""
    state = {"messages": []} | state
    update = redactions(memory, state)
    messages: Any = add_messages(state["messages"], update.get("messages", []))
    cuts = sentences_cut(history, memory.chat_of(messages).redacted(history))
    others = {key: without(cuts, value) for key, value in (state | update).items()}
    return others | {"messages": list(map(plain, messages))}


def _mark(memory: UserMemory) -> Mark | None:
    return memory.threads.of_hosts.get(memory.host_thread) if memory.host_thread else None


def _may_use(memory: UserMemory, state: Mapping[str, Any]) -> bool:
    return state.get(OWNER) in (None, _owner(memory))


def _owner(memory: UserMemory) -> str:
    return hashlib.sha256(repr((memory.owner.tenant_id, memory.owner.user_id)).encode()).hexdigest()


def _removals(messages: Iterable[AnyMessage]) -> list[RemoveMessage]:
    return [RemoveMessage(str(message.id)) for message in messages]
