"""Makes a very small model behave, to the agent, like one that can call tools.

With tools bound, such a model calls one for anything. So it never sees them: we work out the
action (reading.py), issue it as an ordinary tool call, and then let the model answer in plain
chat. It also misreports what was listed or deleted, so those replies are written by code.
"""

import json
import uuid
from collections.abc import Iterator, Sequence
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
from memory_tools.models.local import answering, notes, reading
from memory_tools.models.local.llama import Llama

Done = list[tuple[ToolCall, ToolMessage]]

_LONGEST_MESSAGE = 6_000


class SmallChatModel(BaseChatModel):
    llama: Llama
    timeout: float
    profile: ModelProfile | None = ModelProfile(max_input_tokens=3_000, tool_calling=True)

    @property
    def _llm_type(self) -> str:
        return "small"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, Any]:
        return self.bind(with_memory=True)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        asked = max(at for at, message in enumerate(messages) if isinstance(message, HumanMessage))
        message, _ = prompts.without_relevant(messages[asked].text)
        if len(message) > _LONGEST_MESSAGE:
            raise ModelError(
                f"The embedded model reads at most {_LONGEST_MESSAGE:,} characters in a message. "
                "Send a shorter one, or use a hosted model."
            )
        done = _done(messages[asked:])
        if kwargs.get("with_memory") and (calls := self._next_calls(message, done)):
            chunks = [
                tool_call_chunk(name=c["name"], args=json.dumps(c["args"]), id=c["id"], index=n)
                for n, c in enumerate(calls)
            ]
            yield ChatGenerationChunk(message=AIMessageChunk(content="", tool_call_chunks=chunks))
            return
        report = _report(done)
        chat = answering.prompt(messages[: asked + 1], _saved(done))
        for text in [report] if report else self.llama.chat(chat, self.timeout):
            yield ChatGenerationChunk(message=AIMessageChunk(content=text))

    def _next_calls(self, message: str, done: Done) -> list[ToolCall]:
        """First what the message asks for, then what those results call for, then nothing."""
        if not done:
            wishes = reading.read(message, self.llama)
            return [
                *(_save(fact) for fact in wishes.save),
                *(_call("forget_memory", fact=request) for request in wishes.forget),
                *([_call("recall_memories")] if wishes.list_all else []),
                *([_call("recall_memories", query=message)] if wishes.look_back else []),
            ]
        if any(call["id"] and call["id"].startswith("then") for call, _ in done):
            return []
        calls = []
        for call, result in done:
            listed = prompts.facts_in(result.text)
            if call["name"] == "save_memory":
                fact = call["args"]["fact"]
                stale = [id for id, old in listed.items() if notes.outdates(fact, old)]
                calls += [_save(fact, replaces=id) for id in stale if id not in _saved(done)][:1]
            elif call["name"] == "forget_memory":
                meant = notes.meant_by(call["args"]["fact"], listed, self.llama)
                calls += [_call("forget_memory", fact=id) for id in meant]
        return [call | {"id": f"then_{call['id']}"} for call in calls]


def _call(name: str, **arguments: Any) -> ToolCall:
    return tool_call(name=name, args=arguments, id=uuid.uuid4().hex[:12])


def _save(fact: str, **more: str) -> ToolCall:
    return _call("save_memory", fact=fact, pinned=notes.should_pin(fact) or None, **more)


def _done(turn: list[BaseMessage]) -> Done:
    """The calls of this turn that have run, each with its result."""
    calls = {c["id"]: c for m in turn if isinstance(m, AIMessage) for c in m.tool_calls}
    results = [m for m in turn if isinstance(m, ToolMessage) and m.status == "success"]
    return [(calls[result.tool_call_id], result) for result in results]


def _saved(done: Done) -> set[str]:
    return {result.artifact["saved"] for _, result in done if "saved" in result.artifact}


def _report(done: Done) -> str | None:
    """The reply, when it is about the memory itself."""
    forgetting = [result for call, result in done if call["name"] == "forget_memory"]
    if any(result.artifact.get("forgot") for result in forgetting):
        return "Done. I have forgotten it."
    if any(result.artifact.get("declined") for result in forgetting):
        return "All right, I have kept it."
    if forgetting:
        return (
            "I found no memory about that, so nothing was forgotten. "
            'Ask "What do you know about me?" to see what I have.'
        )
    for call, result in done:
        if excerpts := prompts.excerpts_in(result.text):
            day, _, text = next((e for e in excerpts if e[1] == "assistant"), excerpts[0])
            return f"The closest that I can find is from a chat on {day}:\n\n{text}"
        if call["name"] == "recall_memories" and not call["args"]:
            facts = [f"- {fact}" for fact in prompts.facts_in(result.text).values()]
            if not facts:
                return "I know nothing about you yet. Tell me something and I will remember it."
            cut = ["\nThere is more on the Memories page."] if "is cut" in result.text else []
            return "\n".join(["Here is what I remember:\n", *facts, *cut])
        if "refused" in result.artifact:
            return "I don't keep passwords, keys or card numbers, so I left that out."
    return None
