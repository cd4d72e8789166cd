"""A turn in progress. It runs on a thread of its own, so it outlives whoever is watching it."""

import contextvars
import threading
from collections.abc import Callable, Iterator

from memory_tools.base.errors import RemembrancerError, describe
from memory_tools.turns.events import Event, Reply, TurnFinished, TurnStarted

Emit = Callable[[Event], None]
Work = Callable[[Emit, threading.Event], Reply]
"""Given a way to emit events and a flag that asks it to stop, makes the reply."""


class Turn:
    def __init__(self, thread: str, work: Work, afterwards: Callable[[], None]) -> None:
        """Start `work`. `afterwards` runs once its reply has been handed over."""
        self.thread = thread
        self._events: list[Event] = [TurnStarted(thread)]
        self._outcome: Reply | RemembrancerError | None = None
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._afterwards = afterwards
        self._worker = threading.Thread(
            target=contextvars.copy_context().run, args=(self._run, work)
        )
        self._worker.start()

    @property
    def running(self) -> bool:
        return self._outcome is None

    def events(self) -> Iterator[Event]:
        """Every event from the first, as it comes. Raises the turn's error if it fails."""
        seen = 0
        while True:
            with self._changed:
                while self.running and seen == len(self._events):
                    self._changed.wait()
                new = self._events[seen:]
            if not new:
                self.reply()
                return
            seen += len(new)
            yield from new

    def events_so_far(self) -> list[Event]:
        return list(self._events)

    def reply(self) -> Reply:
        """Wait for the reply. Raises the turn's error if it fails."""
        self.wait()
        if isinstance(self._outcome, RemembrancerError):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome

    def stop(self) -> None:
        """End the turn at the model's next word. The user's message stays, and can be retried."""
        self._stopping.set()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the turn to end, however it does, and say whether it has."""
        with self._changed:
            return self._changed.wait_for(lambda: not self.running, timeout)

    def join(self) -> None:
        """Like `wait`, but also for what comes afterwards."""
        self._worker.join()

    def _emit(self, event: Event) -> None:
        with self._changed:
            self._events.append(event)
            self._changed.notify_all()

    def _run(self, work: Work) -> None:
        outcome: Reply | RemembrancerError
        try:
            outcome = work(self._emit, self._stopping)
        except RemembrancerError as error:
            outcome = error
        except BaseException as error:  # whatever it is, those who wait must hear of it
            outcome = RemembrancerError(f"The turn failed: {describe(error)}. Retry it.")
            outcome.__cause__ = error
        with self._changed:
            if isinstance(outcome, Reply):
                self._events.append(TurnFinished(outcome))
            else:
                outcome.thread = self.thread
            self._outcome = outcome
            self._changed.notify_all()
        if isinstance(outcome, Reply):
            self._afterwards()
