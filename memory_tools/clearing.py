"""Takes what a user has forgotten or deleted out of a host's checkpoints."""

from typing import Any

from langchain_core.messages import AIMessage, AnyMessage
from langgraph.graph import add_messages

from memory_tools import host
from memory_tools.chats.hosts import Mark
from memory_tools.chats.window import plain
from memory_tools.forgetting.copies import sentences_cut, without
from memory_tools.store.checkpoints import Checkpoints, State, config_of
from memory_tools.user_memory import UserMemory


def clear_checkpoints(memory: UserMemory, agent: Any) -> list[str]:
    """The threads that are cleared. The others are of another agent on the same store."""
    if not agent.checkpointer:
        return []
    checkpoints, cleared = Checkpoints(agent.checkpointer), []
    with memory.no_erasure_running():
        stale = [record.id for record in memory.eraser.everywhere.records() if record.stale_host]
        for thread in dict.fromkeys([*stale, *memory.threads.of_hosts.deleted()]):
            project = (memory.threads.of_hosts.get(thread) or Mark()).project
            if _clear(memory.in_thread(thread, project), agent, checkpoints):
                cleared.append(thread)
    if cleared:
        checkpoints.scrub()
    return cleared


def _clear(memory: UserMemory, agent: Any, checkpoints: Checkpoints) -> bool:
    thread, marks = str(memory.thread), memory.threads.of_hosts
    mark, chat = marks.get(thread) or Mark(), memory.threads.chat(thread)
    # The graph is asked, since a checkpoint may hold only the changes to a channel.
    latest = agent.get_state(config_of(thread))
    if owner := host.owner_of_thread(latest.values):
        is_theirs = owner == host.owner_tag(memory)
    else:
        is_theirs = checkpoints.has(thread, mark.seen_at)
    if is_theirs and mark.is_gone:
        checkpoints.delete(thread)
        marks.drop(thread)
        return True
    if not is_theirs or checkpoints.has_channels_beyond(thread, agent.channels):
        return False
    state = _cleared(memory, latest.values, list(checkpoints.every_message(thread)), mark.deleted)
    checkpoints.compact(thread, lambda _: state)
    if chat.find():
        chat.update(stale_host=False)
    marks.put(thread, Mark(project=mark.project))
    return True


def _cleared(
    memory: UserMemory, state: State, history: list[AnyMessage], was_deleted: bool
) -> State:
    """The state, less what was forgotten. Its other fields may repeat the messages' sentences."""
    state = {"messages": []} | state
    update = host.redactions(memory, state)
    messages: Any = add_messages(state["messages"], update.get("messages", []))
    now, left = memory.chat_of(messages).redacted(history), {message.id for message in messages}
    if was_deleted:
        now = [message if message.id in left else AIMessage("") for message in now]
    cuts = sentences_cut(history, now)
    others = {key: without(cuts, value) for key, value in (state | update).items()}
    return others | {"messages": list(map(_without_hidden_copies, messages))}


def _without_hidden_copies(message: AnyMessage) -> AnyMessage:
    """A reply's reasoning, and what our tools have listed, may quote a memory."""
    is_bare = isinstance(message.content, str) and not message.additional_kwargs
    return message if isinstance(message, AIMessage) and is_bare else plain(message)
