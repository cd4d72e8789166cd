"""What reviews have found, kept so that the next one judges only what is new. It holds no text."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from langgraph.store.base import Item, PutOp

from memory_tools.context import Context
from memory_tools.memories.memory import Memory, new_wordings
from memory_tools.store.store import FORMAT, Store, readable


@dataclass(frozen=True)
class Judgement:
    """Of one wording of a memory."""

    wording: str
    last_day: str | None = None
    """If it is a plan."""
    verdicts: dict[str, str] = field(default_factory=dict)
    """By the other memory's wording: SAME, CHANGED or BOTH, with a "?" if it is in doubt."""


def wording_of(memory: Memory) -> str:
    """It changes when the memory's text does."""
    return f"{memory.id} {new_wordings(memory)[-1].at.isoformat()}"


class Judgements:
    def __init__(self, store: Store, owner: Context) -> None:
        self._store, self._namespace = store, store.namespace(owner, "reviews")

    def all(self) -> dict[str, Judgement]:
        return {one.wording: one for one in map(_from_item, self._store.items(self._namespace))}

    def get(self, memory: Memory) -> Judgement | None:
        item = self._store.get(self._namespace, memory.id)
        return _from_item(item) if item else None

    def put(self, memory: Memory, judgement: Judgement) -> None:
        self._store.put(self._namespace, memory.id, {"v": FORMAT, **asdict(judgement)}, index=False)

    def keep_only(self, memories: Iterable[Memory]) -> None:
        """A plan's day tells something of it, and so goes with it."""
        if items := self._store.items(self._namespace):
            there = set(map(wording_of, memories))
            gone = (item.key for item in items if item.value["wording"] not in there)
            self._store.put_many(PutOp(self._namespace, key, None) for key in gone)


def _from_item(item: Item) -> Judgement:
    value = readable(item.value)
    return Judgement(value["wording"], value["last_day"], value["verdicts"])
