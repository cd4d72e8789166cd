"""The question before forgetting. Nothing is forgotten on a model's word alone.

An open question is noted in its chat's record, and its answer is written into the transcript as the
tool's result. So it needs no checkpoint: it survives a restart, an export and an upgrade.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from memory_tools.base.errors import BusyError, InputError, NotFoundError
from memory_tools.base.receipt import Receipt
from memory_tools.chats.chat import Chat
from memory_tools.chats.messages import calls_of, result, unanswered_calls, with_results
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memory import Memory, fingerprint

if TYPE_CHECKING:
    from memory_tools.forgetting.eraser import Eraser


class Question:
    def __init__(self, chat: Chat, eraser: "Eraser") -> None:
        self._chat = chat
        self._eraser = eraser

    def open(self, call: ToolCall) -> Memory | None:
        """Note that this call waits for a yes, and return its memory. None if it names none.

        When the run resumes this is called again, and gives the memory that the person was shown.
        """
        id, memories = str(call["id"]), self._eraser.memories
        with self._chat.index.lock():  # the calls of one message run at the same time
            record = self._chat.record()
            if id in record.pending_forget:
                return next(iter(memories.get_many([record.pending_forget[id]])), None)
            if memory := self._meant_by(call):
                waiting = record.pending_forget | {id: memory.id}
                self._chat.put(replace(record, pending_forget=waiting))
            return memory

    def plan(self) -> ForgetPlan | None:
        """What a yes would remove, or None if nothing is asked."""
        waiting = self._eraser.memories.get_many(self._chat.record().pending_forget.values())
        return self._eraser.plan(memory.id for memory in waiting) if waiting else None

    def answer(self, approve: bool | ForgetPlan) -> None:
        """Answer all the calls that wait: with yes, no or an edited plan."""
        if not isinstance(approve, bool | ForgetPlan):
            raise InputError(f"The answer is {approve!r:.40}. Pass True, False or a plan.")
        if not self._chat.record().pending_forget:
            raise NotFoundError("This chat is not waiting for an answer. Send a new message.")
        if plan := self.plan() if approve is True else approve:
            self._eraser.forget(plan)
        decline(self._chat)

    def answer_call(self, call: ToolCall, memory: Memory, answer: object) -> ToolMessage:
        """Answer one call with what its interrupt was resumed with, and return its result."""
        # Servers take a bare False for "no answer", so the answer may also come wrapped.
        outcome = _declined(call)
        if (answer.get("approve") if isinstance(answer, dict) else answer) is True:
            try:
                receipt = self._eraser.forget(self._eraser.plan([memory.id]))
                outcome = _forgotten(call, memory.id, receipt)
            except BusyError as error:
                outcome = result(call, str(error), forgot=[])
        _close(self._chat, [call["id"]], lambda _: outcome)
        return self.result_of(call) or outcome

    def result_of(self, call: ToolCall) -> ToolMessage | None:
        """The result that the transcript has, as it does once the memory is forgotten anywhere."""
        results = (m for m in self._chat.messages(last=1) if isinstance(m, ToolMessage))
        return next((m for m in results if m.tool_call_id == call["id"]), None)

    def _meant_by(self, call: ToolCall) -> Memory | None:
        wanted, memories = call["args"].get("fact", ""), self._eraser.memories
        with suppress(InputError):  # then the tool's result tells the model what is wrong
            # A save beside this call may be giving a memory that very wording.
            reworded = _reworded_to(str(wanted), self._chat.messages(last=1))
            return next(filter(None, map(memories.find, [*reworded, wanted])), None)
        return None


def decline(chat: Chat) -> None:
    """Answer no. Typing on in a chat does this too."""
    if record := chat.find():
        _close(chat, record.pending_forget, _declined)


def close_as_forgotten(chat: Chat, receipt: Receipt) -> None:
    """Answer the calls whose memories an erasure has removed."""
    met = {call: id for call, id in chat.record().pending_forget.items() if id in receipt.memories}
    _close(chat, met, lambda call: _forgotten(call, met[str(call["id"])], receipt))


def _forgotten(call: ToolCall, id: str, receipt: Receipt) -> ToolMessage:
    text = "The user confirmed, and it is forgotten. Its mentions now read [forgotten]."
    outcome: dict[str, Any] = {"cut": [receipt.mentions, receipt.chats]}
    if receipt.host_threads:
        outcome["host_threads"] = list(receipt.host_threads)
    return result(call, text, forgot=[id], **outcome)


def _declined(call: ToolCall) -> ToolMessage:
    return result(
        call, "Nothing was forgotten: the user did not confirm.", forgot=[], declined=True
    )


def _close(
    chat: Chat, calls: Collection[str | None], answer: Callable[[ToolCall], ToolMessage]
) -> None:
    if not calls:
        return
    with chat.index.lock():
        record = chat.record()
        last = chat.numbered([record.length - 1])
        answered = {
            number: with_results(
                part, [answer(c) for c in unanswered_calls(part) if c["id"] in calls]
            )
            for number, part in last.items()
        }
        waiting = {call: id for call, id in record.pending_forget.items() if call not in calls}
        if waiting != record.pending_forget:
            chat.put(replace(record, pending_forget=waiting), answered)


def _reworded_to(fact: str, messages: Sequence[AnyMessage]) -> list[str]:
    saves = (c["args"] for m in messages for c in calls_of(m) if c["name"] == "save_memory")
    same = (args for args in saves if fingerprint(str(args.get("fact"))) == fingerprint(fact))
    return [str(args["replaces"]) for args in same if args.get("replaces")]
