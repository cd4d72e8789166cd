"""Bringing memories in, and taking everything out."""

import re
from functools import partial

import streamlit as st

import access
import background
import dialogs
import import_form
import review_page
import session
import ticks
from memory_tools import Format, PastImport, Proposal, User, clock
from memory_tools.base.receipt import counted
from safe_text import show_error, show_note

_EXPORTS: dict[Format, tuple[str, str, str]] = {
    "json": ("Everything", "json", "Memories, their history, and chats. It restores whole."),
    "markdown": ("For reading", "md", "Memories and chats."),
    "csv": ("Spreadsheet", "csv", "Memories only."),
}
_CHATS_AT_ONCE = 10


def show(user: User) -> None:
    st.title("Import and export", anchor=False)
    st.subheader("Import", anchor=False)
    with st.container():
        import_form.show(user)
    if not _is_importing(user):
        with st.container():
            _past_imports(user)
            if any(past.memories for past in user.imports()):
                review_page.offer(user, always=True)
        with st.container():
            _learning(user)
    st.subheader("Export", anchor=False)
    _offer_export(user)


def show_if_importing(user: User) -> None:
    if _is_importing(user) and session.page() != "transfer":
        show_note("An import is running. Until it ends, replies are slower and you cannot forget.")


def _is_importing(user: User) -> bool:
    job = background.jobs().get(("import", user.id, session.key_of(user)))
    return bool(job and not job.done)


def _past_imports(user: User) -> None:
    for past in user.imports():
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.text(str(past), width="stretch")
            if st.button("Undo", key=f"undo_import_{past.id}", icon=":material/undo:"):
                _undo(user, past)


@dialogs.dialog("Undo this import?")
def _undo(key: str, user: User, past: PastImport) -> None:
    st.text(str(past))
    st.caption("Memories that you have reworded since, and chats that you have written in, stay.")
    if st.button("Undo the import", type="primary"):
        with session.reporting_errors(), st.spinner("Undoing"):
            session.tell(str(user.undo_import(past.id)))
        dialogs.close()


def _learning(user: User) -> None:
    """The chat model looks for facts in imported chats, and the person ticks those to keep."""
    if not (ids := user.imported_chats()):
        background.jobs().pop(("learn", user.id, session.key_of(user)), None)
        return
    st.subheader("Learn from imported chats", anchor=False)
    reading = background.jobs().get(("learn", user.id, session.key_of(user)))
    if reading is None:
        _offer_reading(user, ids)
    elif not reading.done:
        background.follow(reading, "Reading")
        st.button("Stop and choose", on_click=reading.stopping.set)
    else:
        _choose_facts(user, reading)


def _offer_reading(user: User, ids: list[str]) -> None:
    settings, unread = session.settings(), user.imported_chats(unread=True)
    some, which = (
        (unread or ids)[:_CHATS_AT_ONCE],
        "next" if 0 < len(unread) < len(ids) else "newest",
    )
    how = "It takes the embedded model some seconds a message."
    st.caption(
        "The chat model reads what you wrote and proposes facts. You tick those to keep. "
        + (how if settings.uses_embedded_model else "Those messages go to its provider.")
    )
    label = f"Read the {which} {counted(len(some), 'chat')}{'' if unread else ' again'}"
    if settings.needs_consent:
        st.button("Choose a model first", on_click=session.go, args=[user.id])
    elif st.button(label):
        background.start(("learn", user.id, session.key_of(user)), partial(_read, user, some))
        st.rerun()


def _read(user: User, chats: list[str], job: background.Job) -> None:
    found, read = job.result = list[Proposal](), list[str]()  # what comes before a failure stays
    found.extend(user.propose_facts(chats, stop=job.stopping, read=read))


def _choose_facts(user: User, reading: background.Job) -> None:
    if reading.error:
        show_error(reading.error)
    found = _still_said(user, reading.result[0])
    boxes = [
        ticks.Box(str(at), f"[{clock.local_day(it.at)}] {it.fact}", ticked=False)
        for at, it in enumerate(found)
    ]
    st.caption("Tick those that are still true." if found else "No new facts were found.")
    ticked = ticks.show(boxes, f"learn_{reading.id}_{len(found)}")
    chosen = [it for at, it in enumerate(found) if str(at) in ticked]
    with st.container(horizontal=True):
        keep = found and st.button(f"Keep {len(chosen)}", type="primary", disabled=not chosen)
        if keep or st.button("Discard" if found else "OK"):
            with session.reporting_errors():
                for it in chosen if keep else []:
                    user.memories.save(it.fact, at=it.at, source=it.source)
                user.mark_read(reading.result[1])
                background.jobs().pop(("learn", user.id, session.key_of(user)), None)
                if keep:
                    session.tell(f"Kept {counted(len(chosen), 'fact')}.")
            st.rerun()


def _still_said(user: User, found: list[Proposal]) -> list[Proposal]:
    """Less those whose message has since been deleted, or had something forgotten."""
    chats = {it.source.thread for it in found}.intersection(t.id for t in user.threads.all())
    messages = (message for chat in chats for message in user.threads.messages(str(chat)))
    said = {message.id: message.text for message in messages}
    return [it for it in found if said.get(str(it.source.message)) == it.said]


def _offer_export(user: User) -> None:
    whose = re.sub(r"\W+", "-", access.name_of(user))[:40].strip("-")
    name = f"remembrancer-{whose}-{clock.today()}"
    for column, (format, (label, ending, contents)) in zip(
        st.columns(3), _EXPORTS.items(), strict=True
    ):
        with column, st.container(gap="xsmall"):
            st.download_button(
                f"{label} (.{ending})",
                partial(_export, user, format),
                f"{name}.{ending}",
                key=f"export_{format}",
                on_click="ignore",
                icon=":material/download:",
                width="stretch",
            )
            st.caption(contents)
    st.caption("An export is not encrypted, and forgetting later does not reach into it.")


def _export(user: User, format: Format) -> str:
    """It runs at the click: so it is never out of date, and a session that has ended gets none."""
    return user.export(format)
