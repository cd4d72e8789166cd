"""The record that holds a memory in the store."""

import json
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import Item

from memory_tools.base import clock
from memory_tools.context import GROUPS, PROJECT, Namespace, decode
from memory_tools.memories.memory import Absorbed, Memory, Source, Wording, expiry, wordings
from memory_tools.memories.topics import TOPICS, Filing, by_meaning, unit_vectors
from memory_tools.search.cache import Row
from memory_tools.search.columns import Position
from memory_tools.search.dates import periods
from memory_tools.search.fusion import FACTS
from memory_tools.search.index import UNKNOWN_EMBEDDER, Kind
from memory_tools.search.sketches import sketch
from memory_tools.store.embedder import Embedder
from memory_tools.store.store import FORMAT, readable

_GUEST = "remembrancer"
"""In a record that other code wrote, our fields go under this key, where they overwrite nothing."""


def to_record(memory: Memory) -> dict[str, Any]:
    *history, current = map(_wording_record, wordings(memory))
    optional = {"moved_to": memory.moved_to, "metadata": dict(memory.metadata)}
    return {
        "v": FORMAT,
        **current,
        "created_at": memory.created_at.isoformat(),
        "pinned": memory.pinned,
        "history": history,
    } | {name: value for name, value in optional.items() if value}


def from_record(id: str, record: dict[str, Any]) -> Memory:
    now, metadata = _wording(record), record.get("metadata") or {}
    return Memory(
        id=id,
        fact=now.fact,
        created_at=datetime.fromisoformat(record["created_at"]),
        updated_at=now.at,
        source=now.source,
        history=tuple(map(_wording, record["history"])),
        pinned=record["pinned"],
        expires=now.expires,
        moved_to=record.get("moved_to") if record.get("moved_to") in TOPICS else None,
        metadata=json.loads(metadata) if isinstance(metadata, str) else metadata,
        shared_with=tuple(record.get("shared_with", ())),
        shared_by=record.get("shared_by"),
        repeats=tuple(Source(**source) for source in record.get("repeats", ())),
        absorbed=_absorbed(record["absorbed"]) if record.get("absorbed") else None,
        filed=_filing(record),
        sketch=record.get("sketch", ""),
    )


def filing_in(value: dict[str, Any]) -> Filing | None:
    return _filing(_our_fields(value))


def _filing(record: dict[str, Any]) -> Filing | None:
    return Filing(record["topic"], record["fit"]) if record.get("topic") in TOPICS else None


def from_item(item: Item) -> Memory | None:
    """None for a record with no fact: other code may keep other things in this namespace."""
    if not isinstance(item.value.get("fact"), str):
        return None
    try:
        fields = readable(_our_fields(item.value)) | {"fact": item.value["fact"]}
        return placed(from_record(item.key, fields), item.namespace)
    except (KeyError, TypeError, ValueError):  # other code wrote it, or has changed our fields
        at = item.created_at.replace(tzinfo=item.created_at.tzinfo or UTC)
        return placed(
            Memory(item.key, item.value["fact"], at, at, Source("unknown")), item.namespace
        )


def placed(memory: Memory, namespace: Namespace) -> Memory:
    """Saying where it lives."""
    if namespace[0] == GROUPS:
        return replace(memory, group=decode(namespace[-2]))
    return replace(memory, project=namespace[-2]) if PROJECT in namespace else memory


def to_value(
    memory: Memory, name: str | None, embedder: Embedder | None, found: Item | None
) -> dict[str, Any]:
    """What to store for a memory in place of `found`, whose other keys all stay.

    `name` is that of the store's embedder, and `embedder` the model itself, if we can call it.
    """
    record = to_record(memory) | {"embedder": name, "topic": None, "fit": 0, "sketch": ""}
    record["moved_to"] = memory.moved_to
    # As text, which no store reorders or refuses.
    record["metadata"] = (
        json.dumps(memory.metadata, ensure_ascii=False) if memory.metadata else None
    )
    record |= {"shared_with": list(memory.shared_with), "shared_by": memory.shared_by}
    if embedder:
        vector = unit_vectors(embedder, [memory.fact])[0]
        record["sketch"] = sketch(vector)
        if name != UNKNOWN_EMBEDDER:  # a host's is not sent the examples that topics are told by
            record |= by_meaning(memory.fact, vector, embedder)._asdict()
    record["repeats"] = list(map(asdict, memory.repeats))
    record["absorbed"] = memory.absorbed and asdict(memory.absorbed)
    if found is None or _is_ours(found.value):
        return (found.value if found else {}) | record
    return found.value | {"fact": record.pop("fact"), _GUEST: record}


def _our_fields(value: dict[str, Any]) -> dict[str, Any]:
    fields = value if _is_ours(value) else value.get(_GUEST)
    return fields if isinstance(fields, dict) else {}


def _is_ours(value: dict[str, Any]) -> bool:
    source = value.get("source")
    return "v" in value and isinstance(source, dict) and {"kind", "thread"} <= source.keys()


def _row(item: Item) -> Row[Memory] | None:
    if memory := from_item(item):
        day = clock.local_day(memory.updated_at)
        fields = _our_fields(item.value)
        embedder = fields.get("embedder") if "sketch" in fields else None  # or it is embedded anew
        text = " ".join(wording.fact for wording in wordings(memory))
        return Row(text, Position(day, group=str(day)), [memory.sketch], False, memory, embedder)
    return None


def _embedded(item: Item, name: str | None, embedder: Embedder | None) -> dict[str, Any]:
    memory = from_item(item)
    assert memory
    return to_value(memory, name, embedder, item)


MEMORIES = Kind("memories", "fact", FACTS, periods, _row, _embedded)


def _wording_record(wording: Wording) -> dict[str, Any]:
    return {
        "fact": wording.fact,
        "updated_at": wording.at.isoformat(),
        "source": asdict(wording.source),
        "expires": wording.expires.isoformat() if wording.expires else None,
    }


def _absorbed(value: dict[str, Any]) -> Absorbed:
    source, times = Source(**value["source"]), tuple(value["times"])
    return Absorbed(value["id"], source, times, value["pinned"], value["other_pinned"])


def _wording(record: dict[str, Any]) -> Wording:
    at = datetime.fromisoformat(record["updated_at"])
    return Wording(record["fact"], at, Source(**record["source"]), expiry(record["expires"]))
