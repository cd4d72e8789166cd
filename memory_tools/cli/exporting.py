"""`export`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from memory_tools import Format, InputError, limits
from memory_tools.cli.terminal import (
    UserOption,
    YesOption,
    agrees,
    give_up,
    note,
    open_user,
    show,
)

_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".markdown": "markdown", ".csv": "csv"}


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
