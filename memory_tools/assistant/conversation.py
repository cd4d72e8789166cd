"""A turn from top to bottom: store the message, run the agent, keep a short checkpoint, reply."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import Any
from weakref import WeakSet

from langchain_core.messages import AnyMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Interrupt, Send

from memory_tools import drafts
from memory_tools.agent import Agent
from memory_tools.assistant.events import Reply
from memory_tools.assistant.turn import Turn
from memory_tools.base.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    SettingsError,
    StorageError,
    log_failure,
)
from memory_tools.base.limits import MAX_MESSAGE, checked
from memory_tools.chats import window
from memory_tools.chats.chat import Chat, Numbered
from memory_tools.chats.message import Stored, readable_messages
from memory_tools.chats.record import title_from
from memory_tools.context import ChatContext, project_of
from memory_tools.files.reading import copies
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.briefing import read_again
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.user_memory import UserMemory

log = logging.getLogger(__name__)

_REVISION = "transcript_revision"
"""On a checkpoint's last message. A checkpoint of any other revision is out of date."""


class Conversation:
    """Each way to start a turn returns as soon as the chat is ready, before any model is loaded."""

    def __init__(
        self,
        memory: UserMemory,
        agent: Callable[[], Agent],
        history_tokens: int,
        running: WeakSet[Turn],
    ) -> None:
        assert memory.store.checkpoints
        self._memory, self._checkpoints = memory, memory.store.checkpoints
        self._agent, self._history_tokens, self._running = agent, history_tokens, running

    def say(self, text: str, thread: str | None, pages: Sequence[Stored]) -> Turn:
        message = Stored.new("user", checked(text, "message", MAX_MESSAGE))
        with self._locked(thread) as (chat, lock):
            is_current = thread is None or self._has_current_checkpoint(chat)
            chat.append([message, *copies(pages, message)], stale_checkpoint=True)
            new = window.to_langchain([message]) if is_current else self._history(chat)
            return self._start(chat, lock, {"messages": new})

    def retry(self, thread: str) -> Turn:
        """Have the model finish a turn that failed or was stopped."""
        with self._locked(thread) as (chat, lock):
            if self._memory.pending_forget(thread):
                raise InputError("This chat is waiting for a yes or a no. Answer that first.")
            last = chat.messages(last=1)[-1:]
            if not last or (last[0].ends_a_reply and not last[0].stopped):
                raise InputError("The last message has its reply already. Send a new message.")
            return self._answer_again(chat, lock, chat.last_turn())

    def regenerate(self, thread: str, message: str | None) -> Turn:
        with self._locked(thread) as (chat, lock):
            return self._answer_again(chat, lock, _turn_of(chat, message))

    def edit_last_message(
        self, thread: str, text: str, message: str | None, undo: Collection[str]
    ) -> Turn:
        new = Stored.new("user", checked(text, "message", MAX_MESSAGE))
        with self._locked(thread) as (chat, lock):
            old = _turn_of(chat, message)
            taught = self._memory.memories.get_many([undo] if isinstance(undo, str) else undo)
            ids = [memory.id for memory in taught if memory.source.is_message(old[min(old)].id)]
            chat.begin_draft([new, *copies(old.values(), new)], undo=ids, stale_checkpoint=True)
            history = self._history(chat, without=old, then=[new])
            return self._start(chat, lock, {"messages": history}, replacing=old)

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Turn:
        """Run the calls that wait again. They ask again, and this time get their answer."""
        if not isinstance(approve, bool | ForgetPlan):
            raise InputError(f"The answer is {approve!r:.40}. Pass True, False or a plan.")
        if approve:  # now, while a refusal still leaves the question open
            self._memory.eraser.wait_for_writers(but_in=thread)
        with self._locked(thread) as (chat, lock):
            if not (asked := self._memory.pending_forget(thread)):
                raise NotFoundError("This chat is not waiting for an answer. Send a new message.")
            plan = asked if approve is True else approve or ForgetPlan(())
            if plan.ids and plan.ids.isdisjoint(asked.ids) and not asked.request.descriptions:
                raise InputError("That plan is for something else. Pass it to `forget`.")
            return self._start(chat, lock, self._waiting_calls(chat), plan)

    def _waiting_calls(self, chat: Chat) -> Command[Any]:
        """The input that starts the agent at the tool calls which wait for an answer."""
        waiting = {call.id for call in chat.messages(last=1)[-1].waiting}
        chat.update(stale_checkpoint=True)
        history = self._history(chat)
        asking = next(message for message in reversed(history) if window.calls_of(message))
        calls = [Send("tools", [call]) for call in window.calls_of(asking) if call["id"] in waiting]
        return Command(update={"messages": history}, goto=calls)

    @contextmanager
    def _locked(self, thread: str | None) -> Iterator[tuple[Chat, ExitStack]]:
        """The chat, and its lock, which a turn that starts takes over."""
        with self._memory.no_erasure_running(), ExitStack() as lock:
            yield lock.enter_context(self._memory.locked_chat(thread)), lock

    def _answer_again(self, chat: Chat, lock: ExitStack, turn: Numbered) -> Turn:
        """Only the reply's last words are replaced, so that no tool is run twice."""
        last = max(turn)
        old = {last: turn[last]} if turn[last].ends_a_reply else {}
        if old:
            chat.begin_draft([], stale_checkpoint=True)
        else:
            chat.append([turn[last].closed()], stale_checkpoint=True)
        return self._start(chat, lock, {"messages": self._history(chat, old)}, replacing=old)

    def _has_current_checkpoint(self, chat: Chat) -> bool:
        try:
            kept = self._checkpoints.read(chat.checkpoint)
        except StorageError as error:
            log_failure(log, f"The checkpoint of the chat {chat.id} is being rebuilt", error)
            return False
        return bool(kept) and kept[-1].response_metadata.get(_REVISION) == chat.record().revision

    def _history(
        self, chat: Chat, without: Numbered | None = None, then: Sequence[Stored] = ()
    ) -> list[AnyMessage]:
        """Drop the checkpoint, and get the recent turns from the store to start a new one."""
        self._checkpoints.delete(chat.checkpoint)
        left_out = {message.id for message in (without or {}).values()}
        latest = chat.messages(last=window.MOST_RECENT + len(left_out))
        messages = window.to_langchain([*(m for m in latest if m.id not in left_out), *then])
        if chat.record().length > window.MOST_RECENT:  # then it may begin in the middle of a turn
            messages = list(dropwhile(lambda message: not window.is_from_user(message), messages))
        return window.recent(messages, self._history_tokens)

    def _start(
        self,
        chat: Chat,
        lock: ExitStack,
        given: Any,
        answer: ForgetPlan | None = None,
        replacing: Numbered | None = None,
    ) -> Turn:
        """`given` is the agent's input, and `answer` the plan for its calls that ask to forget."""
        held, last_turn = lock.pop_all(), Numbered()

        def work(turn: Turn) -> Reply:
            with held:
                self._run(chat, turn, given, answer, replacing or {})
                waits = replacing and chat.messages(last=1)[-1].waiting
                if waits and not self._memory.pending_forget(chat.id):  # it went with the old text
                    self._run(chat, turn, self._waiting_calls(chat), ForgetPlan(()), {})
                last_turn.update(chat.last_turn())
            return self._reply(chat, list(last_turn.values()))

        def afterwards() -> None:
            chat.embed(last_turn)
            self._memory.store.retry_pending_scrub()

        self._running.add(turn := Turn(chat.id, self._memory.memories, work, afterwards))
        return turn

    def _run(
        self, chat: Chat, turn: Turn, given: Any, answer: ForgetPlan | None, replacing: Numbered
    ) -> None:
        """Our assistant is a host like any other: the middleware does the rest."""
        # A turn that erases starts with the text in its state, so that state never reaches a disk.
        checkpoints = Checkpoints(InMemorySaver()) if answer else self._checkpoints
        storage = {"store": self._memory.store, "checkpointer": checkpoints.saver}
        owner, groups = self._memory.owner, self._memory.groups
        context = ChatContext(owner.user_id, owner.tenant_id, chat.id, project_of(owner), groups)
        try:
            agent = self._agent().copy(storage)
            asked = turn.run_agent(agent, given, chat.checkpoint, context)
            if asked and answer:
                answers = {question.id: _answer_to(question, answer) for question in asked}
                asked = turn.run_agent(agent, Command(resume=answers), chat.checkpoint, context)
            if asked and not _last_of(chat).waiting:
                raise SettingsError(
                    "A tool or middleware called interrupt(), which Assistant cannot resume. "
                    "Remove it, or mount MemoryMiddleware on an agent of your own."
                )
        finally:
            try:
                # What broke off is better than nothing, but not than the reply it would replace.
                kept = turn.kept_text or ("" if replacing else turn.broken_text)
                self._end(chat, checkpoints, replacing, kept)
            except StorageError:  # we may have lost the lock, and hold what was since forgotten
                with suppress(StorageError):
                    checkpoints.delete(chat.checkpoint)
                raise

    def _end(self, chat: Chat, checkpoints: Checkpoints, replacing: Numbered, kept: str) -> None:
        """Store what the last step wrote, however it ended, and leave one short checkpoint."""
        if not (last := _last_of(chat)).ends_a_reply or last in replacing.values():
            chat.append_new(checkpoints.read(chat.checkpoint))
        if kept:
            chat.append([Stored.new("assistant", kept, stopped=True)])
        last = _last_of(chat)
        if replacing:
            if last not in replacing.values() and (last.ends_a_reply or last.waiting):
                chat.accept_draft(replacing, title=_title_after(chat, replacing))
            drafts.clear_away(self._memory.store, chat, self._memory.memories)
        elif last.ends_a_reply and not last.stopped:
            checkpoints.compact(chat.checkpoint, partial(self._kept, chat.record().revision))
        else:  # a question may wait for weeks, and needs no checkpoint to be answered
            checkpoints.delete(chat.checkpoint)
        chat.write(replace(chat.record(), stale_checkpoint=False))

    def _kept(self, revision: int, state: dict[str, Any]) -> dict[str, Any]:
        messages = list(map(window.plain, window.recent(state["messages"], self._history_tokens)))
        messages[-1].response_metadata[_REVISION] = revision
        return {"messages": messages}

    def _reply(self, chat: Chat, turn: list[Stored]) -> Reply:
        last = readable_messages(chat.id, turn)[-1]
        memories = self._memory.memories
        found = read_again([memories, *self._memory.also_reads], last.used)
        found |= {memory.id: memory for memory in memories.get_many(last.saved)}
        return Reply(
            text=last.text if last.role == "assistant" else "",  # it may have been stopped early
            thread=chat.id,
            saved=[found[id] for id in last.saved if id in found],
            used=[found[id] for id in last.used if id in found],
            pending_forget=None if last.finished else self._memory.pending_forget(chat.id),
            chats=list(last.chats),
            refused=list(last.refused),
            forgot=last.forgot,
            off_record=last.off_record,
            ended=memories.get_many(last.ended),
            offered=list(last.offered),
            passages=list(self._memory.passages(last.passages).values()),
            files_in_part=last.files_in_part,
        )


def _last_of(chat: Chat) -> Stored:
    return chat.last_turn().popitem()[1]


def _turn_of(chat: Chat, message: str | None) -> Numbered:
    """The last turn, which must begin with the message that the caller has seen, if they say."""
    turn = chat.last_turn()
    if not (turn and turn[min(turn)].role == "user"):
        raise InputError("This chat has no message of yours yet. Send one.")
    if message not in (None, turn[min(turn)].id):
        raise ConflictError("The chat has moved on, so nothing was changed. Look at it again.")
    return turn


def _title_after(chat: Chat, old: Numbered) -> str:
    """A title that is the start of the first message follows an edit of that."""
    title, first = chat.record().title, chat.messages()[0]
    follows = first == old[min(old)] and first.role == "user" and title == title_from(first.text)
    return title_from(chat.hidden()[0].text) if follows else title


def _answer_to(question: Interrupt, plan: ForgetPlan) -> ForgetPlan | dict[str, bool]:
    """The one plan covers all the calls, but for any whose memory the user has unticked."""
    is_covered = plan.erases_anything and question.value.get("memory") in (None, *plan.ids)
    return plan if is_covered else {"approve": False}
