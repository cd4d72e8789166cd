"""The record of an erasure under way. It holds ids only, and lets the next start finish the job."""

import hashlib
import logging
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from memory_tools.base.errors import StorageError, log_failure
from memory_tools.base.receipt import Receipt
from memory_tools.context import Context, within
from memory_tools.store.store import FORMAT, Store, readable

log = logging.getLogger(__name__)

WAIT = 120
"""For how many seconds we wait for an erasure to end."""

# One namespace for all users, so that a start finds them in one read. No encoded id has a colon.
_NAMESPACE = ("remembrancer:erasures",)


@dataclass(frozen=True)
class Erasure:
    owner: Context
    receipt: Receipt
    """Its `memories` are the ones to delete."""
    passages: dict[str, list[str]] = field(default_factory=dict)
    """For each thread, the ids of the passages to cut."""
    threads: tuple[str, ...] = ()
    """The threads to delete."""
    everything: bool = False
    """Whether the user's other records go too: preferences, imports and the account."""
    records: tuple[tuple[str, str], ...] = ()
    """The kind and key of each other record to delete, such as that of an import."""
    wordings: dict[str, list[str]] = field(default_factory=dict)
    """For each memory that stays, the fingerprints of its wordings that go."""
    asked_in: str | None = None
    """The thread whose turn is carrying it out."""
    reverted: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """For each memory that goes back to an earlier time: that time, and whether it was pinned."""
    cut_back: dict[str, tuple[int, str]] = field(default_factory=dict)
    """For each thread that loses its end: its length and its time before that was added."""
    defaults: tuple[str, ...] = ()
    """The names of the preferences that go back to their defaults."""
    only: str | None = None
    """The id of the one project that it reaches, or "" for what is outside any. None is all."""


def lock(store: Store, owner: Context, wait: float = WAIT) -> AbstractContextManager[None]:
    busy = "Something is still being erased. Try again in a moment."
    return store.lock(store.namespace(within(owner), "erasures"), wait=wait, busy=busy)


def save(store: Store, erasure: Erasure) -> None:
    value = {"v": FORMAT, **asdict(replace(erasure, owner=within(erasure.owner)))}
    value["preferences"] = value.pop("everything")
    store.put(_NAMESPACE, _key(erasure.owner), value, index=False)


def load(store: Store, owner: Context) -> Erasure | None:
    item = store.get(_NAMESPACE, _key(owner))
    return _from_value(item.value) if item else None


def delete(store: Store, owner: Context) -> None:
    store.delete(_NAMESPACE, _key(owner))


def owners(store: Store) -> set[Context]:
    """Whose erasures are unfinished. A record that cannot be read is left for its owner to meet."""
    found = set()
    for item in store.items(_NAMESPACE):
        try:
            erasure = _from_value(item.value)
            if item.key != _key(erasure.owner):  # format 1 gave each erasure a key of its own
                save(store, _joined(erasure, load(store, erasure.owner)))
                store.delete(_NAMESPACE, item.key)
            found.add(erasure.owner)
        except StorageError as error:
            log_failure(log, "The record of an erasure cannot be read", error)
    return found


def _key(owner: Context) -> str:
    return hashlib.sha256(f"{owner.tenant_id}\0{owner.user_id}".encode()).hexdigest()


def _from_value(value: dict[str, Any]) -> Erasure:
    try:
        owner, receipt = Context(**readable(value)["owner"]), Receipt.from_record(value["receipt"])
        passages, threads = dict(value["passages"]), tuple(value["threads"])
        optional = ("records", "wordings", "asked_in", "reverted", "cut_back", "defaults", "only")
        more = {key: value[key] for key in optional if key in value}
        return Erasure(owner, receipt, passages, threads, value.get("preferences", False), **more)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise StorageError(
            "The record of an unfinished erasure is damaged. Forget it again, which replaces that "
            "record, or erase everything."
        ) from error


def _joined(one: Erasure, other: Erasure | None) -> Erasure:
    if other is None:
        return one
    threads = one.passages.keys() | other.passages.keys()
    return Erasure(
        one.owner,
        replace(one.receipt, memories=one.receipt.memories + other.receipt.memories),
        {id: one.passages.get(id, []) + other.passages.get(id, []) for id in threads},
        one.threads + other.threads,
    )
