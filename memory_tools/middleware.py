"""Reading path 2 of 4. `MemoryMiddleware` gives any `create_agent` a memory.

It brings the three tools and their rules, puts the user's memories in the prompt, records each turn
in the store, and asks before forgetting. LangChain wants each hook twice: the async one runs the
same code on a thread, since stores and embedders block.
"""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

from memory_tools import prompts
from memory_tools.base.off_loop import off_loop
from memory_tools.chats import hosted
from memory_tools.chats.messages import (
    MEMORIES_USED,
    asks_off_record,
    is_final_answer,
    last_used,
    plain,
    result,
    turn_start,
    with_every_result,
    with_text,
)
from memory_tools.chats.threads import Threads
from memory_tools.context import owner_of
from memory_tools.forgetting.question import Question, decline
from memory_tools.memories.briefing import Briefing, choose
from memory_tools.noticing.turn import noticed
from memory_tools.run import Run
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import Store
from memory_tools.tools import forget_memory, nothing_forgotten, recall_memories, save_memory

Request = ModelRequest[Any]
Response = ModelResponse[Any]
ToolResult = ToolMessage | Command[Any]

_PROMPT = "memory_prompt"
"""In a reply's metadata: a hash of the prompt that the model wrote it under."""


class MemoryState(AgentState[Any]):
    memory_briefing: NotRequired[Annotated[Briefing, PrivateStateAttr]]


class MemoryMiddleware(AgentMiddleware[MemoryState, Any]):
    """The agent needs a store, a context with a `user_id` and, to forget, a checkpointer."""

    state_schema = MemoryState
    tools = (save_memory, recall_memories, forget_memory)

    def __init__(
        self, *, instructions: str | None = None, memory_tokens: int = 2_000, notice: bool = False
    ) -> None:
        """`instructions` add to what is worth saving. Memories take up to `memory_tokens`.

        With `notice`, a turn that saved nothing ends with a few questions that find its facts.
        """
        self._notice = notice
        self._rules = prompts.RULES.format(
            instructions=f"\n- {instructions}" if instructions else ""
        )
        self._memory_tokens = memory_tokens

    def before_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Do for a host's thread what our assistant does before it starts a turn."""
        run = self._run(runtime, state["messages"])
        if run.hosted:
            run.eraser.finish()
            decline(run.chat)  # a new message, in place of an answer, means no
        return run.cuts()

    def before_model(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Choose the memories, once a turn. Recall does not wait for the model to ask."""
        run = self._run(runtime, state["messages"])
        messages = state["messages"] or [AIMessage("")]
        message, earlier = messages[turn_start(messages)], last_used(messages)
        if "memory_briefing" in state and state["memory_briefing"]["asked"] == message.id:
            return run.cuts()
        briefing, chosen = choose(run.memories, message, earlier, self._memory_tokens)
        run.keep(chosen)
        return run.cuts() | {"memory_briefing": briefing}

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        """Add the memories to the request. They are never written into the thread."""
        briefed, notes = self._with_memories(request)
        return self._finish(request, handler(briefed), notes)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        """Take over `forget_memory`, to ask first and to erase the mentions too."""
        return self._ask_to_forget(request) or handler(request)

    def after_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        """Record the finished turn, so that later chats can search it."""
        run = self._run(runtime, state["messages"])
        run.record()
        # Our assistant embeds the turn once it has handed over the reply.
        if run.hosted and (record := run.chat.find()):
            run.chat.embed(record.latest_turn())
        return run.cuts()

    @staticmethod
    def clear_checkpoints(agent: Any, context: Any) -> list[str]:
        """Remove what this user has forgotten from `agent`'s checkpoints, and name those threads.

        Each keeps its latest state, with the sentences cut, and loses its earlier states.
        """
        threads = Threads(Store.of(agent.store), owner_of(context))
        return hosted.clear_checkpoints(threads, Checkpoints(agent.checkpointer))

    def _run(self, runtime: Any, messages: list[AnyMessage]) -> Run:
        return Run(runtime, messages)

    def _with_memories(self, request: Request) -> tuple[Request, dict[str, Any]]:
        run = self._run(request.runtime, request.state["messages"])
        run.record()
        state: Any = request.state
        given, record = run.worded(state["memory_briefing"]), run.chat.find()
        messages = run.as_read(request.messages, record) if record else request.messages
        basis = (state["memory_briefing"]["asked"], given, record and sorted(record.edited))
        prompt = hashlib.sha256(repr(basis).encode()).hexdigest()[:12]
        messages = with_every_result(_without_stale_reasoning(messages, prompt))
        if given.for_message:
            at = turn_start(messages)
            messages[at] = with_text(messages[at], before=given.for_message)
        ours = f"{self._rules}\n\n{given.for_system}"
        theirs = request.system_message
        system = with_text(theirs, after=f"\n\n{ours}") if theirs else SystemMessage(ours)
        notes = {_PROMPT: prompt, MEMORIES_USED: list(given.facts)}
        return request.override(system_message=system, messages=messages), notes

    def _finish(self, request: Request, response: Response, notes: dict[str, Any]) -> Response:
        """What is noticed goes before the answer, where the model's own saves would stand."""
        response.result[0].response_metadata.update(notes)
        if self._notice and is_final_answer(response.result[-1]):
            messages = request.state["messages"]
            run = self._run(request.runtime, messages)
            response.result[:0] = noticed(run, request.model, messages)
        return response

    def _ask_to_forget(self, request: ToolCallRequest) -> ToolMessage | None:
        call, run = request.tool_call, self._run(request.runtime, request.state["messages"])
        if call["name"] not in (save_memory.name, recall_memories.name):
            run.record()  # if we crash now, the call must not be made twice; those two may be
        if call["name"] != forget_memory.name:
            return None
        if asks_off_record(call["args"].get("fact")):
            return run.go_off_record(call)
        question = Question(run.chat, run.eraser)
        if answered := question.result_of(call):
            return answered
        asked = question.open(call)
        if asked is None:
            return result(
                call, nothing_forgotten(run.memories, call["args"].get("fact", "")), forgot=[]
            )
        # The run stops here. Resuming it runs this method again, and `interrupt` gives the answer.
        return question.answer_call(call, interrupt(asked))

    async def abefore_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_agent)(state, runtime)

    async def abefore_model(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.before_model)(state, runtime)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        briefed, notes = await off_loop(self._with_memories)(request)
        return await off_loop(self._finish)(request, await handler(briefed), notes)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        return await off_loop(self._ask_to_forget)(request) or await handler(request)

    async def aafter_agent(self, state: MemoryState, runtime: Runtime[Any]) -> dict[str, Any]:
        return await off_loop(self.after_agent)(state, runtime)


def _without_stale_reasoning(messages: list[AnyMessage], prompt: str) -> list[AnyMessage]:
    """What was written under another prompt goes plain: it may quote a memory that is gone, and
    providers refuse reasoning that no longer follows what came before it."""
    start = next(
        (at for at, m in enumerate(messages) if m.response_metadata.get(_PROMPT) == prompt),
        len(messages),
    )
    return [*map(plain, messages[:start]), *messages[start:]]
