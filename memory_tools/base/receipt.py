"""What an erasure removed. It holds none of the text, so it can stay in the chat."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Receipt:
    memories: tuple[str, ...] = ()
    """The ids of the memories that are gone."""
    mentions: int = 0
    """How many sentences were cut out of chats."""
    chats: int = 0
    """How many chats they were in."""
    chats_deleted: int = 0
    host_threads: tuple[str, ...] = ()
    """The threads of your own agent whose old checkpoints may still hold the text."""
    kept: tuple[str, ...] = ()
    """The keys of other programs' records, among the user's memories, that were left alone."""
    wordings: int = 0
    """How many wordings are gone from memories that stay."""
    doubtful: int = field(default=0, compare=False)
    """How many sentences and memories were offered as doubtful, and were left."""

    @property
    def erased_anything(self) -> bool:
        return bool(self.memories or self.wordings or self.mentions or self.chats_deleted)

    @classmethod
    def from_record(cls, value: dict[str, Any]) -> "Receipt":
        parts: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in value.items()
        }
        return cls(**parts)

    def as_outcome(self) -> dict[str, Any]:
        """As the artifact of `forget_memory`."""
        more = {
            "host_threads": list(self.host_threads),
            "wordings": self.wordings,
            "doubtful": self.doubtful,
        }
        always = {"forgot": list(self.memories), "cut": [self.mentions, self.chats]}
        return always | {key: value for key, value in more.items() if value}

    def __str__(self) -> str:
        parts = [counted(len(self.memories), "memory", "memories")]
        if self.erased_anything and not (self.memories or self.chats_deleted):
            parts = []
        if self.wordings:
            parts.append(counted(self.wordings, "wording"))
        if self.mentions:
            where = f" in {counted(self.chats, 'chat')}" if self.chats else ""
            parts.append(counted(self.mentions, "mention") + where)
        if self.chats_deleted:
            parts.append(counted(self.chats_deleted, "chat"))
        kept = f", but not {counted(len(self.kept), 'record')} of other programs"
        doubt = f", leaving {self.doubtful:,} in doubt" if self.doubtful else ""
        return " and ".join(parts) + (kept if self.kept else "") + doubt


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
