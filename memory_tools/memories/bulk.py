"""Adding many memories at once: from a file, or from where other code left them."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from langgraph.store.base import Item, PutOp

from memory_tools.base.limits import batches
from memory_tools.context import Context
from memory_tools.memories.fingerprints import Fingerprints
from memory_tools.memories.memory import MEMORIES, Memory, fingerprint, from_item, to_value
from memory_tools.search.index import Index
from memory_tools.store.store import Store

_ADOPTED_AT_ONCE = 256


def add_new(store: Store, owner: Context, memories: Sequence[Memory]) -> list[Memory]:
    """Store those whose text is not known, and return them."""
    index, wanted = Index(store, owner, MEMORIES), {fingerprint(m.fact): m for m in memories}
    facts = [memory.fact for memory in wanted.values()]
    with store.embedding_ahead(facts), index.lock():
        known = Fingerprints(store, owner).find(*facts)
        return _add(store, owner, [(m, None) for m in wanted.values() if m.fact not in known])


def adopt(store: Store, owner: Context) -> list[Memory]:
    """Move the records from the user's unencoded namespace. Each keeps all its keys and values."""
    plain, index, adopted = store.layout.unencoded(owner), Index(store, owner, MEMORIES), []
    if plain is None:
        return []
    found = [(memory, item) for item in store.items(plain) if (memory := from_item(item))]
    for some in batches(found, _ADOPTED_AT_ONCE):
        with store.embedding_ahead([memory.fact for memory, _ in some]), index.lock():
            # After a crash, some are in both places.
            moved = {(m.id, m.fact) for m in index.get_many(memory.id for memory, _ in some)}
            adopted += _add(store, owner, [(m, i) for m, i in some if (m.id, m.fact) not in moved])
        store.put_many(PutOp(plain, item.key, None) for _, item in some)
    return adopted


def unused_ids(store: Store, owner: Context, count: int = 1) -> list[str]:
    """Random, since a text changes while its id stays, and short, for models to copy."""
    ids: set[str] = set()
    while len(ids) < count:
        new = {secrets.token_hex(4) for _ in range(count - len(ids))}
        ids |= new - {item.key for item in store.get_many(store.namespace(owner, "memories"), new)}
    return list(ids)


def _add(store: Store, owner: Context, new: Sequence[tuple[Memory, Item | None]]) -> list[Memory]:
    """Each memory keeps the id that it comes with, if it has one and that is free."""
    index, added, puts = Index(store, owner, MEMORIES), [], []
    ids = [memory.id for memory, _ in new if memory.id]
    taken = {"", *(item.key for item in store.get_many(index.namespace, ids))}
    for (memory, record), spare in zip(new, unused_ids(store, owner, len(new)), strict=True):
        added.append(memory := replace(memory, id=spare) if memory.id in taken else memory)
        taken.add(memory.id)
        value = to_value(memory, index.embedder, store.embeddings, record)
        puts.append(PutOp(index.namespace, memory.id, value, index=["fact"]))
    if added:
        index.write([*Fingerprints(store, owner).pointers(*added), *puts])
    return added
