"""Reads each record once within a step of a turn, since a store may be a network away."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar

from langgraph.store.base import GetOp, Item, Op, PutOp, Result, SearchOp

from memory_tools.base import clock
from memory_tools.context import Namespace

Place = tuple[Namespace, str]

_MOST_READ_AGAIN, _MOST_LISTED = 60, 200

current: ContextVar["Reads | None"] = ContextVar("reads", default=None)


def expire() -> None:
    if reads := current.get():
        reads.expire()


class Reads:
    def __init__(self, store: object, expected: Iterable[Place]) -> None:
        """The `expected` records are fetched along with the first that is asked for.

        If there are any, so is all that has expired. That saves calls, at the price of more rows.
        """
        self.store = store
        self._due = list(expected)
        self._fetches_ahead = bool(self._due)
        self._asked: dict[Place, None] = {}
        self._known: dict[Place, Item | None] = {}

    def expire(self) -> None:
        """What was read before a wait may have changed. It is read again."""
        self._due = [*self._due, *self._asked][:_MOST_READ_AGAIN] if self._fetches_ahead else []
        self._asked, self._known = {}, {}

    def batch(self, ops: Sequence[Op], run: Callable[[Sequence[Op]], list[Result]]) -> list[Result]:
        places = [(op.namespace, op.key) for op in ops if isinstance(op, GetOp)]
        if len(places) < len(ops):
            results = run(ops)
            for op, result in zip(ops, results, strict=True):
                self._note(op, result)
            return results
        if unread := [place for place in places if place not in self._known]:
            unread, self._due = list(dict.fromkeys([*self._due, *unread])), []
            for place, item in zip(unread, run([GetOp(*place) for place in unread]), strict=True):
                self._known[place] = item if isinstance(item, Item) else None
            self._asked |= dict.fromkeys(unread)
        return [self._known[place] for place in places]

    def _note(self, op: Op, result: Result) -> None:
        if isinstance(op, PutOp):
            times = {"created_at": clock.now(), "updated_at": clock.now()}
            item = Item(namespace=op.namespace, key=op.key, value=dict(op.value or {}), **times)
            self._known[op.namespace, op.key] = None if op.value is None else item
        elif isinstance(op, SearchOp) and isinstance(result, list) and len(result) <= _MOST_LISTED:
            self._known |= {(i.namespace, i.key): i for i in result if isinstance(i, Item)}
