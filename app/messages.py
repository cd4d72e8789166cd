"""Draws messages, and under each reply what really happened to the memory."""

from contextlib import AbstractContextManager
from functools import partial

import streamlit as st

import background
import memory_dialogs
import projects_page
import session
from memory_tools import (
    Memory,
    MemorySaved,
    Message,
    Offer,
    Source,
    TextAdded,
    TextReset,
    Turn,
    User,
    clock,
)
from memory_tools.base.receipt import counted
from safe_text import show_copy_button, show_note, show_reply


def show_history(user: User, history: list[Message], shown: int, found: Message | None) -> None:
    """Draw the last `shown` messages, and mark the one that a link has led to."""
    asked = next((m.id for m in reversed(history[:-shown]) if m.role == "user"), "")
    history = history[-shown:]
    # Messages hold only ids, so a fact that is forgotten leaves these receipts too.
    ids = [id for message in history for id in (*message.changed, *message.used)]
    known = {m.id: m for some in [*user.also_reads, user.memories] for m in some.get_many(ids)}
    looked_back = any(message.chats or message.passages for message in history)
    passages = user.passages(cited for message in history for cited in message.passages)
    titles = {thread.id: thread.title for thread in user.threads.all()} if looked_back else {}
    for message in history:
        with st.container(key="found" if message is found else None), _bubble(message.role):
            if message.role == "user":
                st.text(message.text)
                asked = message.id
            else:
                show_reply(message.text)
                if message.stopped:
                    show_note("You stopped it here.")
                for memory in (known[id] for id in message.changed if id in known):
                    if memory.project == getattr(user.owner, "project", None):  # or it has moved
                        _change(user, memory, asked, message)
                for number, offer in enumerate(message.offered):
                    source = Source("chat", message.thread, asked)
                    _offer(user, offer, source, f"undo_offer_{message.id}_{number}")
                _receipts(user, message, known)
                _passages(user, [passages[c] for c in message.passages if c in passages], titles)
                for thread in [thread for thread in message.chats if thread in titles][:3]:
                    link = (titles[thread], session.url(user.id, thread=thread))
                    show_note("Looked at the chat ", link=link)
            with st.container(key=f"actions_{message.id}", gap=None, width="content"):
                key = f"erase_{message.id}"
                session.icon_button(
                    "Forget", "this message", "ink_eraser", key, _forget, user, message
                )
                if message.role == "assistant" and message.text:
                    show_copy_button(message.text)


def _forget(user: User, message: Message) -> None:
    memory_dialogs.forget(user, user.plan_forget(message=message))


@st.fragment(run_every=0.2)
def show_live(user: User, turn: Turn, job: background.Job) -> None:
    """Only this part is drawn again and again, so the rest of the page stays usable."""
    if not turn.running:
        st.rerun()
    text, saved = "", []
    for event in turn.events_so_far():
        if isinstance(event, TextAdded):
            text += event.text
        elif isinstance(event, TextReset):
            text = event.kept
        elif isinstance(event, MemorySaved):
            saved.append(event.memory.fact)
    with st.container(key="live"), _bubble("assistant"):
        with st.container(gap="xsmall"):
            if text:
                show_reply(text)
            elif job.task and job.share < 1:
                show_note(f"{job.task}… {job.share:.0%}", "waiting")
            else:
                show_note("Thinking…", "waiting")
            for fact in dict.fromkeys(saved):
                show_note(fact, "saved")
            if waiting := background.queued(user, turn.thread):
                show_note(f"To be sent next: {waiting}")
        stop = partial(turn.stop, keep=True)
        st.button("Stop", icon=":material/stop_circle:", type="tertiary", on_click=stop)


def _bubble(role: str) -> AbstractContextManager[object]:
    avatar = session.FOLDER / "icon.svg" if role == "assistant" else ":material/person:"
    return st.chat_message(role, avatar=str(avatar))


def _change(user: User, memory: Memory, asked: str, reply: Message) -> None:
    """What the message `asked` did to a memory. It can be undone until that changes again."""

    def undo() -> None:
        with session.reporting_errors():
            session.tell("Changed back." if user.memories.undo(memory.id, asked) else "Removed.")

    change, key = memory.change_from(asked), f"undo_{reply.id}_{memory.id}"
    if not change and memory.id in (*reply.reworded, *reply.ended):
        show_note("An update to a memory was undone.")
        return
    if not change:  # then only its pin or its last day changed
        ends = f"until {memory.expires:%d %b %Y}" if memory.expires else "with no last day"
        show_note(f"{memory.fact} (now {'' if memory.pinned else 'not '}pinned, {ends})", "updated")
        return
    before, after = change
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
        with st.container(width="content", gap=None):
            kind = "updated" if before and before != after else "saved"
            show_note(after + _where(user, memory), "ended" if memory.id in reply.ended else kind)
            if before and before != after:
                show_note(f"Before: {before}")
        if memory.source.is_message(asked):
            st.button("Undo", key, type="tertiary", icon=":material/undo:", on_click=undo)


def _offer(user: User, offer: Offer, source: Source, key: str) -> None:
    """What the model was unsure of. Once it is accepted, it shows as done."""

    def accept() -> None:
        with session.reporting_errors():
            if offer.ends:
                user.memories.end(offer.fact, source=source)
            else:
                user.memories.save(offer.fact, source=source)

    memory = user.memories.find(offer.fact)
    if offer.ends and not memory:
        return
    fact = memory.fact if memory and offer.ends else offer.fact
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="xsmall"):
        with st.container(width="content"):
            if memory and memory.expired == offer.ends:
                show_note(fact, "ended" if offer.ends else "saved")
                return
            show_note(f"{'No longer true?' if offer.ends else 'Worth saving?'} {fact}")
        st.button("End it" if offer.ends else "Save", key, type="tertiary", on_click=accept)


def _receipts(user: User, message: Message, known: dict[str, Memory]) -> None:
    if message.off_record:
        show_note("Other chats will not see this one from here on.", "refused")
    for reason in message.refused:
        show_note(reason, "refused")
    if message.forgot and message.forgot.erased_anything:
        show_note(str(message.forgot), "forgot")
    elif message.forgot and message.finished:
        show_note("Nothing was forgotten.")
    if used := [known[id] for id in message.used if id in known]:
        with st.expander(
            f"{counted(len(used), 'memory', 'memories')} given to the model", type="compact"
        ):
            show_note("\n".join(f"• {m.fact_at(message.at)}{_where(user, m)}" for m in used))


def _where(user: User, memory: Memory) -> str:
    return f" ({place})" if (place := projects_page.where(user, memory)) else ""


def _passages(user: User, passages: list[Message], titles: dict[str, str]) -> None:
    if not passages:
        return
    label = f"{counted(len(passages), 'passage')} of other chats given to the model"
    with st.expander(label, type="compact"):
        for passage in passages:
            who, day = "You" if passage.role == "user" else "I", clock.local_day(passage.at)
            address = session.url(user.id, thread=passage.thread, message=passage.id)
            link = (titles.get(passage.thread, "a chat"), address)
            show_note(f"{who} wrote on {day:%d %b %Y}, in ", link=link)
            show_note(" ".join(passage.text.split()), "passage")
