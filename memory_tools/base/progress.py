"""Progress of slow work. It is reported from deep inside, and shown by whoever is listening."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Reporter = Callable[[str, float], None]
"""Called with what is being done and the share of it that is finished."""


class _Terminal:
    """One line on stderr that rewrites itself; in a log, a line every few seconds."""

    def __init__(self) -> None:
        self._last = ("", 0.0)

    def __call__(self, task: str, share: float) -> None:
        live = sys.stderr.isatty()
        last_task, last_time = self._last
        if task == last_task and share < 1 and time.monotonic() - last_time < (0.1 if live else 5):
            return
        self._last = (task, time.monotonic())
        end = "\r" if live and share < 1 else "\n"
        bar = ("#" * round(20 * share)).ljust(20, "-")
        print(f"{task}: [{bar}] {share:4.0%}", end=end, file=sys.stderr, flush=True)


_terminal = _Terminal()
_listener: ContextVar[Reporter] = ContextVar("listener")


def reporter() -> Reporter:
    return _listener.get(_terminal)


@contextmanager
def reporting_to(listener: Reporter) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
