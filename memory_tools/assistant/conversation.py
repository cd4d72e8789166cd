"""A turn from top to bottom: store the message, run the agent, keep a short checkpoint, reply."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from weakref import WeakSet

from langchain_core.messages import AnyMessage

from memory_tools.agent import Agent
from memory_tools.assistant.events import Reply
from memory_tools.assistant.streaming import run_agent
from memory_tools.assistant.turn import Emit, Turn
from memory_tools.base import clock
from memory_tools.base.errors import InputError, StorageError, log_failure
from memory_tools.base.limits import MAX_MESSAGE, checked
from memory_tools.chats.chat import Chat
from memory_tools.chats.messages import (
    exchanges,
    is_final_answer,
    is_from_user,
    new_message,
    plain,
    stopped_reply,
    was_stopped,
    with_every_result,
)
from memory_tools.chats.readable import readable_messages
from memory_tools.chats.record import ThreadRecord, title_from
from memory_tools.chats.window import MOST_RECENT, recent
from memory_tools.context import Context
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.forgetting.question import Question, decline
from memory_tools.memories.memory import Memory
from memory_tools.run import OurTurn
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import Store

log = logging.getLogger(__name__)

_REVISION = "transcript_revision"
"""On a checkpoint's last message. A checkpoint of any other revision is out of date."""


