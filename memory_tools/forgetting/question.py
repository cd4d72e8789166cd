"""The question before forgetting. Nothing is forgotten on a model's word alone.

An open question is noted in its chat's record, and its answer is written into the transcript as the
tool's result. So it needs no checkpoint: it survives a restart, an export and an upgrade.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from memory_tools.base.errors import BusyError, InputError, NotFoundError, UncleanError
from memory_tools.base.receipt import Receipt
from memory_tools.chats.chat import Chat
from memory_tools.chats.messages import calls_of, result, unanswered_calls, with_results
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memory import fingerprint

if TYPE_CHECKING:
    from memory_tools.forgetting.eraser import Eraser


DESCRIBED = "*"
"""In place of a memory's id, for a call that describes what to forget. The call has the words."""


class Question:
    def __init__(self, chat: Chat, eraser: "Eraser") -> None:
        self._chat = chat
        self._eraser = eraser

    def open(self, call: ToolCall) -> dict[str, Any] | None:
        """Note that this call waits for a yes, and return what to ask. None if it finds nothing.

        When the run resumes this is called again, and gives what the person was shown.
        """
        id = str(call["id"])
        with self._chat.index.lock():  # the calls of one message run at the same time
            named = self._chat.record().pending_forget.get(id) or self._named_by(call)
        if not (asked := self._asked(call, named or DESCRIBED)):
            return None
        with self._chat.index.lock():
            record = self._chat.record()
            waiting = record.pending_forget | {id: named or DESCRIBED}
            self._chat.put(replace(record, pending_forget=waiting))
        return {"call": id, **asked}

    def plan(self, only: str | None = None) -> ForgetPlan | None:
        """What a yes would remove, or None if nothing is asked. `only` is one call's id."""
        waiting = self._chat.record().pending_forget
        waiting = {call: id for call, id in waiting.items() if only in (None, call)}
        ids = [memory.id for memory in self._eraser.memories.get_many(waiting.values())]
        calls = unanswered_calls(self._chat.messages(last=1)) if waiting else []
        about = [c["args"]["fact"] for c in calls if waiting.get(str(c["id"])) == DESCRIBED]
        return self._eraser.plan(ids, about) if ids or about else None

    def answer(self, approve: bool | ForgetPlan) -> None:
        """Answer all the calls that wait: with yes, no or an edited plan."""
        if not isinstance(approve, bool | ForgetPlan):
            raise InputError(f"The answer is {approve!r:.40}. Pass True, False or a plan.")
        if not self._chat.record().pending_forget:
            raise NotFoundError("This chat is not waiting for an answer. Send a new message.")
        if plan := self.plan() if approve is True else approve:
            self._eraser.forget(plan, asked_in=self._chat.id)
        decline(self._chat)

    def answer_call(self, call: ToolCall, answer: object) -> ToolMessage:
        """Answer one call with what its interrupt was resumed with, and return its result."""
        # Servers take a bare False for "no answer", so the answer may also come wrapped.
        approved = (answer.get("approve") if isinstance(answer, dict) else answer) is True
        outcome = _declined(call)
        if approved and (plan := self.plan(only=call["id"])):
            try:
                outcome = _forgotten(call, DESCRIBED, self._eraser.forget(plan))
            except (BusyError, UncleanError) as error:
                outcome = result(call, str(error), forgot=[])
        _close(self._chat, [call["id"]], lambda _: outcome)
        return self.result_of(call) or outcome

    def result_of(self, call: ToolCall) -> ToolMessage | None:
        """The result that the transcript has, as it does once the memory is forgotten anywhere."""
        results = (m for m in self._chat.messages(last=1) if isinstance(m, ToolMessage))
        return next((m for m in results if m.tool_call_id == call["id"]), None)

    def _named_by(self, call: ToolCall) -> str | None:
        """The id of the memory that the call gives by its id or its exact text."""
        wanted, memories = call["args"].get("fact", ""), self._eraser.memories
        with suppress(InputError):  # then the tool's result tells the model what is wrong
            # A save beside this call may be giving a memory that very wording.
            reworded = _reworded_to(str(wanted), self._chat.messages(last=1))
            return next((m.id for m in map(memories.find, [*reworded, wanted]) if m), None)
        return None

    def _asked(self, call: ToolCall, id: str) -> dict[str, Any] | None:
        if id != DESCRIBED:
            found = self._eraser.memories.get_many([id])
            return {"memory": id, "fact": found[0].fact} if found else None
        try:
            plan = self._eraser.plan([], [call["args"].get("fact", "")])
        except InputError:
            return None
        if not (plan.facts or any(mention.reason == "words" for mention in plan.mentions)):
            return None  # the request itself is all that mentions it
        sentences = [mention.text for mention in plan.mentions if mention.ticked]
        return {
            "memory": None,
            "fact": call["args"]["fact"],
            "facts": plan.facts,
            "sentences": sentences,
        }


def decline(chat: Chat) -> None:
    """Answer no. Typing on in a chat does this too."""
    if record := chat.find():
        _close(chat, record.pending_forget, _declined)


def close_as_forgotten(chat: Chat, ids: Collection[str], receipt: Receipt) -> None:
    """Answer the calls that wait on these, which an erasure has removed."""
    met = {call: id for call, id in chat.record().pending_forget.items() if id in ids}
    _close(chat, met, lambda call: _forgotten(call, met[str(call["id"])], receipt))


def _forgotten(call: ToolCall, id: str, receipt: Receipt) -> ToolMessage:
    text = "The user confirmed, and it is forgotten. Its mentions now read [forgotten]."
    more = {
        "host_threads": list(receipt.host_threads),
        "wordings": receipt.wordings,
        "doubtful": receipt.doubtful,
    }
    outcome: dict[str, Any] = {key: value for key, value in more.items() if value}
    forgot = list(receipt.memories) if id == DESCRIBED else [id]
    return result(call, text, forgot=forgot, cut=[receipt.mentions, receipt.chats], **outcome)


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
