"""Draws messages, and under each reply what really happened to the memory."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from html import escape

import streamlit as st

import background
import memory_dialogs
import projects_page
import session
from memory_tools import (
    Attachment,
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
from safe_text import show_copy_button, show_note, show_reply, show_text


def show_history(
    user: User, history: list[Message], shown: int, found: Message | None, words: Sequence[str]
) -> None:
    """Draw the last `shown` messages, and mark the one that a link has led to, and its `words`."""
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
            marks = words if message is found else ()
            if message.role == "user":
                show_text(message.text, marks)
                for file in message.files:
                    _file(file, marks)
                asked = message.id
            else:
                show_reply(message.text, marks)
                if message.stopped:
                    show_note("It stopped here.")
                if message.files_in_part:
                    show_note("A file is too long for the model, which read its best passages.")
                for memory in (known[id] for id in message.changed if id in known):
                    if memory.project == getattr(user.owner, "project", None):  # or it has moved
                        _change(user, memory, asked, message)
                for number, offer in enumerate(message.offered):
                    source = Source("chat", message.thread, asked)
                    _offer(user, offer, source, f"undo_offer_{message.id}_{number}")
                _receipts(user, message, known)
                given = [passages[cited] for cited in message.passages if cited in passages]
                _sources(user, [*user.threads.pages(message.pages), *given])
                _passages(user, given, titles)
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


def _file(file: Attachment, words: Sequence[str]) -> None:
    """Its name, and the page that a link has led to."""
    last = file.pages[-1].place if file.pages else None
    show_note(
        file.name + (f" · {counted(last.page, 'page')}" if last and last.page else ""), "file"
    )
    if file.image:
        st.html(f'<img class="attached" src="{escape(file.image)}" alt="{escape(file.name)}">')
    for page in (page for page in file.pages if page.id == st.query_params.get("message")):
        with st.container(border=True, gap="xsmall"):
            show_note(str(page.place), "chat-name")
            show_text(page.text, words)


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
    with st.container(key="live"), _bubble("assistant"), st.container(gap="xsmall"):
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


def _sources(user: User, read: list[Message]) -> None:
    """The best of the files' pages that the model has read."""
    for place, page in list({str(it.place): it for it in read if it.place}.items())[:3]:
        show_note("Read ", link=(place, session.url(user.id, thread=page.thread, message=page.id)))


def _passages(user: User, passages: list[Message], titles: dict[str, str]) -> None:
    if not passages:
        return
    label = f"{counted(len(passages), 'passage')} of other chats given to the model"
    with st.expander(label, type="compact"):
        for passage in passages:
            who, day = "You" if passage.role == "user" else "I", clock.local_day(passage.at)
            origin = f"{passage.place}, attached" if passage.place else f"{who} wrote"
            address = session.url(user.id, thread=passage.thread, message=passage.id)
            link = (titles.get(passage.thread, "a chat"), address)
            show_note(f"{origin} on {day:%d %b %Y}, in ", link=link)
            show_note(" ".join(passage.text.split()), "passage")
