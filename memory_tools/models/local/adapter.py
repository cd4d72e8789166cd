"""Lets the embedded model work in an agent, though it cannot call tools.

It is asked what the message wants of the memory, and code makes that an ordinary tool call. It then
answers in plain chat, from a short prompt, since every token costs time on a CPU. Saving is left to
noticing.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolCall

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.errors import ModelError
from memory_tools.base.off_loop import off_loop
from memory_tools.chats.message import Call, Message, new_id
from memory_tools.chats.window import to_langchain, to_stored, turn_start
from memory_tools.memories.briefing import Prompt, choose, render
from memory_tools.memories.memory import Memory, notes_on, quoted
from memory_tools.middleware import Added
from memory_tools.noticing.languages import Phrase, language_of, name_of, phrase
from memory_tools.noticing.questions import ask
from memory_tools.noticing.requests import may_be_a_request, to_forget
from memory_tools.noticing.turn import earlier_message, tool_call
from memory_tools.recalling import Found

Request = ModelRequest[Any]
Response = ModelResponse[Any]

_LONGEST_MESSAGE = 6_000
_FOUND_READ, _EXCERPTS_READ, _EXCERPT_READ = 4, 2, 600
_EARLIER_MESSAGES, _EARLIER_CHARACTERS = 4, 500
# Its reply comes before the saving, which may find nothing. So it must promise nothing.
_RULES = (
    'Speak to the user as "you", in one or two sentences unless they ask for more. Take what they '
    "tell you as true. Never say that you remember, save, update or delete anything. Never make "
    "up facts about them."
)
_NOTES = "Your notes about the user:"
_EARLIER = "From your earlier chats, in case it matters here:"


class SmallModelAdapter(AgentMiddleware[Any, Any]):
    """It goes inside `MemoryMiddleware`."""

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        step = _Step(request).next()
        return step if isinstance(step, ModelResponse) else handler(step)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        step = await off_loop(_Step(request).next)()
        return step if isinstance(step, ModelResponse) else await handler(step)


class _Step:
    """One call of the model within a turn."""

    def __init__(self, request: Request) -> None:
        self._request, self._model = request, request.model
        state: Any = request.state
        self._added: Added | None = state.get("memory_added")
        """None in a temporary chat."""
        asked = turn_start(request.messages)
        self._before = request.messages[:asked]
        before_it = self._added.prompt.for_message if self._added else ""
        self._message = str(request.messages[asked].text).removeprefix(before_it)
        calls = (call for said in to_stored(request.messages[asked:]) for call in said.calls)
        self._done = [call for call in calls if call.result and not call.result.failed]

    def next(self) -> Request | Response:
        """Tool calls, a reply that code has written, or the request for the model to answer."""
        if len(self._message) > _LONGEST_MESSAGE:
            raise ModelError(
                f"The embedded model reads at most {_LONGEST_MESSAGE:,} characters in a message. "
                "Send a shorter one, or use a hosted model."
            )
        calls = self._calls(self._added) if self._added and not self._done else []
        if text := "" if calls else self._listing() or self._report():
            return ModelResponse([AIMessage(text, id=new_id())])
        return (
            ModelResponse([AIMessage("", id=new_id(), tool_calls=calls)])
            if calls
            else self._short()
        )

    def _calls(self, added: Added) -> list[ToolCall]:
        """A request that is ruled out here is still caught by noticing, after the reply."""
        message, earlier = self._message, earlier_message(self._before)
        if not may_be_a_request(message, added.memory.store.embedder):
            return []
        match intent := ask(self._model, "intent", message):
            case "FORGET" | "DONT_REMEMBER":
                meant = to_forget(self._model, added.memory, intent, message, earlier)
                return [tool_call("forget_memory", fact=fact) for fact in meant]
            case "LIST":
                return [tool_call("recall_memories")]
            case "PAST":
                return [tool_call("recall_memories", query=message)]
        return []

    def _listing(self) -> str:
        """A list of memories is the whole reply. The model would be slow, and leave some out."""
        for call in self._done:
            if call.name == "recall_memories" and not call.args:
                found = self._found(call)
                by_topic = [m for topic in found.topics for m in found.memories if m.topic == topic]
                more = ["- …"] if len(by_topic) < (found.total or 0) else []
                return "\n".join([*(f"- {m.fact}{_whose(m)}" for m in by_topic), *more])
        return ""

    def _report(self) -> str:
        """The reply to a request to forget. The model would misreport what was erased."""
        outcomes = [call.outcome for call in self._done if call.name == "forget_memory"]
        erased = any("cut" in outcome or not outcome for outcome in outcomes)
        if not (outcomes and self._added) or (
            not erased and any("off_record" in o for o in outcomes)
        ):
            return ""
        if refused := [outcome["refused"] for outcome in outcomes if "refused" in outcome]:
            return str(refused[0])
        declined: Phrase = "kept" if any("declined" in o for o in outcomes) else "not_found"
        # The erasure may have cut the request itself.
        said = [self._message, *(str(message.text) for message in reversed(self._before))]
        left = [text.replace(prompts.FORGOTTEN_MARK, "") for text in said]
        known = " ".join(self._added.prompt.standing.values())
        return phrase("forgotten" if erased else declined, *left, known)

    def _short(self) -> Request:
        """The request with our rules in place of the tools', and the memories as bare lists."""
        prompt = self._added.prompt if self._added else None
        relevant = (
            [_NOTES, *_bullets(prompt, prompt.relevant)] if prompt and prompt.relevant else []
        )
        news, passages = self._news(), self._added.passages if self._added else []
        earlier = [_EARLIER, *map(_said, sorted(passages, key=lambda m: m.at))] if passages else []
        parts = ["\n".join(relevant), "\n".join(earlier), self._message, news]
        if (language := name_of(language_of(self._message))) not in (None, "English"):
            parts.append(f"(Answer in {language}.)")  # or it follows its English rules
        messages = [*_history(self._before), HumanMessage("\n\n".join(filter(None, parts)))]
        model: Any = self._model
        if self._added:
            model.when_idle(self._added.memory.store.chores, self._next_start)
        # Without "memory_added", the middleware does not put its own text back.
        state: Any = {**self._request.state, "memory_added": None}
        system = self._system(prompt)
        return self._request.override(
            system_message=system, messages=messages, tools=[], state=state
        )

    def _system(self, prompt: Prompt | None) -> SystemMessage:
        system = self._request.system_prompt or ""
        if not (self._added and prompt):
            return SystemMessage(f"{system}\n{_RULES}")
        heading = _NOTES if prompt.standing or prompt.for_message else prompts.NO_MEMORIES
        ours = [_RULES, "", *prompt.preamble, "", heading, *_bullets(prompt, prompt.standing)]
        return SystemMessage(system.replace(self._added.system_text, "\n".join(ours)))

    def _next_start(self) -> list[AnyMessage]:
        """How the next turn's prompt will begin, once this turn is over."""
        assert self._added
        memory = self._added.memory
        chat = memory.chat_of(self._request.state["messages"])
        said = to_langchain(chat.messages(last=4 * _EARLIER_MESSAGES)) if chat.find() else []
        prompt = render(
            memory.memories,
            choose(memory.memories, "", self._added.budget, also=memory.also_reads),
            memory.also_reads,
        )
        return [self._system(prompt), *_history(said)]

    def _news(self) -> str:
        """What a look back has found, in few words."""
        lines = []
        for found in (self._found(call) for call in self._done if "query" in call.args):
            past = [line for memory in found.memories for line in _past(memory)]
            lines += past[:_FOUND_READ]
            lines += [f"Chat on {c.day}: {c.title}" for c in found.chats[: 2 * _FOUND_READ]]
            lines += map(_said, found.messages[:_EXCERPTS_READ])
        return "({})".format("\n".join(["You looked back and found:", *lines])) if lines else ""

    def _found(self, call: Call) -> Found:
        """It is read from the store again, since the call's result is worded for a model."""
        assert self._added
        messages, query = self._request.state["messages"], call.args.get("query")
        return self._added.memory.look_up(messages, query, excerpt=_EXCERPT_READ)


