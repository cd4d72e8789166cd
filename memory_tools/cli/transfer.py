"""`import`, `undo-import`, `learn` and `export`."""

import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from memory_tools import Format, InputError, ModelError, NotFoundError, clock
from memory_tools.base.receipt import counted
from memory_tools.cli.chat import ready_to_chat
from memory_tools.cli.terminal import (
    JsonOption,
    UserOption,
    YesOption,
    agrees,
    answer_to,
    give_up,
    note,
    one_line,
    open_user,
    show,
    show_json,
)

if TYPE_CHECKING:
    from memory_tools import ImportReport, Proposal

T = TypeVar("T")

_SHOWN = 20
_MANY_MESSAGES = 200
_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".markdown": "markdown", ".csv": "csv"}


def import_(
    file: Annotated[str, typer.Argument(help="An export, JSON, CSV, or a list in text; or -.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Preview all of it, and stop.")
    ] = False,
    without: Annotated[
        str, typer.Option(help="Lines of the preview to leave out, such as 2,5-7.")
    ] = "",
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2025.")
    ] = None,
    fact_column: Annotated[
        list[str] | None, typer.Option(help="A table's column of facts, by its name or number.")
    ] = None,
    date_column: Annotated[str | None, typer.Option(help="With --fact-column.")] = None,
    keep_heading: Annotated[list[str] | None, typer.Option(help="Put it before its facts.")] = None,
    drop_heading: Annotated[list[str] | None, typer.Option(help="Leave it out of them.")] = None,
    user: UserOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Add the memories and chats in a file, after a preview. Doing it again adds no duplicates."""
    from memory_tools import Columns, read_import

    if date_column and not fact_column:
        raise InputError("--date-column goes with --fact-column. Name that too.")
    columns = Columns(fact_column, date_column) if fact_column else None
    headings = dict.fromkeys(keep_heading or (), True) | dict.fromkeys(drop_heading or (), False)
    source = sys.stdin.buffer if file == "-" else file
    contents = read_import(source, day_first, columns=columns, headings=headings)
    if dropped := [heading for heading, kept in contents.headings.items() if not kept]:
        note(f"Left out of the facts, unless you --keep-heading: {one_line('; '.join(dropped))}")
    with open_user(user) as person:
        report = person.preview_import(contents)
        left_out = _numbered(without, report.choices)
        _preview(report, most=None if dry_run else _SHOWN)
        if report.changes_anything and not dry_run:
            note(report.summary(done=False))
            if not yes:
                left_out += _asked(f"Import into the memory of {person.id}?", report.choices)
            try:
                report = person.import_file(contents, without=left_out)
            except KeyboardInterrupt:
                note("\nStopped. What was imported stays; run the same command to finish.")
                raise typer.Exit(130) from None
            _next_steps(report, person.memories.by_keyword_only)
    if json:
        show_json(asdict(report) | {"preferences": report.preferences})
    else:
        show(report.summary(done=not dry_run))
    if report.skipped and not (report.changes_anything or report.known or report.chats_known):
        raise typer.Exit(1)  # nothing in the file could be used


def undo_import(
    id: Annotated[str | None, typer.Argument(help="Default: the newest.")] = None,
    list_: Annotated[bool, typer.Option("--list", help="Only list the imports.")] = False,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Take back an import. What you have reworded or written in since stays."""
    with open_user(user) as person:
        imports = [past for past in person.imports() if id in (None, past.id)]
        if not imports:
            raise NotFoundError(f"{person.id} has no such import. Check the id and --user.")
        if list_:
            show("\n".join(f"{past.id}  {past}" for past in imports))
        elif yes or agrees(f"Undo the import of {imports[0]}?"):
            show(str(person.undo_import(imports[0].id)))
        else:
            give_up()


