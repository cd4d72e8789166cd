"""What forgetting would remove, and what it did."""

from dataclasses import dataclass

from memory_tools.facts.memory import Memory


@dataclass(frozen=True)
class ForgetPlan:
    memories: tuple[Memory, ...]


@dataclass(frozen=True)
class Receipt:
    memories: tuple[str, ...]
    """The ids of the memories that are gone."""
