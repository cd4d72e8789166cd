"""Choosing a file, looking over what it would add, and importing it."""

import io
import secrets
from dataclasses import dataclass, field

import streamlit as st

import background
import session
import ticks
from memory_tools import (
    Contents,
    DateOrderError,
    ImportReport,
    RemembrancerError,
    User,
    read_import,
)
from safe_text import literal, show_error, show_note

_SKIPPED_SHOWN = 200
_ASK_AN_ASSISTANT = (
    "List everything you remember about me in one code block, one fact a line, as\n"
    "[YYYY-MM-DD] - fact\nWrite [unknown] where you have no date."
)


@dataclass
class Preview:
    """It is kept while its file is on the page, since a large one takes seconds to read."""

    of: object
    contents: Contents
    report: ImportReport
    key: str = field(default_factory=lambda: secrets.token_hex(4))


def show(user: User) -> None:
    job = background.jobs().get(("import", user.id, session.key_of(user)))
    if job and not job.done:
        background.follow(job, "Importing")
        st.caption("It goes on if you leave this page.")
        return
    file, identity = _chosen_file(user)
    try:
        if file:
            _offer(user, file, identity)
        else:
            st.session_state.pop("preview", None)
    except RemembrancerError as error:
        show_error(str(error))
    background.jobs().pop(("import", user.id, session.key_of(user)), None)
    if job and job.error:
        show_error(f"{job.error} What was imported stays; import the file again to finish.")
    elif job and job.result:
        st.success(job.result, icon=":material/check:")


def _chosen_file(user: User) -> tuple[io.BytesIO | None, object]:
    st.caption(
        "The zip that ChatGPT or Claude exports, chats from Open WebUI, a Remembrancer export, or "
        "memories as text, CSV or JSON. You see a preview first. For a larger file, run "
        "`remembrancer import`."
    )
    # A new key empties a widget, and each user has their own.
    key = f"{session.key_of(user)}_{st.session_state.get('imports_started', 0)}"
    ways = ["Upload a file", "Paste a list"]
    way = st.segmented_control(
        "How", ways, default=ways[0], required=True, label_visibility="collapsed"
    )
    if way == ways[0]:
        file = st.file_uploader(
            "File", key=f"upload_{key}", label_visibility="collapsed", max_upload_size=1_000
        )
        return file, file and file.file_id
    st.caption("To get one from another assistant, send it this:")
    st.code(_ASK_AN_ASSISTANT, language=None, wrap_lines=True)
    pasted = st.text_area("One fact a line", key=f"pasted_{key}")
    st.button("Preview")  # any click sends what was typed
    return io.BytesIO(pasted.encode()) if pasted.strip() else None, (key, pasted)


def _offer(user: User, file: io.BytesIO, identity: object) -> None:
    orders, asking = {"3 April": True, "4 March": False}, f"order_{hash(identity)}"
    day_first = None
    if st.session_state.get("asking_order") == identity:
        if not (answer := st.radio("In this file, 03/04 means", orders, None, key=asking)):
            return
        day_first = orders[answer]
    preview: Preview | None = st.session_state.get("preview")
    if not preview or preview.of != (identity, day_first):
        try:
            with st.spinner("Reading the file"), background.progress_bar():
                contents = read_import(file, day_first)
        except DateOrderError:
            st.session_state["asking_order"] = identity
            st.rerun()
        preview = Preview((identity, day_first), contents, user.preview_import(contents))
        st.session_state["preview"] = preview
    with st.container(border=True):
        _show_preview(user, preview)


def _show_preview(user: User, preview: Preview) -> None:
    report, choices = preview.report, preview.report.choices
    show_note(f"Read as {report.format}.")
    st.markdown(f"**{report.summary(done=False)}**")
    if report.cautions:
        st.info("\n\n".join(map(literal, report.cautions)), icon=":material/info:")
    boxes = [ticks.Box(str(at), str(choice), ticked=True) for at, choice in enumerate(choices)]
    ticked = ticks.show(boxes, f"import_{preview.key}")
    if report.skipped:
        with st.expander(f"{len(report.skipped):,} skipped, and why", expanded=True):
            _show_lines(list(map(str, report.skipped)))
    without = [choice for at, choice in enumerate(choices) if str(at) not in ticked]
    label = f"Import {len(ticked):,} of {len(choices):,}" if without else "Import"

    def bring_in(job: background.Job) -> None:
        # Only the counts are kept: the report quotes facts, which may be forgotten later.
        job.result = user.import_file(preview.contents, without=without).summary(done=True)

    # Not a callback, which would be given the text as it stood before the last edit.
    nothing = not (ticked or report.preferences)
    if report.changes_anything and st.button(label, type="primary", disabled=nothing):
        st.session_state["imports_started"] = st.session_state.get("imports_started", 0) + 1
        del st.session_state["preview"]
        background.start(("import", user.id, session.key_of(user)), bring_in)
        st.rerun()


def _show_lines(lines: list[str]) -> None:
    more = [f"and {len(lines) - _SKIPPED_SHOWN:,} more"] if len(lines) > _SKIPPED_SHOWN else []
    with st.container(height=220 if len(lines) > 8 else "content", border=False):
        show_note("\n".join(lines[:_SKIPPED_SHOWN] + more), "list")
