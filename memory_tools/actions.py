"""What a model's save does, whether by our tool, by noticing or over MCP."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memory_tools.base.errors import InputError, NotFoundError, SecretError
from memory_tools.base.limits import meant
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, Source, acceptable, expiry, has_passed

Outcome = tuple[str, dict[str, Any]]
"""Text for the model, and an artifact for the screen."""

_NEIGHBOURS = 5


class PausedError(InputError):
    pass


@dataclass(frozen=True)
class Saved:
    memory: Memory
    already_known: bool
    """True if the save changed nothing."""
    neighbours: list[Memory]
    """The closest other memories, one of which it may have made outdated."""


def remember(
    memories: Memories,
    fact: str,
    source: Source,
    *,
    replaces: str | None = None,
    pinned: bool | None = None,
    expires: str | None = None,
) -> Saved:
    """Save a fact with the arguments that a model gave."""
    if not memories.preferences.get().saving:
        raise PausedError("Saving is paused. Turn it on again on the Memories page.")
    replaces, last_day = meant(replaces), expiry(meant(expires))
    if replaces and has_passed(last_day):
        raise InputError(
            "Its last day has passed, so no current memory would be left. Leave `expires` out."
        )
    memory, changed = memories.saving(acceptable(fact), source, None, replaces, pinned, last_day)
    near = [] if replaces else memories.best_of(memories.index.searchable(), fact, _NEIGHBOURS)
    return Saved(memory, not changed, [other for other in near if other.id != memory.id])


def try_to_remember(memories: Memories, source: Source, fact: str, **options: Any) -> Outcome:
    """`remember`, with whatever came of it put as a tool's result."""
    try:
        saved = remember(memories, fact, source, **options)
    except (SecretError, PausedError) as error:
        return f"Nothing was saved. {error}", {"refused": str(error)}
    except (InputError, NotFoundError) as error:
        return f"Nothing was saved. {error}", {}
    id = saved.memory.id
    if saved.already_known:
        return f"Already known as {id}.", {"known": id}
    hint = "If it makes one of these outdated, save it again with `replaces`:"
    return f"Saved as {id}." + listed(hint, saved.neighbours), {"saved": id}


def listed(heading: str, memories: Sequence[Memory]) -> str:
    return "\n".join(["", heading, *(m.for_model() for m in memories)]) if memories else ""
