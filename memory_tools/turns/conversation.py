"""One user's turns: store the message, run the agent under the thread's lock, tidy up."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from langchain_core.messages import AnyMessage

from memory_tools.agent import Agent
from memory_tools.base import clock
from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_MESSAGE, checked
from memory_tools.chats import messages as transcript
from memory_tools.chats.records import ThreadRecord, ThreadRecords
from memory_tools.forgetting import questions
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.records import MemoryRecords
from memory_tools.turns.events import Reply
from memory_tools.turns.run import run_agent
from memory_tools.turns.turn import Emit, Turn


class Conversation:
    def __init__(
        self,
        agent: Callable[[], Agent],
        threads: ThreadRecords,
        memories: MemoryRecords,
        eraser: Eraser,
        track: Callable[[Turn], Turn],
    ) -> None:
        self._agent = agent
        self._threads = threads
        self._memories = memories
        self._eraser = eraser
        self._track = track

    def say(self, text: str, thread: str | None = None) -> Turn:
        """Returns as soon as the message is stored."""
        checked(text, "message", MAX_MESSAGE)
        if thread is None:
            thread = self._threads.create(text, clock.now()).id

        def add_message(record: ThreadRecord, messages: list[AnyMessage]) -> list[AnyMessage]:
            # Typing on answers an open question with no.
            messages = questions.answered(messages, record.pending_forget, questions.declined)
            return [*messages, transcript.new_message("user", text, clock.now())]

        return self._start(thread, add_message)

    def carry_on(self, thread: str) -> Turn:
        """Have the model finish a turn that failed, was stopped, or has had its answer."""

        def check(record: ThreadRecord, messages: list[AnyMessage]) -> list[AnyMessage]:
            if record.pending_forget:
                raise InputError("This chat is waiting for a yes or a no. Answer that first.")
            if not messages or transcript.is_final_answer(messages[-1]):
                raise InputError("The last message has its reply already. Send a new message.")
            return messages

        return self._start(thread, check)

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Turn:
        self._eraser.answer(thread, approve)
        return self.carry_on(thread)

    def _start(
        self, thread: str, prepare: Callable[[ThreadRecord, list[AnyMessage]], list[AnyMessage]]
    ) -> Turn:
        self._eraser.finish_own()  # the model must not read what a crashed erasure left
        with ExitStack() as stack:
            record = stack.enter_context(self._threads.locked(thread))
            messages = prepare(record, self._threads.messages(thread))
            # The message is safe on disk before any model is loaded or called.
            record = replace(record, pending_forget={}, updated_at=clock.now(), unsettled=True)
            record = self._threads.rewrite(record, messages)
            lock = stack.pop_all()  # the turn's own thread releases it

        def work(emit: Emit, stopping: threading.Event) -> Reply:
            with lock:
                messages = self._run(record, emit, stopping)
            return self._reply(thread, messages)

        return self._track(Turn(thread, work, lambda: self._threads.embed_since(record)))

    def _run(self, record: ThreadRecord, emit: Emit, stopping: threading.Event) -> list[AnyMessage]:
        messages: list[AnyMessage] = []
        waiting: dict[str, str] = {}
        try:
            agent, owner = self._agent(), self._threads.owner
            messages, waiting = run_agent(agent, record, owner, self._memories, emit, stopping)
        finally:
            if not (messages and transcript.is_final_answer(messages[-1])):
                messages = self._threads.messages(record.id)  # with what a broken-off step wrote
            # Keep one plain copy. A checkpointer left alone grows with the square of the turns.
            self._threads.settle(replace(record, pending_forget=waiting), messages)
        return messages

    def _reply(self, thread: str, messages: list[AnyMessage]) -> Reply:
        asked = max((at for at, m in enumerate(messages) if m.type == "human"), default=0)
        last = transcript.readable_messages(thread, messages[asked:])[-1]
        return Reply(
            text=last.text if last.role == "assistant" else "",  # it may have been stopped early
            thread=thread,
            saved=self._memories.get_many(last.saved),
            used=self._memories.get_many(last.used),
            pending_forget=self._eraser.open_question(thread),
            chats=list(last.chats),
            refused=list(last.refused),
            forgot=last.forgot,
        )
