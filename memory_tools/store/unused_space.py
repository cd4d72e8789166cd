"""Prints the bytes that linger in the unused middle of a SQLite file's pages.

    python unused_space.py FILE

It is a program of its own because a process that closes a file loses all its locks on it, which
SQLite counts on. The layout of a page is in https://www.sqlite.org/fileformat.html#b_tree_pages.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the kind of page. The others are full, or hold zeros once they are freed."""


def leftovers(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=2**20) as file:
        size = int.from_bytes(file.read(18)[16:])
        size = 65_536 if size == 1 else size
        file.seek(size)  # the first page holds only the schema
        for page in iter(partial(file.read, size), b""):
            if header := _HEADER_BYTES.get(page[0]):
                cells, first_cell = int.from_bytes(page[3:5]), int.from_bytes(page[5:7]) or size
                unused = page[header + 2 * cells : first_cell]
                if unused != bytes(len(unused)):  # it seldom is, and that is far quicker to see
                    yield unused.replace(b"\0", b"")


if __name__ == "__main__":
    sys.stdout.buffer.write(b"".join(leftovers(Path(sys.argv[1]))))