class Conversation:
    def __init__(
        self,
        store: Store,
        checkpoints: Checkpoints,
        owner: Context,
        agent: Callable[[], Agent],
        history_tokens: int,
        running: WeakSet[Turn],
    ) -> None:
        self.eraser = Eraser(store, owner, checkpoints)
        self._threads, self._memories = self.eraser.threads, self.eraser.memories
        self._store = store
        self._checkpoints = checkpoints
        self._owner = owner
        self._agent = agent
        self._history_tokens = history_tokens
        self._running = running

    def say(self, text: str, thread: str | None) -> Turn:
        """Returns as soon as the message is stored, which is before any model is loaded."""
        now = clock.now()
        message = new_message("user", checked(text, "message", MAX_MESSAGE), now)
        with self.eraser.kept_off(), ExitStack() as held:
            if thread is None:
                chat = self._threads.chat(None)
                held.enter_context(chat.lock())
                record = ThreadRecord(chat.id, title_from(text), now, now, stale_checkpoint=True)
                chat.create(record, [message])
                return self._start(chat, [message], held.pop_all())
            chat = held.enter_context(self._threads.locked(thread))
            if chat.record().pending_forget:
                decline(chat)  # a new message, in place of an answer, means no
            history = self._missing_from_checkpoint(chat)
            chat.append([message], updated_at=now, stale_checkpoint=True)
            return self._start(chat, [*history, message], held.pop_all())

    def retry(self, thread: str) -> Turn:
        """Have the model finish a turn that failed, was stopped, or has had its answer."""
        with self.eraser.kept_off(), ExitStack() as held:
            chat = held.enter_context(self._threads.locked(thread))
            if chat.record().pending_forget:
                raise InputError("This chat is waiting for a yes or a no. Answer that first.")
            if (last := chat.messages(last=1)) and was_stopped(last[0]):
                chat.cut_back(chat.record().length - 1, clock.now())
            return self._answer_again(chat, held)

    def again(self, thread: str, text: str | None) -> Turn:
        """With no `text`, only the reply's last words go, so that no tool is run twice."""
        now = clock.now()
        edited = (
            None
            if text is None
            else new_message("user", checked(text, "message", MAX_MESSAGE), now)
        )
        with self.eraser.kept_off(), ExitStack() as held:
            chat = held.enter_context(self._threads.locked(thread))
            decline(chat)
            record, turn = chat.record(), chat.last_turn()
            if not (turn and is_from_user(turn[0])):
                raise InputError("This chat has no message of yours yet. Send one.")
            gone = len(exchanges(turn)) if edited else is_final_answer(turn[-1])
            chat.cut_back(record.length - gone, now)
            if edited:
                follows = gone == record.length and record.title == title_from(turn[0].text)
                chat.append([edited], title=title_from(edited.text) if follows else record.title)
            return self._answer_again(chat, held)

    def _answer_again(self, chat: Chat, held: ExitStack) -> Turn:
        history = self._missing_from_checkpoint(chat)
        if not history or is_final_answer(history[-1]):
            raise InputError("The last message has its reply already. Send a new message.")
        chat.update(updated_at=clock.now(), stale_checkpoint=True)
        return self._start(chat, history, held.pop_all())

    def question(self, thread: str) -> Question:
        return Question(self._threads.chat(thread), self.eraser)

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Turn:
        with self._threads.locked(thread):  # the turn that asked may still be ending
            pass
        self.question(thread).answer(approve)
        return self.retry(thread)

    def _missing_from_checkpoint(self, chat: Chat) -> list[AnyMessage]:
        """Nothing, if it is up to date. If not, drop it and get the recent turns from the store."""
        try:
            kept = self._checkpoints.read(chat.checkpoint)
            if kept and kept[-1].response_metadata.get(_REVISION) == chat.record().revision:
                return []
        except StorageError as error:
            log_failure(log, f"The checkpoint of the chat {chat.id} is being rebuilt", error)
        self._checkpoints.delete(chat.checkpoint)
        messages = chat.messages(last=MOST_RECENT)
        start = next((at for at, message in enumerate(messages) if is_from_user(message)), 0)
        messages = messages[start:] if len(messages) >= MOST_RECENT else messages
        return with_every_result(recent(messages, self._history_tokens))

    def _start(self, chat: Chat, messages: list[AnyMessage], lock: ExitStack) -> Turn:
        ours, to_embed = OurTurn(chat, self.eraser), list[int]()

        def work(emit: Emit, stopping: Future[bool]) -> Reply:
            with lock:
                try:
                    storage = {"store": self._store, "checkpointer": self._checkpoints.saver}
                    agent = self._agent().copy(storage)
                    unfinished = run_agent(agent, messages, ours, self._owner, emit, stopping)
                finally:
                    turn = self._end(chat)
                if unfinished.strip() and stopping.result():
                    turn.append(stopped_reply(unfinished))
                    chat.append(turn[-1:])
                to_embed.extend(chat.record().latest_turn())
            return self._reply(chat, turn, ours.chosen)

        def afterwards() -> None:
            chat.embed(to_embed)
            self._store.retry_pending_scrub()

        turn = Turn(chat.id, work, afterwards=afterwards)
        self._running.add(turn)
        return turn

    def _end(self, chat: Chat) -> list[AnyMessage]:
        """Store what the last step wrote, however it ended, and return the whole turn."""
        try:
            return self._settle(chat)
        except StorageError:  # we may have lost the lock, and hold what was since forgotten
            with suppress(StorageError):
                self._checkpoints.delete(chat.checkpoint)
            raise

    def _settle(self, chat: Chat) -> list[AnyMessage]:
        turn = chat.last_turn()
        if not is_final_answer(turn[-1]):
            chat.catch_up(self._checkpoints.read(chat.checkpoint))
            turn = chat.last_turn()
        revision = chat.record().revision

        def kept(messages: list[AnyMessage]) -> list[AnyMessage]:
            messages = list(map(plain, recent(messages, self._history_tokens)))
            messages[-1].response_metadata[_REVISION] = revision
            return messages

        if is_final_answer(turn[-1]):
            self._checkpoints.compact(chat.checkpoint, kept)
        else:  # a question may wait for weeks, and needs no checkpoint to be answered
            self._checkpoints.delete(chat.checkpoint)
        chat.put(replace(chat.record(), stale_checkpoint=False))
        return turn

    def _reply(self, chat: Chat, turn: list[AnyMessage], chosen: list[Memory]) -> Reply:
        last = readable_messages(chat.id, turn)[-1]
        found = {memory.id: memory for memory in chosen if memory.id not in last.saved}
        unread = (id for id in (*last.saved, *last.used) if id not in found)
        found |= {memory.id: memory for memory in self._memories.get_many(unread)}
        return Reply(
            text=last.text if last.role == "assistant" else "",  # it may have been stopped early
            thread=chat.id,
            saved=[found[id] for id in last.saved if id in found],
            used=[found[id] for id in last.used if id in found],
            pending_forget=None if last.finished else self.question(chat.id).plan(),
            chats=list(last.chats),
            refused=list(last.refused),
            forgot=last.forgot,
            off_record=last.off_record,
        )