def learn(
    chats: Annotated[int, typer.Option(min=1, help="How many of the newest to read.")] = 10,
    skip: Annotated[
        int | None, typer.Option(min=0, help="Pass over so many, and not over those that are read.")
    ] = None,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Have the chat model look for facts in imported chats, and keep those that you choose."""
    with ready_to_chat(user, yes) as person:
        if not (ids := person.imported_chats(unread=skip is None)[skip:][:chats]):
            raise NotFoundError(
                f"{person.id} has no such unread chats. Import an export, or pass --skip 0."
            )
        note("Press Ctrl-C to stop reading and choose.")
        found: list[Proposal] = []
        read: list[str] = []
        try:
            found.extend(person.propose_facts(ids, read=read))
        except (KeyboardInterrupt, ModelError) as stopped:
            if isinstance(stopped, ModelError) and not (found or read):
                raise
            note(f"{stopped} The next run goes on from here.".strip())
        for number, it in enumerate(found, 1):
            note(f"  {number}. [{clock.local_day(it.at)}] {one_line(it.fact)}")
        left_out = _asked("Keep these?", found) if found and not yes else []
        kept = [it for it in found if it not in left_out]
        for it in kept:
            person.memories.save(it.fact, at=it.at, source=it.source)
        person.mark_read(read)
    show(f"Kept {counted(len(kept), 'fact')} of {len(found):,} found.")


def export(
    file: Annotated[str, typer.Argument(help="Where to write it, or - for stdout.")],
    format: Annotated[
        Format | None, typer.Option(help="Default: by the file's ending, else json.")
    ] = None,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Write out all memories and chats. Only JSON restores whole."""
    path = Path(file).expanduser()
    if format is None and path.suffix.lower() in (".xlsx", ".xls", ".docx", ".pdf", ".zip"):
        raise InputError(f"Export cannot write {path.suffix}. End the name in .json, .md or .csv.")
    format = format or _BY_SUFFIX.get(path.suffix.lower(), "json")
    if file != "-" and path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not a file. Name one, such as memories.json.")
        if not (yes or agrees(f"{path} exists. Replace it?")):
            give_up()
    with open_user(user) as person:
        data = person.export(format).encode()
        outside = person.within("")
        if not (
            outside.memories.all(include_expired=True)
            or outside.threads.all()
            or person.projects.all()
        ):
            nothing = f"{person.id} has no memories and no chats. For another user, pass --user."
            if file != "-" and path.exists() and path.stat().st_size:
                raise InputError(f"{path} was not replaced: {nothing}")
            note(nothing)
    if file == "-" and sys.stdout.isatty():
        show(data.decode(), end="")
    elif file == "-":
        sys.stdout.buffer.write(data)
    else:
        _write_whole(path.resolve(), data)
        show(f"Exported the memory of {person.id} to {path}, as {format}.")


def _write_whole(path: Path, data: bytes) -> None:
    """A full disk must not cost the previous export. Only its owner can read the new one."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / path.name
            draft.touch(mode=0o600)
            draft.write_bytes(data)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


def _asked(question: str, choices: Sequence[T]) -> list[T]:
    """The choices to leave out. A no ends the command."""
    answer = answer_to(f"{question} [y/N, or the numbers to leave out, such as 2,5-7]") or ""
    if answer not in ("y", "yes") and not answer[:1].isdigit():
        give_up()
    return _numbered(answer, choices) if answer[0].isdigit() else []


def _numbered(numbers: str, choices: Sequence[T]) -> list[T]:
    chosen: list[T] = []
    for part in re.sub(r" ?[-–] ?", "-", numbers).replace(",", " ").split():
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last <= len(choices):
            raise InputError(
                f"{part!r:.20} is not among the lines 1 to {len(choices):,}, so nothing was "
                "changed. Write them like 2,5-7."
            )
        chosen += choices[first - 1 : last]
    return chosen


def _preview(report: "ImportReport", most: int | None) -> None:
    note(f"Read as {report.format}.")
    numbered = iter(f"{number}. {choice}" for number, choice in enumerate(report.choices, 1))
    groups = {
        "New:": [next(numbered) for _ in report.added],
        "Reworded:": [next(numbered) for _ in report.updated],
        "Chats:": [next(numbered) for _ in report.chats],
        "Settings:": list(numbered),
        "Skipped:": list(map(str, report.skipped)),
    }
    for heading, lines in groups.items():
        if lines:
            note("\n  ".join([heading, *map(one_line, lines[:most])]))
        if most and len(lines) > most:
            note(f"  and {len(lines) - most:,} more. --dry-run lists them all.")
    for caution in report.cautions:
        note(f"Note: {caution}")


def _next_steps(report: "ImportReport", by_keyword_only: bool) -> None:
    if sum(chat.messages for chat in report.chats) > _MANY_MESSAGES and not by_keyword_only:
        note(
            "The chats can be found by keyword now. For search by meaning, the app and "
            "`remembrancer chat` embed them in the background; `remembrancer reindex` does it now."
        )
    if report.chats:
        note("To look for facts in the newest chats, run `remembrancer learn`.")
    if report.added:
        note("To find what is repeated or outdated, run `remembrancer review`.")
    if report.id:
        note("To take this back, run `remembrancer undo-import`.")
