"""A turn in progress. It runs on a thread of its own, so it outlives whoever is watching it."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent import futures
from contextlib import suppress
from queue import SimpleQueue

from memory_tools.assistant.events import Event, Reply, TurnFinished, TurnStarted
from memory_tools.base.errors import RemembrancerError, describe, log_failure

log = logging.getLogger(__name__)

Emit = Callable[[Event], None]
Work = Callable[[Emit, futures.Future[bool]], Reply]
"""Given a way to emit events and a future that asks it to stop, makes the reply."""


class Turn:
    """Get one from `User.start`."""

    def __init__(self, thread: str, work: Work, afterwards: Callable[[], None]) -> None:
        """Start `work`. `afterwards` runs once its reply has been handed over."""
        self.thread = thread
        self._events: list[Event] = [TurnStarted(thread)]
        self._listeners: list[Emit] = []
        self._emitting = threading.Lock()
        self._reply = futures.Future[Reply]()
        self._stopping = futures.Future[bool]()
        self._worker = threading.Thread(
            target=contextvars.copy_context().run, args=(self._run, work, afterwards)
        )
        self._worker.start()

    @property
    def running(self) -> bool:
        return not self._reply.done()

    def events(self) -> Iterator[Event]:
        """Every event from the first, as it comes. Raises the turn's error if it fails."""
        queue = SimpleQueue[Event | None]()
        self._listen(queue.put)
        while event := queue.get():
            yield event
        yield TurnFinished(self.reply())

    async def aevents(self) -> AsyncIterator[Event]:
        """Like `events`. Waiting blocks neither the loop nor one of its threads."""
        queue, loop = asyncio.Queue[Event | None](), asyncio.get_running_loop()

        def put(event: Event | None) -> None:
            with suppress(RuntimeError):  # the loop has closed, and the turn goes on without it
                loop.call_soon_threadsafe(queue.put_nowait, event)

        self._listen(put)
        while event := await queue.get():
            yield event
        yield TurnFinished(self.reply())

    def events_so_far(self) -> list[Event]:
        """What `events` would give without waiting, apart from TurnFinished."""
        return list(self._events)

    def reply(self) -> Reply:
        """Wait for the reply. Raises the turn's error if it fails."""
        return self._reply.result()

    def stop(self, *, keep: bool = False) -> None:
        """End the turn, which can be retried. With `keep`, what the model has written stays."""
        with suppress(futures.InvalidStateError):
            self._stopping.set_result(keep)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the turn to end, however it does, and say whether it has."""
        return bool(futures.wait([self._reply], timeout).done)

    def join(self) -> None:
        """Like `wait`, but also until the turn can be found by meaning."""
        self._worker.join()

    def _listen(self, put: Callable[[Event | None], None]) -> None:
        """Pass on every event, past and future, and then None."""
        with self._emitting:
            for event in self._events:
                put(event)
            self._listeners.append(put)
        self._reply.add_done_callback(lambda _: put(None))

    def _emit(self, event: Event) -> None:
        with self._emitting:
            self._events.append(event)
            for put in self._listeners:
                put(event)

    def _run(self, work: Work, afterwards: Callable[[], None]) -> None:
        try:
            self._reply.set_result(work(self._emit, self._stopping))
        except BaseException as error:  # whatever it is, those who wait must hear of it
            log_failure(log, f"A turn failed in the chat {self.thread}", error)
            self._reply.set_exception(self._explained(error))
        else:
            afterwards()

    def _explained(self, error: BaseException) -> RemembrancerError:
        if not isinstance(error, RemembrancerError):
            bug, error = error, RemembrancerError(f"The turn failed: {describe(error)}. Retry it.")
            error.__cause__ = bug
        error.thread = self.thread
        return error
