"""Reading path 2 of 4. `MemoryMiddleware` gives any `create_agent` a memory.

It brings the three tools and their rules, and puts the user's memories in the prompt. It also
records each chat in the store. Later chats search that record, and forgetting cuts sentences out
of it. The agent's state is a second copy of the chat, so `host` redacts it to match.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, NotRequired, cast

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime
from langgraph.types import Command

from memory_tools import clearing, host, prompts
from memory_tools.base.errors import SettingsError
from memory_tools.base.off_loop import off_loop
from memory_tools.base.receipt import Receipt
from memory_tools.chats import window
from memory_tools.chats.message import Message
from memory_tools.chats.state import SCOPE
from memory_tools.context import Scope, group_names, project_of
from memory_tools.memories.briefing import Briefing, Prompt
from memory_tools.noticing.turn import noticed
from memory_tools.tools import PAUSES, TRUSTED, forget_memory, recall_memories, save_memory
from memory_tools.user_memory import MEMORY_TOKENS, Passages, UserMemory

Request = ModelRequest[Any]
Response = ModelResponse[Any]
ToolResult = ToolMessage | Command[Any]

_TOOLS = {tool.name: tool for tool in (save_memory, recall_memories, forget_memory)}
_WRITING = (save_memory.name, forget_memory.name)


class MemoryState(AgentState[Any]):
    """We add ids and counts, and no text, which would outlive a memory."""

    memory_briefing: NotRequired[Annotated[Briefing, PrivateStateAttr]]
    """Which memories this turn gets."""
    # The rest is host.py's: whose thread it is, which words are theirs, and what is erased.
    memory_owner: NotRequired[Annotated[str, PrivateStateAttr]]
    memory_asked: NotRequired[Annotated[str | None, PrivateStateAttr]]
    memory_last_seen: NotRequired[Annotated[str | None, PrivateStateAttr]]
    memory_not_theirs: NotRequired[Annotated[list[str], PrivateStateAttr]]
    memory_off_record: NotRequired[Annotated[bool, PrivateStateAttr]]
    memory_erasures: NotRequired[Annotated[int, PrivateStateAttr]]


class Added(NamedTuple):
    """What a request was given. Middleware inside ours finds it in the state, as "memory_added"."""

    memory: UserMemory
    briefing: Briefing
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

    def __init__(
        self,
        *,
        instructions: str | None = None,
        memory_tokens: int | None = None,
        notice: bool | None = None,
        passages: Passages | None = None,
        record: bool = True,
        tools: Collection[BaseTool | str] = _TOOLS,
        rules: str | None = None,
        trusted_tools: Collection[BaseTool | str] = (),
        project: Callable[[Any], str | None] | None = None,
        groups: Callable[[Any], Iterable[str]] | None = None,
    ) -> None:
        """`instructions` add to what is worth saving, and `rules` replace all of ours.

        Memories take up to `memory_tokens`. With `passages`, the best of other chats come too.
        With `notice`, after a turn that saved nothing the model is asked for the facts in it.
        Unless we `record`, no chat is kept. The results of `trusted_tools` may be saved as facts.
        `project` and `groups` are given a run's context, and name those that it is in.
        """
        names = _names(tools)
        if not names <= _TOOLS.keys() or (notice and not names >= set(_WRITING)):
            raise SettingsError(
                f"Choose `tools` from {', '.join(_TOOLS)}. With `notice`, keep the first and last."
            )
        self.tools = [tool for name, tool in _TOOLS.items() if name in names]
        self.rules = prompts.rules(names, instructions) if rules is None else rules
        self.memory_tokens, self.notice, self.passages = memory_tokens, notice, passages
        self.record, self.trusted_tools = record, _names(trusted_tools)
        self.project, self.groups = project, groups

    @property
    def name(self) -> str:
        """deepagents has a `MemoryMiddleware` too, and an agent takes one of each name."""
        return "Remembrancer"

    def before_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Take what has been forgotten out of the state, before any other middleware reads it."""
        with self._hook(runtime) as memory:
            memory.finish_interrupted_erasure()
            return host.begin_turn(memory, state)

    def before_model(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """The same again after a tool, which may have forgotten something."""
        if state["messages"] and window.is_from_user(state["messages"][-1]):
            return {}
        with self._hook(runtime) as memory:
            host.check(memory, state)
            return host.redactions(memory, state)

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ExtendedModelResponse[Any]:
        """Add the memories to the request. They are never written into the thread."""
        briefed, notes = self._with_memories(request)
        return self._after_reply(briefed, handler(briefed), notes)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        """Record a call that must not be repeated after a crash, and have `forget_memory` ask."""
        with _pause_kept() as pauses:
            step = self._before_tool(request, pauses)
            return step if isinstance(step, ToolMessage) else handler(step)

    def after_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Record the finished turn and embed it, so that later chats can search it."""
        with self._hook(runtime) as memory:
            if self._record(memory, state):
                memory.chat_of(state["messages"]).embed_last_turn()
            return host.end_turn(memory, state)

    @staticmethod
    def clear_checkpoints(agent: Any, context: Any) -> list[str]:
        """Remove what this user has forgotten from `agent`'s checkpoints, and name those threads.

        Each keeps its latest state, redacted, and loses its earlier states. A deleted chat's goes.
        """
        return clearing.clear_checkpoints(UserMemory(agent.store, context), agent)

    @staticmethod
    def erase_user(agent: Any, context: Any) -> Receipt:
        """Delete all of this user's memories and chats, and their threads in `agent`."""
        receipt = UserMemory(agent.store, context).erase_everything()
        cleared = MemoryMiddleware.clear_checkpoints(agent, context)
        left = tuple(id for id in receipt.host_threads if id not in cleared)
        return replace(
            receipt, host_threads=left, chats_deleted=max(receipt.chats_deleted, len(cleared))
        )

    @property
    def _budget(self) -> int:
        return MEMORY_TOKENS if self.memory_tokens is None else self.memory_tokens

    def _memory_of(self, runtime: Any) -> UserMemory:
        """Whose memory this run has. Our agent server overrides it, to go by who is signed in."""
        return UserMemory.of(runtime)

    @contextmanager
    def _hook(self, runtime: Any) -> Iterator[UserMemory]:
        memory = self._memory_of(runtime)
        if self.project and (name := self.project(runtime.context)):
            memory = memory.project(name)
        if self.groups:
            memory.groups = group_names(self.groups(runtime.context) or ())
        with memory.reading_once():
            yield memory

    def _record(self, memory: UserMemory, state: Any) -> bool:
        """Add what is new to the chat's transcript, and say whether there is one."""
        host.check(memory, state)
        if records := self.record and not memory.is_subagent:
            memory.record(memory.messages_in(state))
        return records

    def _with_memories(self, request: Request) -> tuple[Request, dict[str, Any]]:
        """The request as the model gets it, and notes for its reply's metadata."""
        state = dict[str, Any](request.state)
        with self._hook(request.runtime) as memory:
            self._record(memory, state)
            said, briefing = memory.messages_in(state), state.get("memory_briefing")
            # The memories are chosen once a turn. If all fit, all are given. If not, those that
            # matter in every reply are, and `memories.best_of` the user's message fills the rest.
            if briefing is None or briefing.get("message_id") != memory.source_of(said).message:
                briefing = memory.choose_memories(said, self._budget, self.passages)
            # They are read now, so one that was forgotten a moment ago is left out.
            # Each becomes a line like: [3f9a01bc] (2026-05-12, pinned) "Name is Anna"
            prompt, passages = memory.render(briefing)
            chat = memory.chat_of(said)
            messages = chat.for_model(request.messages, prompt.hash)  # redacted, and with dates
            notes = {
                window.PROMPT_HASH: chat.hash_with(prompt.hash),
                window.OWNER: host.owner_tag(memory),
                window.MEMORIES_USED: prompt.ids,
                window.PASSAGES_USED: list(map(list, passages)),
            }

        # Those that were found for this message go just before it.
        if prompt.for_message:
            at = window.turn_start(messages)
            messages[at] = window.with_text(messages[at], before=prompt.for_message)
        # Those that are the same for every message go in the system prompt, which providers cache.
        ours = f"{self.rules}\n\n{prompt.for_system}".strip()
        added = Added(memory, briefing, prompt, list(passages.values()), ours, self._budget)
        inner: Any = state | {"memory_added": added}
        return _Briefed(**vars(request)).override(messages=messages, state=inner), notes

    def _after_reply(
        self, request: Request, response: Response, notes: dict[str, Any]
    ) -> ExtendedModelResponse[Any]:
        """With `notice`, save the facts that the model missed, as tool calls before its reply."""
        added: Added = dict[str, Any](request.state)["memory_added"]
        response.result[0].response_metadata.update(notes)
        at = max(at for at, message in enumerate(response.result) if isinstance(message, AIMessage))
        reply, results = cast(AIMessage, response.result[at]), response.result[at + 1 :]
        if response.structured_response is not None and results:  # the answer is a tool call
            reply.response_metadata[window.ANSWER_CALL] = getattr(results[0], "tool_call_id", None)
        if self.notice and not added.memory.is_subagent:
            said = added.memory.messages_in(request.state)
            made = noticed(added.memory, request.model, said, reply)
            if window.calls_of(made[-1]) != window.calls_of(reply):  # it asks whether to forget
                response, results = ModelResponse(response.result), []
            response.result[at:] = [*made, *results]
        update: dict[str, Any] = {"memory_briefing": added.briefing}
        if window.turn_is_off_record(cast(list[AnyMessage], response.result)):
            update[host.OFF_RECORD] = True  # a summary may come to hide that call
        return ExtendedModelResponse(response, Command(update=update))

    def _before_tool(
        self, request: ToolCallRequest, pauses: list[Exception]
    ) -> ToolCallRequest | ToolMessage:
        call, runtime = request.tool_call, request.runtime
        with self._hook(runtime) as memory:
            if memory.is_subagent and call["name"] in _WRITING:
                return ToolMessage(
                    prompts.NOT_A_SUBAGENTS, tool_call_id=call["id"], name=call["name"]
                )
            if call["name"] in (save_memory.name, recall_memories.name):  # safe to run twice
                host.check(memory, request.state)
            else:
                self._record(memory, request.state)
        if call["name"] in _TOOLS:
            ours = {
                PAUSES: pauses,
                TRUSTED: self.trusted_tools,
                SCOPE: Scope(project_of(memory.owner), memory.groups),
            }
            runtime = replace(runtime, state={**runtime.state, **ours})
        return replace(request, runtime=runtime)

    # LangChain wants each hook twice. Stores and embedders block, so these run ours on a thread.

    async def abefore_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_agent)(state, runtime)

    async def abefore_model(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_model)(state, runtime)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        briefed, notes = await off_loop(self._with_memories)(request)
        return await off_loop(self._after_reply)(briefed, await handler(briefed), notes)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        with _pause_kept() as pauses:
            step = await off_loop(self._before_tool)(request, pauses)
            return step if isinstance(step, ToolMessage) else await handler(step)

    async def aafter_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.after_agent)(state, runtime)


class _Briefed(ModelRequest[Any]):
    """A request whose system prompt ends in our text, even if later middleware replaces it."""

    def override(self, **overrides: Any) -> Request:
        request = super().override(**overrides)
        added, theirs = dict[str, Any](request.state).get("memory_added"), request.system_message
        headings = (prompts.MEMORIES, prompts.NO_MEMORIES)
        if not added or (theirs and any(heading in theirs.text for heading in headings)):
            return request
        ours = added.system_text
        system = window.with_text(theirs, after=f"\n\n{ours}") if theirs else SystemMessage(ours)
        return ModelRequest.override(request, system_message=system)


def _names(tools: Collection[BaseTool | str]) -> set[str]:
    listed = [tools] if isinstance(tools, str) else tools
    return {tool if isinstance(tool, str) else tool.name for tool in listed}


@contextmanager
def _pause_kept() -> Iterator[list[Exception]]:
    """Other middleware may catch every error of a tool, and with those its `interrupt`."""
    yield (pauses := list[Exception]())
    if pauses:
        raise pauses[0]
