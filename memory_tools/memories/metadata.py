"""A developer's own labels on a memory. We compare them ourselves, so all backends agree."""

import json
from collections.abc import Mapping
from typing import Any

from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_METADATA, storable

Metadata = Mapping[str, Any]


def checked_metadata(value: Metadata) -> dict[str, Any]:
    """A copy, as it will read when it comes back from the store."""
    try:
        if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
            raise TypeError
        text = json.dumps(dict(value), ensure_ascii=False, allow_nan=False, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        raise InputError(
            "Metadata and filters must be dicts of JSON values, with text keys."
        ) from None
    if len(text) > MAX_METADATA:
        raise InputError(
            f"The metadata is over the limit of {MAX_METADATA:,} characters as JSON. Shorten it."
        )
    return dict(json.loads(storable(text)))


def has_all(metadata: Metadata, wanted: Metadata) -> bool:
    """Each key with an equal value. True is not 1."""
    return all(
        key in metadata
        and metadata[key] == value
        and isinstance(metadata[key], bool) == isinstance(value, bool)
        for key, value in wanted.items()
    )
