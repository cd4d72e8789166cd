"""The record of an erasure under way. It holds ids only, and lets the next start finish the job."""

import uuid
from dataclasses import asdict, dataclass, field

from memory_tools.base.receipt import Receipt
from memory_tools.context import Context
from memory_tools.storage.store import FORMAT, Store, readable

# One place for all users, so that a start finds them in one read. No encoded id has a colon.
NAMESPACE = ("remembrancer:erasures",)


@dataclass(frozen=True)
class Erasure:
    owner: Context
    receipt: Receipt
    """Its `memories` are the ones to delete."""
    passages: dict[str, list[str]] = field(default_factory=dict)
    """For each thread, the ids of the passages to cut."""
    threads: tuple[str, ...] = ()
    """The threads to delete."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def save(store: Store, erasure: Erasure) -> None:
    value = {
        "v": FORMAT,
        "owner": asdict(erasure.owner),
        "receipt": asdict(erasure.receipt),
        "passages": erasure.passages,
        "threads": erasure.threads,
    }
    store.put(NAMESPACE, erasure.id, value, index=False)


def unfinished(store: Store) -> list[Erasure]:
    found = []
    for item in store.items(NAMESPACE):
        value = readable(item)
        owner, receipt = Context(**value["owner"]), Receipt.from_record(value["receipt"])
        found.append(Erasure(owner, receipt, value["passages"], tuple(value["threads"]), item.key))
    return found
