"""Draws messages, and under each reply what really happened to the memory."""

from contextlib import AbstractContextManager

import streamlit as st

import session
from background import Progress
from memory_tools import Memory, MemorySaved, Message, TextAdded, TextReset, Turn, User, counted
from safe_text import show_note, show_reply


def show_history(user: User, history: list[Message]) -> None:
    # Messages hold only ids, so a fact that is forgotten leaves these receipts too.
    ids = [id for message in history for id in (*message.saved, *message.used)]
    known = {memory.id: memory for memory in user.memories.get_many(ids)}
    looked_back = any(message.chats for message in history)
    titles = {thread.id: thread.title for thread in user.threads.all()} if looked_back else {}
    for message in history:
        with _bubble(message.role):
            if message.role == "user":
                st.text(message.text)
            else:
                show_reply(message.text)
                _receipts(message, known)
                for thread in [thread for thread in message.chats if thread in titles][:3]:
                    link = (titles[thread], session.url(user.id, thread=thread))
                    show_note("Looked at the chat ", link=link)


def show_live(turn: Turn, progress: Progress) -> None:
    """Follow a running turn. A click elsewhere ends this loop, but not the turn."""
    with st.container(key="live"), _bubble("assistant"):
        body = st.empty()
        st.button("Stop", icon=":material/stop_circle:", type="tertiary", on_click=turn.stop)
    while not turn.wait(timeout=0.08):
        text, saved = "", []
        for event in turn.events_so_far():
            if isinstance(event, TextAdded):
                text += event.text
            elif isinstance(event, TextReset):
                text = event.kept
            elif isinstance(event, MemorySaved):
                saved.append(event.memory.fact)
        with body.container(gap="xsmall"):
            if text:
                show_reply(text)
            elif progress.task and progress.share < 1:
                show_note(f"{progress.task}… {progress.share:.0%}", "waiting")
            else:
                show_note("Thinking…", "waiting")
            for fact in dict.fromkeys(saved):
                show_note(fact, "saved")


def _bubble(role: str) -> AbstractContextManager[object]:
    avatar = session.FOLDER / "icon.svg" if role == "assistant" else ":material/person:"
    return st.chat_message(role, avatar=str(avatar))


def _receipts(message: Message, known: dict[str, Memory]) -> None:
    for id in message.saved:
        if id in known:
            show_note(known[id].fact_at(message.at), "saved")
    for reason in message.refused:
        show_note(reason, "refused")
    if message.forgot and message.forgot.memories:
        show_note(str(message.forgot), "forgot")
    elif message.forgot and message.finished:
        show_note("Nothing was forgotten.")
    if used := [known[id] for id in message.used if id in known]:
        with st.expander(
            f"{counted(len(used), 'memory', 'memories')} given to the model", type="compact"
        ):
            show_note("\n".join(f"• {memory.fact_at(message.at)}" for memory in used))
