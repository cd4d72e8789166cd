"""Bringing memories in, and taking everything out."""

import io
import re
from functools import partial

import streamlit as st

import background
import session
from memory_tools import DateOrderError, Format, ImportReport, RemembrancerError, User, clock
from safe_text import literal, show_error, show_note

_SHOWN = 200
_EXPORTS: dict[Format, tuple[str, str, str]] = {
    "json": ("Everything", "json", "Memories, their history, and chats. It restores whole."),
    "markdown": ("For reading", "md", "Memories and chats."),
    "csv": ("Spreadsheet", "csv", "Memories only."),
}
_ASK_AN_ASSISTANT = (
    "List everything you remember about me in one code block, one fact a line, as\n"
    "[YYYY-MM-DD] - fact\nWrite [unknown] where you have no date."
)


def show(user: User) -> None:
    st.title("Import and export", anchor=False)
    st.subheader("Import", anchor=False)
    with st.container():
        job = background.imports().get(user.id)
        if job and not job.done:
            background.follow(job, "Importing")
            st.caption("It goes on if you leave this page.")
        else:
            _offer_import(user)
            _outcome(user)
    st.subheader("Export", anchor=False)
    _offer_export(user)


def show_if_importing(user: User) -> None:
    job = background.imports().get(user.id)
    if job and not job.done and session.page() != "transfer":
        show_note("An import is running. Until it ends, replies are slower and you cannot forget.")


def _offer_import(user: User) -> None:
    st.caption(
        "A list from ChatGPT or Claude, JSON from mem0 or Open WebUI, text, Markdown, CSV, or a "
        "Remembrancer export. You see a preview first."
    )
    # A new key empties a widget, and each user has their own.
    key = f"{user.id}_{st.session_state.get('imports_started', 0)}"
    ways = ["Upload a file", "Paste a list"]
    way = st.segmented_control(
        "How", ways, default=ways[0], required=True, label_visibility="collapsed"
    )
    file: io.BytesIO | None
    if way == ways[0]:
        file = st.file_uploader("File", key=f"upload_{key}", label_visibility="collapsed")
    else:
        st.caption("To get one from another assistant, send it this:")
        st.code(_ASK_AN_ASSISTANT, language=None, wrap_lines=True)
        pasted = st.text_area("One fact a line", key=f"pasted_{key}")
        st.button("Preview")  # any click sends what was typed
        file = io.BytesIO(pasted.encode()) if pasted.strip() else None
    if file:
        try:
            _preview(user, file)
        except RemembrancerError as error:
            show_error(str(error))


def _preview(user: User, file: io.BytesIO) -> None:
    day_first = None
    try:
        with st.spinner("Reading the file"):
            report = user.preview_import(file)
    except DateOrderError:
        orders = {"3 April": True, "4 March": False}
        answer = st.radio(
            "In this file, 03/04 means", orders, None, key=f"order_{hash(file.getvalue())}"
        )
        if answer is None:
            return
        day_first = orders[answer]
        report = user.preview_import(file, day_first=day_first)
    with st.container(border=True):
        show_note(f"Read as {report.format}.")
        st.markdown(f"**{report.summary(done=False)}**")
        _details(report)
        # Not a callback, which would be given the text as it stood before the last edit.
        if report.changes_anything and st.button("Import", type="primary"):
            _start(user, file, day_first)
            st.rerun()


def _details(report: ImportReport) -> None:
    for warning in report.warnings:
        st.warning(literal(warning), icon=":material/warning:")
    if facts := [*report.added, *report.updated]:
        _lines([f"• {entry}" for entry in facts])
    if report.skipped:
        with st.expander(f"{len(report.skipped):,} skipped, and why", expanded=True):
            _lines(list(map(str, report.skipped)))


def _lines(lines: list[str]) -> None:
    more = [f"and {len(lines) - _SHOWN:,} more"] if len(lines) > _SHOWN else []
    with st.container(height=220 if len(lines) > 8 else "content", border=False):
        show_note("\n".join(lines[:_SHOWN] + more), "list")


def _start(user: User, file: io.BytesIO, day_first: bool | None) -> None:
    st.session_state["imports_started"] = st.session_state.get("imports_started", 0) + 1
    # Only the counts are kept: the report quotes facts, which may be forgotten later.
    background.imports()[user.id] = background.start(
        lambda: user.import_file(file, day_first=day_first).summary(done=True)
    )


def _outcome(user: User) -> None:
    job = background.imports().pop(user.id, None)
    if job and job.error:
        show_error(f"{job.error} What was imported stays; import the file again to finish.")
    elif job and job.result:
        st.success(job.result, icon=":material/check:")


def _offer_export(user: User) -> None:
    name = f"remembrancer-{re.sub(r'[^0-9A-Za-z]+', '-', user.id)[:40].strip('-')}-{clock.today()}"
    for column, (format, (label, ending, contents)) in zip(
        st.columns(3), _EXPORTS.items(), strict=True
    ):
        with column, st.container(gap="xsmall"):
            st.download_button(
                f"{label} (.{ending})",
                partial(user.export, format),  # made at the click, so it is never out of date
                f"{name}.{ending}",
                key=f"export_{format}",
                on_click="ignore",
                icon=":material/download:",
                width="stretch",
            )
            st.caption(contents)
    st.caption("An export is not encrypted, and forgetting later does not reach into it.")