def _history(before: Sequence[AnyMessage]) -> list[AnyMessage]:
    spoken = [m for m in before if isinstance(m, HumanMessage | AIMessage) and m.text]
    return [type(m)(m.text[:_EARLIER_CHARACTERS]) for m in spoken[-_EARLIER_MESSAGES:]]


def _bullets(prompt: Prompt, facts: dict[str, str]) -> list[str]:
    """Each with its day, so that the newer of two can be told."""
    lines = []
    for id, fact in facts.items():
        notes = prompt.notes[id]  # what another person has written is quoted
        is_shared = " shared " in notes
        lines.append(
            f"- ({notes}) {quoted(fact)}" if is_shared else f"- {fact} ({notes.partition(',')[0]})"
        )
    return lines


def _whose(memory: Memory) -> str:
    return f" ({memory.shared_by or memory.group})" if memory.group else ""


def _said(message: Message) -> str:
    return f"On {clock.local_day(message.at)}, {message.speaker}: {quoted(message.text)}"


def _past(memory: Memory) -> list[str]:
    """What it said that no longer holds, the latest first, each with its dates."""
    ended = [f"{memory.fact} ({notes_on(memory)})"] if memory.expired else []
    return ended + [f"{fact} (past, {since} to {until})" for fact, since, until in memory.past()]
