"""Makes a small model behave, to the agent, like one that can call tools.

It cannot call them itself. So it is asked what the message wants of the memory, code issues that as
an ordinary tool call, and the model answers in plain chat. Saving is left to noticing.
"""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from typing import Any

from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
)
from langchain_core.messages.tool import tool_call, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable

from memory_tools import prompts
from memory_tools.base.errors import ModelError
from memory_tools.base.language import language_of
from memory_tools.base.words import stems, words
from memory_tools.models.local import answering
from memory_tools.models.local.llama import Llama
from memory_tools.models.questions import ask

Done = list[tuple[ToolCall, ToolMessage]]

_LONGEST_MESSAGE = 6_000
_LONGEST_REQUEST = 300
_BARE_REQUEST = 4
"""A "don't remember" in so few words tells nothing, and may be about a memory that we have."""
_CANDIDATES = 5
_FOUND_READ = 4
_EXCERPTS_READ = 2
_EXCERPT_READ = 600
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


class SmallChatModel(BaseChatModel):
    llama: Llama
    timeout: float
    profile: ModelProfile | None = ModelProfile(max_input_tokens=4_500, tool_calling=True)

    @property
    def _llm_type(self) -> str:
        return "embedded"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, Any]:
        return self.bind(with_memory=True)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        if "question" in kwargs:
            examples, asked = (str(message.text) for message in messages)
            yield _chunk(self.llama.answer(kwargs["question"], examples, asked, kwargs["grammar"]))
            return
        said = [at for at, message in enumerate(messages) if isinstance(message, HumanMessage)]
        texts = [prompts.without_relevant(messages[at].text)[0] for at in said[-2:]]
        if len(texts[-1]) > _LONGEST_MESSAGE:
            raise ModelError(
                f"The embedded model reads at most {_LONGEST_MESSAGE:,} characters in a message. "
                "Send a shorter one, or use a hosted model."
            )
        done = _done(messages[said[-1] :])
        if kwargs.get("with_memory") and (calls := self._next_calls(texts, done)):
            yield _chunk(calls=calls)
        elif ours := _listing(done) or _report(done, texts, messages[0].text):
            yield _chunk(ours)
        else:
            chat = answering.prompt(messages[: said[-1] + 1], _news(done))
            pieces: Iterator[str] = self.llama.chat(chat, self.timeout)
            pieces = dropwhile(lambda piece: not piece.strip(), pieces)
            yield _chunk(next(pieces, "").lstrip())
            yield from map(_chunk, pieces)

    def _next_calls(self, texts: list[str], done: Done) -> list[ToolCall]:
        """`texts` are the user's last two messages."""
        # "Forget that" names nothing, and so means the message before.
        request = texts[-1] if len(words(texts[-1])) > 1 else " ".join(texts)
        request = request[-_LONGEST_REQUEST:]
        if len(done) == 2 and done[1][1].artifact == {"forgot": []}:  # the subject found nothing
            ids = self._meant_by(request, prompts.facts_in(done[1][1].text))
            return [_call("forget_memory", fact=id) for id in ids]
        if len(done) > 1 or (done and "query" not in done[0][0]["args"]):
            return []
        match intent := ask(self, "intent", texts[-1]):
            case "DONT_REMEMBER" if len(words(texts[-1])) > _BARE_REQUEST:
                return [_call("forget_memory", fact=prompts.THIS_MESSAGE)]
            case "FORGET" | "DONT_REMEMBER" if done:
                meant = self._to_forget(request, intent, prompts.facts_in(done[0][1].text))
                return [_call("forget_memory", fact=fact) for fact in meant]
            case "FORGET" | "DONT_REMEMBER":
                return [_call("recall_memories", query=request)]
            case "LIST":
                return [_call("recall_memories")]
            case "PAST" if not done:
                return [_call("recall_memories", query=texts[-1])]
        return []

    def _to_forget(self, request: str, intent: str, found: dict[str, str]) -> list[str]:
        """The ids of the memories that are meant; and the subject, if they do not cover it."""
        ids = self._meant_by(request, dict(islice(found.items(), _CANDIDATES)))
        if intent == "DONT_REMEMBER":
            return ids or [prompts.THIS_MESSAGE]
        topic = ask(self, "topic", request)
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
        answer = ask(self, "forget", "\n".join([*lines, f"Request: {request}"]))
        numbered = {str(number): id for number, id in enumerate(candidates, 1)}
        ids = [numbered[number] for number in re.findall(r"\d", answer) if number in numbered]
        # Once it has begun a list it runs on, so the others must have a word of the first.
        first = stems(candidates[ids[0]]) if ids else set()
        return [id for id in dict.fromkeys(ids) if id == ids[0] or stems(candidates[id]) & first]


def _call(name: str, **arguments: Any) -> ToolCall:
    return tool_call(name=name, args=arguments, id=uuid.uuid4().hex[:12])


def _chunk(text: str = "", calls: Sequence[ToolCall] = ()) -> ChatGenerationChunk:
    parts = [
        tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=n)
        for n, call in enumerate(calls)
    ]
    return ChatGenerationChunk(message=AIMessageChunk(content=text, tool_call_chunks=parts))


def _done(turn: list[BaseMessage]) -> Done:
    """The calls of this turn that have run, each with its result."""
    calls = {c["id"]: c for m in turn if isinstance(m, AIMessage) for c in m.tool_calls}
    results = [m for m in turn if isinstance(m, ToolMessage) and m.status == "success"]
    return [(calls[result.tool_call_id], result) for result in results]


def _listing(done: Done) -> str:
    """A list of memories is the whole reply. The model would be slow, and leave some out."""
    for call, result in done:
        if call["name"] == "recall_memories" and not call["args"]:
            facts = [f"- {fact}" for fact in prompts.facts_in(result.text).values()]
            return "\n".join([*facts, "- …"] if "is cut" in result.text else facts)
    return ""


def _report(done: Done, texts: list[str], system: str) -> str:
    """The reply to a request to forget, in the language of whatever the erasure has left."""
    outcomes = [result.artifact for _, result in done if "forgot" in result.artifact]
    if not outcomes or any(result.artifact.get("off_record") for _, result in done):
        return ""
    kind = next((k for k in ("cut", "declined") if any(o.get(k) for o in outcomes)), "none")
    said = " ".join(texts).replace("[forgotten]", "")
    language = language_of(said) or language_of(" ".join(prompts.facts_in(system).values()))
    return _REPORTS[kind].get(language or "en", _REPORTS[kind]["en"])


def _news(done: Done) -> str:
    """What a look back has found, in few words."""
    found = "".join(result.text for _, result in done)
    excerpts = prompts.excerpts_in(found)[:_EXCERPTS_READ]
    lines = [
        *prompts.past_in(found)[:_FOUND_READ],
        *(f"Chat on {day}: {title}" for day, title in prompts.chats_in(found)[: 2 * _FOUND_READ]),
        *(f"On {day}, the {role}: {text[:_EXCERPT_READ]}" for day, role, text in excerpts),
    ]
    return "\n".join(["You looked back and found:", *lines]) if lines else ""
