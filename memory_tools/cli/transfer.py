"""`import` and `export`."""

import io
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memory_tools import Format, InputError, limits
from memory_tools.cli.terminal import (
    JsonOption,
    UserOption,
    YesOption,
    agrees,
    give_up,
    note,
    one_line,
    open_user,
    show,
    show_json,
)

if TYPE_CHECKING:
    from memory_tools import ImportReport

_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".markdown": "markdown", ".csv": "csv"}
_SHOWN = 20


def import_(
    file: Annotated[str, typer.Argument(help="JSON, CSV, or a list in text or Markdown; or -.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Preview all of it, and stop.")
    ] = False,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2025.")
    ] = None,
    user: UserOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Add the memories in a file, after a preview. Importing it again adds no duplicates."""
    from memory_tools import bytes_of

    # Read once, so that what is imported is what was previewed, even from a pipe.
    copy = io.BytesIO(bytes_of(sys.stdin.buffer if file == "-" else file))
    copy.name = file
    with open_user(user) as person:
        report = person.preview_import(copy, day_first=day_first)
        _preview(report, most=None if dry_run else _SHOWN)
        if report.changes_anything and not dry_run:
            note(report.summary(done=False))
            if not (yes or agrees(f"Import into the memory of {person.id}?")):
                give_up()
            try:
                report = person.import_file(copy, day_first=day_first)
            except KeyboardInterrupt:
                note("\nStopped. What was imported stays; run the same command to finish.")
                raise typer.Exit(130) from None
    if json:
        show_json(asdict(report))
    else:
        show(report.summary(done=not dry_run))
    if report.skipped and not (report.changes_anything or report.known or report.chats_known):
        raise typer.Exit(1)  # nothing in the file could be used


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
        if not (person.memories.all(include_expired=True) or person.threads.all()):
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
        if len(data) > limits.MAX_IMPORTED_BYTES:
            note("It is too large to import. Keep a copy of the data folder as well.")


def _preview(report: "ImportReport", most: int | None) -> None:
    note(f"Read as {report.format}.")
    groups: dict[str, Sequence[object]] = {
        "New:": report.added,
        "Reworded:": report.updated,
        "Skipped:": report.skipped,
    }
    for heading, entries in groups.items():
        lines = [one_line(str(entry)) for entry in entries]
        if lines:
            note("\n  ".join([heading, *lines[:most]]))
        if most and len(lines) > most:
            note(f"  and {len(lines) - most:,} more. --dry-run lists them all.")
    for warning in report.warnings:
        note(f"Warning: {warning}")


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
