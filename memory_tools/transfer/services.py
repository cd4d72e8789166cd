"""Reads the JSON that other memory services give: mem0's, Open WebUI's, and any of that shape."""

from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.transfer.report import Skipped
from memory_tools.transfer.rows import Row, Rows, fields_in, is_a_message, refuse_too_many, row_of

_LIST_KEYS = ("results", "memories", "facts", "data", "items")
_MEM0_PAGE = 20


def read(document: Any) -> Rows:
    items = _items(document)
    refuse_too_many(len(items))
    records = [item for item in items if isinstance(item, dict)]
    from_mem0 = any("memory" in record for record in records)
    found = Rows("memories from mem0" if from_mem0 else "a JSON list of memories")
    for number, item in enumerate(items, 1):
        where = f"Item {number}"
        if isinstance(item, str):
            found.rows.append(Row(where, item))
        elif isinstance(item, dict) and "fact" in fields_in(cells := _cells(item)):
            found.rows.append(row_of(where, cells))
        else:
            found.skipped.append(Skipped(where, 'It is a message, or has no "memory" or "fact".'))

    has_more = isinstance(document, dict) and document.get("next")
    if has_more or (from_mem0 and len(items) == _MEM0_PAGE):
        sign = "names a next page" if has_more else f"has exactly {_MEM0_PAGE} rows, mem0's default"
        found.warnings.append(
            f"The file {sign}, so it is probably cut short. Fetch the rest and import that too."
        )
    if (people := len({str(r["user_id"]) for r in records if r.get("user_id")})) > 1:
        found.warnings.append(f"The file holds the memories of {people} users. All become yours.")
    return found


def _items(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    for key in _LIST_KEYS:
        if isinstance(document, dict) and isinstance(document.get(key), list | dict):
            return _items(document[key])
    raise InputError(
        'The JSON has no list of memories. Give a list of objects that each have a "fact".'
    )


def _cells(item: dict[str, Any]) -> dict[str, str]:
    """Programs add states, paths and times of their own. Other words may say whose fact it is."""
    cells = {name: str(v) for name, v in item.items() if isinstance(v, str | int | float)}
    ours = fields_in(cells).values()
    kept = {k: v for k, v in cells.items() if k in ours or (v[:1].isupper() and v == item[k])}
    return {} if is_a_message(cells) else kept
