"""Adding and deleting many chats with few writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langgraph.store.base import PutOp

from memory_tools.base.limits import batches
from memory_tools.chats.chat import Chat
from memory_tools.chats.record import (
    MESSAGES,
    ThreadRecord,
    message_key,
    stored_value,
    thread_from,
    thread_value,
)
from memory_tools.context import Context
from memory_tools.search.index import Index
from memory_tools.store.store import Store

_DELETED_AT_ONCE = 100


def add_chats(
    store: Store, owner: Context, chats: Sequence[tuple[ThreadRecord, Sequence[Mapping[str, Any]]]]
) -> None:
    """Store those that are not there, each with its messages as JSON. None is embedded yet."""
    index, threads, puts = Index(store, owner, MESSAGES), store.namespace(owner, "threads"), []
    with index.lock():
        there = {item.key for item in store.get_many(threads, (record.id for record, _ in chats))}
        for record, messages in (chat for chat in chats if chat[0].id not in there):
            value = thread_value(replace(record, length=len(messages), revision=1))
            puts.append(PutOp(threads, record.id, value, index=False))
            puts += (
                PutOp(index.namespace, message_key(record.id, n), stored_value(message), False)
                for n, message in enumerate(messages)
            )
        index.write(puts)


def delete_chats(store: Store, owner: Context, ids: Sequence[str]) -> None:
    index, threads = Index(store, owner, MESSAGES), store.namespace(owner, "threads")
    for some in batches(ids, _DELETED_AT_ONCE):
        with index.lock():
            keys = []
            for record in map(thread_from, store.get_many(threads, some)):
                counted = 0 if record.v > 1 else Chat(store, owner, record.id).count_messages()
                keys += [message_key(record.id, n) for n in range(max(record.length, counted))]
            index.delete(keys)
            store.put_many(PutOp(threads, id, None) for id in some)  # last: they lead to the rest
