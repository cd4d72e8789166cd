"""A turn in progress. It runs on a thread of its own, so it outlives whoever is watching it."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from langchain.agents.middleware.model_call_limit import ModelCallLimitExceededError
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Interrupt

from memory_tools.agent import Agent
from memory_tools.assistant.events import (
    Event,
    MemorySaved,
    Reply,
    TextAdded,
    TextReset,
    TurnFinished,
    TurnStarted,
)
from memory_tools.base.errors import ModelError, RemembrancerError, describe, log_failure
from memory_tools.chats.endings import visible
from memory_tools.context import Context
from memory_tools.memories.memories import Memories
from memory_tools.models.calls import NEW_ATTEMPT, Stopped, stopping

log = logging.getLogger(__name__)

Emit = Callable[[Event], None]
Work = Callable[["Turn"], Reply]


class Turn:
    """Get one from `User.start`."""

    def __init__(
        self, thread: str, memories: Memories, work: Work, afterwards: Callable[[], None]
    ) -> None:
        """Start `work`. `afterwards` runs once its reply has been handed over."""
        self.thread = thread
        self.kept_text = ""
        """What the model had written of its last message, if it was stopped with `keep`."""
        self.broken_text = ""
        """The most that it wrote of that, if every attempt failed."""
        self._memories, self._text = memories, _Text(self._emit)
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

    def run_agent(
        self, agent: Agent, given: Any, checkpoint: str, context: Context
    ) -> Sequence[Interrupt]:
        """Run it once, and turn LangGraph's stream into our events. Returns what it paused on."""
        config: RunnableConfig = {
            "configurable": {"thread_id": checkpoint},
            "metadata": {"public_thread_id": self.thread},  # this tells our checkpoints from others
            "callbacks": [_StopWhenAsked(self._stopping)],
        }
        stream: Any = agent.stream(
            given,
            config,
            context=context,
            stream_mode=["messages", "updates", "custom"],
            durability="exit",  # one checkpoint is enough, since each step goes into the store
        )
        asked: list[Interrupt] = []
        try:
            for mode, data in stream:
                if mode == "custom" and data == NEW_ATTEMPT:
                    self._text.begin()
                elif mode == "messages":
                    self._report(data[0], data[1]["langgraph_node"])
                elif mode == "updates" and "model" in data:
                    self._text.finish(str(data["model"]["messages"][-1].text))
                elif mode == "updates":
                    asked += data.get("__interrupt__", ())
        except Stopped:
            keep = self._stopping.result() and self._text.unfinished.strip()
            self.kept_text = self._text.unfinished if keep else ""
        except ModelError:
            self.broken_text = self._text.longest.strip()
            raise
        except ModelCallLimitExceededError as error:
            raise ModelError(
                f"The chat model used its {error.run_count} calls for this turn without "
                "answering. Retry, or rephrase the message."
            ) from error
        return asked

    def _report(self, message: AnyMessage, node: str) -> None:
        if isinstance(message, AIMessage) and node == "model":  # a tool may call a model too
            self._text.add(str(message.text))
        elif isinstance(message, ToolMessage) and message.name == "save_memory":
            saved = (message.artifact or {}).get("saved")
            for memory in self._memories.get_many([saved] if saved else []):
                self._emit(MemorySaved(memory))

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
        stopping.set(self._stopping)
        try:
            self._reply.set_result(work(self))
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


class _Text:
    """The reply so far. Each model call that says something adds a paragraph."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._finished = self._raw = self.unfinished = self.longest = ""

    def begin(self) -> None:
        self._raw = ""
        self._show("")

    def add(self, piece: str) -> None:
        self._raw += piece
        self._show(visible(self._raw))
        self.longest = max(self.longest, self.unfinished, key=len)

    def finish(self, checked: str) -> None:
        """What is kept may differ from what came, as when it is marked as cut short."""
        self._show(checked)
        self._finished, self._raw, self.unfinished = self._with(checked), "", ""
        self.longest = ""

    def _show(self, text: str) -> None:
        before, self.unfinished = self._with(self.unfinished), text
        if not (now := self._with(text)).startswith(before):
            self._emit(TextReset(kept=(before := self._finished)))
        if now != before:
            self._emit(TextAdded(now[len(before) :]))

    def _with(self, text: str) -> str:
        return "\n\n".join(filter(None, [self._finished, text]))


class _StopWhenAsked(BaseCallbackHandler):
    def __init__(self, stopping: futures.Future[bool]) -> None:
        self._stopping = stopping

    def on_llm_new_token(self, *_: Any, **__: Any) -> None:
        if self._stopping.done():
            raise Stopped

    on_chat_model_start = on_llm_new_token
