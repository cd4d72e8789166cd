"""Choosing a file, looking over what it would add, and importing it."""

import io
import secrets
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

import background
import session
import ticks
from memory_tools import (
    Columns,
    ColumnsError,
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
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    asks_order: bool = False
    columns: list[str] = field(default_factory=list)
    headings: dict[str, bool] = field(default_factory=dict)
    """As the file was first read."""
    read: tuple[dict[str, Any], Contents] | None = None
    """With the answers that it was read by."""
    planned: tuple[object, ImportReport] | None = None
    """With the imports that the user had then, since undoing one changes it."""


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
        "The zip that ChatGPT, Claude, Gemini or DeepSeek exports, chats from Open WebUI, a "
        "Remembrancer export, or memories as text, CSV or JSON. You see a preview first. For a "
        "larger file, run `remembrancer import`."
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
    preview: Preview | None = st.session_state.get("preview")
    if not preview or preview.of != identity:
        preview = st.session_state["preview"] = Preview(identity)
    if (answers := _answers(preview)) is None:
        return
    if not preview.read or preview.read[0] != answers:
        try:
            with st.spinner("Reading the file"), background.progress_bar():
                contents = read_import(file, **answers)
        except DateOrderError:
            preview.asks_order = True
            st.rerun()
        except ColumnsError as unclear:
            if preview.columns:
                show_note("Choose the columns that hold the facts.")
                return
            preview.columns = unclear.names
            st.rerun()
        preview.headings = preview.headings or contents.headings
        preview.columns = preview.columns or contents.columns
        preview.read, preview.planned = (answers, contents), None
        st.rerun()  # it may have more to ask now
    contents, imports = preview.read[1], [past.id for past in user.imports()]
    if not preview.planned or preview.planned[0] != imports:
        preview.planned = (imports, user.preview_import(contents))
    with st.container(border=True):
        _show_preview(user, preview.key, contents, preview.planned[1])


def _answers(preview: Preview) -> dict[str, Any] | None:
    """How the person wants the file read. None while a question is open."""
    key, answers = preview.key, dict[str, Any]()
    if len(preview.columns) > 1:
        with st.expander("Columns", expanded=not preview.read or "columns" in preview.read[0]):
            named = st.checkbox("The first row names the columns", True, key=f"named_{key}")
            numbered = {str(n): f"{n}: {cell}" for n, cell in enumerate(preview.columns, 1)}
            names = {name: name for name in preview.columns} if named else numbered
            fact = st.multiselect("The fact", names, None, names.__getitem__, f"fact_{key}_{named}")
            date = st.selectbox("Its date", names, None, names.__getitem__, f"date_{key}_{named}")
            answers |= {"columns": Columns(fact, date)} if fact else {}
    if preview.asks_order:
        orders = {"3 April": True, "4 March": False}
        if not (order := st.radio("In this file, 03/04 means", orders, None, key=f"order_{key}")):
            return None
        answers["day_first"] = orders[order]
    if preview.headings:
        with st.expander("Headings", expanded=len(preview.headings) <= 8):
            st.caption("A ticked heading is kept with each fact under it.")
            every = preview.headings.items()
            boxes = [ticks.Box(str(at), text, kept) for at, (text, kept) in enumerate(every)]
            ticked = ticks.show(boxes, f"headings_{key}")
        if changed := {b.text: not b.ticked for b in boxes if (b.id in ticked) != b.ticked}:
            answers["headings"] = changed
    return answers


def _show_preview(user: User, key: str, contents: Contents, report: ImportReport) -> None:
    choices = report.choices
    show_note(f"Read as {report.format}.")
    st.markdown(f"**{report.summary(done=False)}**")
    if report.cautions:
        st.info("\n\n".join(map(literal, report.cautions)), icon=":material/info:")
    # By its place in the file, so that a line stays unticked though a heading or an undo moves it.
    ids = [f"{getattr(it, 'where', '')}{getattr(it, 'id', '')}" or str(it) for it in choices]
    repeats = Counter(ids)  # a paragraph gives several facts
    ids = [id if repeats[id] == 1 else f"{id} {at}" for at, id in enumerate(ids)]
    boxes = [ticks.Box(id, str(choice), True) for id, choice in zip(ids, choices, strict=True)]
    ticked = ticks.show(boxes, f"import_{key}")
    if report.skipped:
        with st.expander(f"{len(report.skipped):,} skipped, and why", expanded=True):
            _show_lines(list(map(str, report.skipped)))
    without = [choice for id, choice in zip(ids, choices, strict=True) if id not in ticked]
    label = f"Import {len(ticked):,} of {len(choices):,}" if without else "Import"

    def bring_in(job: background.Job) -> None:
        # Only the counts are kept: the report quotes facts, which may be forgotten later.
        job.result = user.import_file(contents, without=without).summary(done=True)

    # Not a callback, which would be given the text as it stood before the last edit.
    if report.changes_anything and st.button(label, type="primary", disabled=not ticked):
        st.session_state["imports_started"] = st.session_state.get("imports_started", 0) + 1
        del st.session_state["preview"]
        background.start(("import", user.id, session.key_of(user)), bring_in)
        st.rerun()


def _show_lines(lines: list[str]) -> None:
    more = [f"and {len(lines) - _SKIPPED_SHOWN:,} more"] if len(lines) > _SKIPPED_SHOWN else []
    with st.container(height=220 if len(lines) > 8 else "content", border=False):
        show_note("\n".join(lines[:_SKIPPED_SHOWN] + more), "list")
