"""Bringing memories in, and taking everything out."""

import re
from functools import partial

import streamlit as st

import access
import background
import dialogs
import import_form
import learn_form
import session
from memory_tools import Format, PastImport, User, clock
from safe_text import show_note

_EXPORTS: dict[Format, tuple[str, str, str]] = {
    "json": ("Everything", "json", "Memories, their history, and chats. It restores whole."),
    "markdown": ("For reading", "md", "Memories and chats."),
    "csv": ("Spreadsheet", "csv", "Memories only."),
}


def show(user: User) -> None:
    st.title("Import and export", anchor=False)
    st.subheader("Import", anchor=False)
    with st.container():
        import_form.show(user)
    if not _is_importing(user):
        with st.container():
            _past_imports(user)
        with st.container():
            learn_form.show(user)
    st.subheader("Export", anchor=False)
    _offer_export(user)


def show_if_importing(user: User) -> None:
    if _is_importing(user) and session.page() != "transfer":
        show_note("An import is running. Until it ends, replies are slower and you cannot forget.")


def _is_importing(user: User) -> bool:
    job = background.imports().get(user.id)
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
