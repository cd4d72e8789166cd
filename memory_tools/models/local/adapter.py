"""Lets the embedded model work in an agent, though it cannot call tools.

It is asked what the message wants of the memory, and code makes that an ordinary tool call. It then
answers in plain chat, from a short prompt, since every token costs time on a CPU. Saving is left to
noticing.
"""

import re
import uuid
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolCall

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.errors import ModelError
from memory_tools.base.off_loop import off_loop
from memory_tools.base.words import stems, words
from memory_tools.chats.message import Call, new_id
from memory_tools.chats.window import to_stored, turn_start
from memory_tools.memories.memory import Memory, notes_on
from memory_tools.middleware import Added
from memory_tools.noticing.questions import NAMES, ask, language_of
from memory_tools.recalling import Found

Request = ModelRequest[Any]
Response = ModelResponse[Any]

_LONGEST_MESSAGE, _LONGEST_REQUEST = 6_000, 300
_BARE_REQUEST = 4
"""A "don't remember" in so few words tells nothing, and may be about a memory that we have."""
_CANDIDATES = 5
_FOUND_READ, _EXCERPTS_READ, _EXCERPT_READ = 4, 2, 600
_EARLIER_MESSAGES, _EARLIER_CHARACTERS = 4, 500
# Its reply comes before the saving, which may find nothing. So it must promise nothing.
_RULES = (
    'Speak to the user as "you", in one or two sentences unless they ask for more. Take what they '
    "tell you as true. Never say that you remember, save, update or delete anything. Never make "
    "up facts about them."
)
_NOTES = "Your notes about the user:"
# The model misreports what was erased, so these replies are ours.
_REPORTS = {
    "cut": {
        "en": "Done. I have forgotten it.",
        "fr": "C'est oublié.",
        "ru": "Готово, это забыто.",
    },
    "declined": {
        "en": "All right, I have kept it.",
        "fr": "D'accord, je le garde.",
        "ru": "Хорошо, оставляю.",
    },
    "none": {
        "en": "I found no memory about that, so nothing was forgotten.",
        "fr": "Je n'ai aucun souvenir de cela, donc rien n'a été effacé.",
        "ru": "Такого в памяти нет, поэтому ничего не стёрто.",
    },
}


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
        earlier = [str(m.text) for m in self._before if isinstance(m, HumanMessage)]
        self._last_two = " ".join([*earlier[-1:], self._message])
        calls = (call for said in to_stored(request.messages[asked:]) for call in said.calls)
        self._done = [call for call in calls if call.result and not call.result.failed]

    def next(self) -> Request | Response:
        """Tool calls, a reply that code has written, or the request for the model to answer."""
        if len(self._message) > _LONGEST_MESSAGE:
            raise ModelError(
                f"The embedded model reads at most {_LONGEST_MESSAGE:,} characters in a message. "
                "Send a shorter one, or use a hosted model."
            )
        calls = self._calls() if self._added else []
        if text := "" if calls else self._listing() or self._report():
            return ModelResponse([AIMessage(text, id=new_id())])
        return (
            ModelResponse([AIMessage("", id=new_id(), tool_calls=calls)])
            if calls
            else self._short()
        )

    def _calls(self) -> list[ToolCall]:
        message, done = self._message, self._done
        # "Forget that" names nothing, and so means the message before.
        request = (message if len(words(message)) > 1 else self._last_two)[-_LONGEST_REQUEST:]
        if len(done) == 2 and done[1].outcome == {"forgot": []}:  # the subject found nothing
            ids = self._meant_by(request, self._nearest(done[1].fact))
            return [_call("forget_memory", fact=id) for id in ids]
        if len(done) > 1 or (done and "query" not in done[0].args):
            return []
        match intent := ask(self._model, "intent", message):
            case "DONT_REMEMBER" if len(words(message)) > _BARE_REQUEST:
                return [_call("forget_memory", fact=prompts.THIS_MESSAGE)]
            case "FORGET" | "DONT_REMEMBER" if done:
                meant = self._to_forget(request, intent, _by_id(self._memories_of(done[0])))
                return [_call("forget_memory", fact=fact) for fact in meant]
            case "FORGET" | "DONT_REMEMBER":
                return [_call("recall_memories", query=request)]
            case "LIST":
                return [_call("recall_memories")]
            case "PAST" if not done:
                return [_call("recall_memories", query=message)]
        return []

    def _to_forget(self, request: str, intent: str, found: dict[str, str]) -> list[str]:
        """The ids of the memories that are meant; and the subject, if they do not cover it."""
        ids = self._meant_by(request, dict(islice(found.items(), _CANDIDATES)))
        if intent == "DONT_REMEMBER":
            return ids or [prompts.THIS_MESSAGE]
        topic = ask(self._model, "topic", request)
        shared = [stems(found[id]) & stems(topic) for id in ids]
        if stems(topic) in shared:
            return ids
        # One word in common lures the model: "a row at work" is not "Works as a vet".
        return [*(id for id, some in zip(ids, shared, strict=True) if not some), topic]

    def _meant_by(self, request: str, candidates: dict[str, str]) -> list[str]:
        """The ids of those that a request to forget is about. The user still has to confirm."""
        if not candidates:
            return []
        lines = [f"{n}. {' '.join(f.split())[:150]}" for n, f in enumerate(candidates.values(), 1)]
        answer = ask(self._model, "forget", "\n".join([*lines, f"Request: {request}"]))
        numbered = {str(number): id for number, id in enumerate(candidates, 1)}
        ids = [numbered[number] for number in re.findall(r"\d", answer) if number in numbered]
        # Once it has begun a list it runs on, so the others must have a word of the first.
        first = stems(candidates[ids[0]]) if ids else set()
        return [id for id in dict.fromkeys(ids) if id == ids[0] or stems(candidates[id]) & first]

    def _listing(self) -> str:
        """A list of memories is the whole reply. The model would be slow, and leave some out."""
        for call in self._done:
            if call.name == "recall_memories" and not call.args:
                found = self._found(call)
                by_topic = [m for topic in found.topics for m in found.memories if m.topic == topic]
                more = ["- …"] if len(by_topic) < (found.total or 0) else []
                return "\n".join([*(f"- {memory.fact}" for memory in by_topic), *more])
        return ""

    def _report(self) -> str:
        """The reply to a request to forget, in the language of whatever the erasure has left."""
        outcomes = [call.outcome for call in self._done if call.name == "forget_memory"]
        if not (outcomes and self._added) or any(o.get("off_record") for o in outcomes):
            return ""
        if refused := [outcome["refused"] for outcome in outcomes if "refused" in outcome]:
            return str(refused[0])
        erased = any("cut" in outcome or not outcome for outcome in outcomes)
        kind = "cut" if erased else "declined" if any("declined" in o for o in outcomes) else "none"
        said, known = self._last_two, " ".join(self._added.prompt.standing.values())
        language = language_of(said.replace(prompts.FORGOTTEN_MARK, "")) or language_of(known)
        return _REPORTS[kind].get(language or "en", _REPORTS[kind]["en"])

    def _short(self) -> Request:
        """The request with our rules in place of the tools', and the memories as bare lists."""
        system, relevant = self._request.system_prompt or "", []
        if self._added:
            prompt = self._added.prompt
            heading = _NOTES if prompt.standing or prompt.for_message else prompts.NO_MEMORIES
            ours = [_RULES, "", *prompt.preamble, "", heading, *_bullets(prompt.standing)]
            system = system.replace(self._added.system_text, "\n".join(ours))
            relevant = _bullets(prompt.relevant)
        else:
            system += f"\n{_RULES}"
        spoken = [m for m in self._before if isinstance(m, HumanMessage | AIMessage) and m.text]
        history: list[AnyMessage] = [
            type(m)(m.text[:_EARLIER_CHARACTERS]) for m in spoken[-_EARLIER_MESSAGES:]
        ]
        parts = ["\n".join([_NOTES, *relevant]) if relevant else "", self._message, self._news()]
        language = language_of(self._message)
        if language and language != "en":  # or it follows its English rules
            parts.append(f"(Answer in {NAMES[language]}.)")
        messages = [*history, HumanMessage("\n\n".join(filter(None, parts)))]
        return self._request.override(
            system_message=SystemMessage(system), messages=messages, tools=[]
        )

    def _news(self) -> str:
        """What a look back has found, in few words."""
        lines = []
        for found in (self._found(call) for call in self._done if "query" in call.args):
            past = [line for memory in found.memories for line in _past(memory)]
            lines += past[:_FOUND_READ]
            lines += [f"Chat on {c.day}: {c.title}" for c in found.chats[: 2 * _FOUND_READ]]
            lines += [
                f"On {clock.local_day(m.at)}, the {m.role}: {m.text[:_EXCERPT_READ]}"
                for m in found.messages[:_EXCERPTS_READ]
            ]
        return "({})".format("\n".join(["You looked back and found:", *lines])) if lines else ""

    # What a call has found is read from the store again, since its result is worded for a model.

    def _found(self, call: Call) -> Found:
        assert self._added
        return self._added.memory.look_up(self._request.state["messages"], call.args.get("query"))

    def _memories_of(self, call: Call) -> list[Memory]:
        assert self._added
        return self._added.memory.memories.get_many(call.outcome.get("used", []))

    def _nearest(self, subject: str) -> dict[str, str]:
        assert self._added
        memories = self._added.memory.memories
        return _by_id(memories.recall(subject, include_expired=True) if subject.strip() else [])


def _call(name: str, **arguments: Any) -> ToolCall:
    return ToolCall(name=name, args=arguments, id=uuid.uuid4().hex[:12], type="tool_call")


def _by_id(memories: list[Memory]) -> dict[str, str]:
    return {memory.id: memory.fact for memory in memories}


def _bullets(facts: dict[str, str]) -> list[str]:
    return [f"- {fact}" for fact in facts.values()]


def _past(memory: Memory) -> list[str]:
    """What it said that no longer holds, the latest first, each with its dates."""
    ended = [f"{memory.fact} ({notes_on(memory)})"] if memory.expired else []
    return ended + [f"{fact} (past, {since} to {until})" for fact, since, until in memory.past()]
