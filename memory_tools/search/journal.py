"""A short list, kept in the store, of the keys that changed last.

It lets any process bring its cached copy up to date by reading a few records, not all of them.
A writer adds its entry and then writes, all under the user's lock. So only the last entry can be
unfinished, and a reader is safe if it always reads that entry's keys again.
"""

import secrets
from collections.abc import Iterable

from memory_tools.context import Context, namespace
from memory_tools.storage.store import FORMAT, Store

_ENTRIES_KEPT = 30


class Journal:
    def __init__(self, store: Store, owner: Context, kind: str) -> None:
        self._store = store
        self._place = (namespace(owner, "journals"), kind)

    def add(self, keys: Iterable[str]) -> None:
        entries = [*self._entries(), (secrets.token_hex(8), list(keys))][-_ENTRIES_KEPT:]
        self._store.put(*self._place, {"v": FORMAT, "entries": entries}, index=False)

    def since(self, position: str | None) -> tuple[str | None, set[str] | None]:
        """The latest position, and the keys to read again. None for those means all of them."""
        entries = self._entries()
        positions = [id for id, _ in entries]
        latest = positions[-1] if positions else None
        if position not in positions:
            return latest, None
        return latest, {key for _, keys in entries[positions.index(position) :] for key in keys}

    def clear(self) -> None:
        self._store.delete(*self._place)

    def _entries(self) -> list[tuple[str, list[str]]]:
        item = self._store.get(*self._place)
        return item.value["entries"] if item else []
