"""Slow work that goes on in the background, a step at a time, and gives way to people who wait."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from cachetools import TTLCache

from memory_tools.base.errors import describe, log_failure

log = logging.getLogger(__name__)

Step = Callable[[], bool]
"""Does a little of the work, and says whether any is left."""

_FIRST_PAUSE = 1  # a command that is about to end should not load a model
_LONGEST_PAUSE, _REST_AFTER_FAILURE = 10, 60

_urgent: set[object] = set()


@contextmanager
def urgent() -> Iterator[None]:
    """Goes around work that somebody is waiting for, and that needs the same cores."""
    _urgent.add(token := object())
    try:
        yield
    finally:
        _urgent.discard(token)


class Chores:
    """They take turns on one thread. Each must be safe to drop between any two steps."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._guard, self._closed = threading.Lock(), threading.Event()
        self._running: set[Hashable] = set()
        self._failures: TTLCache[Hashable, str] = TTLCache(1_000, _REST_AFTER_FAILURE)

    def start(self, name: Hashable, step: Step) -> None:
        """Unless it is running, or has just failed."""
        with self._guard:
            if name not in self._running and name not in self._failures:
                self._running.add(name)
                self._queue(name, step, _FIRST_PAUSE)

    def failure(self, name: Hashable) -> str | None:
        with self._guard:
            return self._failures.get(name)

    def close(self) -> None:
        """Wait for the step that is being taken, and take no more."""
        self._closed.set()
        self._worker.shutdown(cancel_futures=True)

    def _queue(self, name: Hashable, step: Step, pause: float = 0) -> None:
        with suppress(RuntimeError):  # we have closed, or the program is ending
            self._worker.submit(self._take, name, step, pause)

    def _take(self, name: Hashable, step: Step, pause: float) -> None:
        self._closed.wait(pause)
        until = time.monotonic() + _LONGEST_PAUSE
        while _urgent and time.monotonic() < until and not self._closed.wait(0.1):
            pass
        try:
            if not self._closed.is_set() and step():
                self._queue(name, step)
                return
        except Exception as error:  # on this thread, nobody else would hear of it
            log_failure(log, "Work in the background failed", error)
            with self._guard:
                self._failures[name] = describe(error)
        self._running.discard(name)
