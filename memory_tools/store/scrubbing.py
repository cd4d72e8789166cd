"""Clears deleted text out of a SQLite file.

It lives on in the write-ahead log until that is emptied. Now and then it also survives
`secure_delete`, as a stale copy in a page that SQLite had rearranged. Only rebuilding the whole
file removes those, so we look first.
"""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from memory_tools.store import unused_space

_SQLITE = {"SqliteStore", "SqliteSaver"}
"""LangGraph's classes, by name, since their package may not be installed."""
_PIECE = 16
"""A stale copy may be partly overwritten, so we look for any run of this many bytes."""
_ESCAPED_IN_JSON = re.compile(r'["\\\x00-\x1f]')


def scrub(backend: Any, erased: Collection[str] | None, wait: float) -> None:
    """`erased` are the deleted texts, or None if they are not known."""
    if _SQLITE.isdisjoint(kind.__name__ for kind in type(backend).__mro__):
        return  # a database server clears its files in its own time
    with backend.lock:
        name = backend.conn.execute("PRAGMA database_list").fetchone()[2]
        zeroes = backend.conn.execute("PRAGMA secure_delete").fetchone()[0] == 1
    if not name:  # it is in memory
        return
    path = Path(name)
    _empty_the_log(backend, wait)
    if erased is None or not zeroes or (erased and _lingers(erased, path)):
        if shutil.disk_usage(path.parent).free < 2 * path.stat().st_size:
            raise OSError("no space to rebuild it, which takes twice its size")
        with backend.lock:
            backend.conn.execute("VACUUM")
        _empty_the_log(backend, wait)


def _lingers(erased: Collection[str], path: Path) -> bool:
    command = [sys.executable, "-I", "-S", unused_space.__file__, str(path)]
    unused = subprocess.run(command, capture_output=True, check=True).stdout
    texts = {part.encode() for text in erased for part in _ESCAPED_IN_JSON.split(text)}
    pieces = {text[at : at + _PIECE] for text in texts for at in range(len(text) - _PIECE + 1)}
    return any(unused[at : at + _PIECE] in pieces for at in range(len(unused))) or any(
        text in unused for text in texts if 2 < len(text) < _PIECE
    )


def _empty_the_log(backend: Any, wait: float) -> None:
    """SQLite would wait for a reader with everyone else locked out, so we do the waiting."""
    deadline = time.monotonic() + wait
    while True:
        with backend.lock:
            patience = backend.conn.execute("PRAGMA busy_timeout").fetchone()[0]
            backend.conn.execute("PRAGMA busy_timeout=20")
            try:
                if not backend.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return
            finally:
                backend.conn.execute(f"PRAGMA busy_timeout={patience}")
        if time.monotonic() >= deadline:
            raise OSError("database is locked")
        time.sleep(0.05)
