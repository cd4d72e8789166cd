"""Reading path 2 of 4. `MemoryMiddleware` gives any `create_agent` a memory.

It brings the three tools and their rules, and puts the user's memories in the prompt. It also
records each chat in the store. Later chats search that record, and forgetting cuts sentences out
of it. The agent's state is a second copy of the chat, so each hook redacts it to match.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from memory_tools import prompts
from memory_tools.base.off_loop import off_loop
from memory_tools.chats.message import Message
from memory_tools.chats.window import (
    MEMORIES_USED,
    PASSAGES_USED,
    PROMPT_HASH,
    turn_start,
    with_text,
)
from memory_tools.memories.briefing import Briefing, Prompt
from memory_tools.noticing.turn import noticed
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.tools import PAUSES, forget_memory, recall_memories, save_memory
from memory_tools.user_memory import MEMORY_TOKENS, Passages, UserMemory

Request = ModelRequest[Any]
Response = ModelResponse[Any]
ToolResult = ToolMessage | Command[Any]


class MemoryState(AgentState[Any]):
    memory_briefing: NotRequired[Annotated[Briefing, PrivateStateAttr]]
    """Which memories this turn gets. It has their ids and no text, which would outlive them."""


class Added(NamedTuple):
    """What a request was given. Middleware inside ours finds it in the state, as "memory_added"."""

    memory: UserMemory
    prompt: Prompt
    passages: list[Message]
    system_text: str
    budget: int


class MemoryMiddleware(AgentMiddleware[MemoryState, Any]):
    """The agent needs a store, a context with a `user_id` and, to forget, a checkpointer.

    A checkpointer also keeps a thread's earlier states, forgotten words and all. Our assistant
    deletes its own. In your agent, call `clear_checkpoints` after a forget.
    """

    state_schema = MemoryState
    tools = (save_memory, recall_memories, forget_memory)

    def __init__(
        self,
        *,
        instructions: str | None = None,
        memory_tokens: int | None = None,
        notice: bool | None = None,
        passages: Passages | None = None,
    ) -> None:
        """`instructions` add to what is worth saving. Memories take up to `memory_tokens`.

        With `notice`, after a turn that saved nothing the model is asked for the facts in it.
        With `passages`, each message brings the few best passages of the user's other chats.
        """
        self.rules = prompts.RULES.format(
            instructions=f"\n- {instructions}" if instructions else ""
        )
        self.memory_tokens = memory_tokens
        self.notice = notice
        self.passages = passages

    def before_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Take what has been forgotten out of the state, before any other middleware reads it."""
        memory = self._memory_of(runtime)
        memory.finish_interrupted_erasure()
        return _redact(memory, state)

    def before_model(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Choose the memories, once a turn. Recall does not wait for the model to ask.

        If all fit, all are given. If not, those that matter in every reply are: the pinned, and a
        few on health, family and the like. `memories.best_of` the user's message fills the rest.
        """
        memory, messages = self._memory_of(runtime), state["messages"]
        update, briefing = _redact(memory, state), state.get("memory_briefing")
        if briefing is None or briefing.get("message_id") != memory.source_of(messages).message:
            update["memory_briefing"] = memory.choose_memories(
                messages, self._budget, self.passages
            )
        return update

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        """Add the memories to the request. They are never written into the thread."""
        briefed, notes = self._with_memories(request)
        return self._after_reply(request, handler(briefed), notes)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        """Record a call that must not be repeated after a crash, and have `forget_memory` ask."""
        with _pause_kept() as pauses:
            return handler(self._before_tool(request, pauses))

    def after_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Record the finished turn and embed it, so that later chats can search it."""
        memory = self._memory_of(runtime)
        memory.record(state["messages"]).embed_last_turn()
        return _redact(memory, state)

    @staticmethod
    def clear_checkpoints(agent: Any, context: Any) -> list[str]:
        """Remove what this user has forgotten from `agent`'s checkpoints, and name those threads.

        Each keeps its latest state, redacted, and loses its earlier states.
        """
        threads = UserMemory(agent.store, context).threads
        return threads.clear_host_checkpoints(Checkpoints(agent.checkpointer))

    @property
    def _budget(self) -> int:
        return MEMORY_TOKENS if self.memory_tokens is None else self.memory_tokens

    def _memory_of(self, runtime: Any) -> UserMemory:
        """Whose memory this run has. Our agent server overrides it, to go by who is signed in."""
        return UserMemory.of(runtime)

    def _with_memories(self, request: Request) -> tuple[Request, dict[str, Any]]:
        """The request as the model gets it, and notes for its reply's metadata."""
        memory, state = self._memory_of(request.runtime), dict[str, Any](request.state)
        chat = memory.record(state["messages"])
        # The chosen memories are read now, so one that was forgotten a moment ago is left out.
        # Each becomes a line like: [3f9a01bc] (2026-05-12, pinned) "Name is Anna"
        prompt, passages = memory.render(state["memory_briefing"])
        messages = chat.for_model(request.messages, prompt.hash)  # redacted, and with dates

        # Those that are the same for every message go in the system prompt, which providers cache.
        ours = f"{self.rules}\n\n{prompt.for_system}"
        theirs = request.system_message
        system = with_text(theirs, after=f"\n\n{ours}") if theirs else SystemMessage(ours)
        # Those that were found for this message go just before it.
        if prompt.for_message:
            at = turn_start(messages)
            messages[at] = with_text(messages[at], before=prompt.for_message)

        added = Added(memory, prompt, list(passages.values()), ours, self._budget)
        inner: Any = state | {"memory_added": added}
        notes = {
            PROMPT_HASH: chat.hash_with(prompt.hash),
            MEMORIES_USED: prompt.ids,
            PASSAGES_USED: list(map(list, passages)),
        }
        return request.override(system_message=system, messages=messages, state=inner), notes

    def _after_reply(self, request: Request, response: Response, notes: dict[str, Any]) -> Response:
        """With `notice`, save the facts that the model missed, as tool calls before its reply."""
        response.result[0].response_metadata.update(notes)
        if self.notice:
            memory, messages = self._memory_of(request.runtime), request.state["messages"]
            response.result[-1:] = noticed(memory, request.model, messages, response.result[-1])
        return response

    def _before_tool(self, request: ToolCallRequest, pauses: list[Exception]) -> ToolCallRequest:
        name, runtime = request.tool_call["name"], request.runtime
        if name not in (save_memory.name, recall_memories.name):  # those are safe to run twice
            self._memory_of(runtime).record(request.state["messages"])
        if name == forget_memory.name:
            runtime = replace(runtime, state={**runtime.state, PAUSES: pauses})
        return replace(request, runtime=runtime)

    # LangChain wants each hook twice. Stores and embedders block, so these run ours on a thread.

    async def abefore_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_agent)(state, runtime)

    async def abefore_model(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_model)(state, runtime)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        briefed, notes = await off_loop(self._with_memories)(request)
        return await off_loop(self._after_reply)(request, await handler(briefed), notes)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        with _pause_kept() as pauses:
            return await handler(await off_loop(self._before_tool)(request, pauses))

    async def aafter_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.after_agent)(state, runtime)


def _redact(memory: UserMemory, state: MemoryState) -> dict[str, Any]:
    """A state update. LangGraph puts each of its messages in place of the one with the same id."""
    changed = memory.chat_of(state["messages"]).redactions(state["messages"])
    return {"messages": changed} if changed else {}


@contextmanager
def _pause_kept() -> Iterator[list[Exception]]:
    """Other middleware may catch every error of a tool, and with those its `interrupt`."""
    yield (pauses := list[Exception]())
    if pauses:
        raise pauses[0]
