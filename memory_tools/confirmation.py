"""Nothing is forgotten on a model's word alone: the run pauses until the person answers."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command, interrupt

from memory_tools.base.errors import InputError
from memory_tools.context import Context
from memory_tools.forgetting.questions import declined
from memory_tools.memories.memory import Memory
from memory_tools.tools import forget_memory, records_of

Result = ToolMessage | Command[Any]


class ConfirmForgetting(AgentMiddleware[Any, Context]):
    """Interrupts with the exact fact. Resuming with a yes runs the tool; anything else does not.

    `Assistant` never resumes. It notes the question in the thread's record and writes the tool's
    result itself, because it must erase the chats before the model reads them again.
    """

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return _refusal(request, _target(request)) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        memory = await asyncio.to_thread(_target, request)
        return _refusal(request, memory) or await handler(request)


def _target(request: ToolCallRequest) -> Memory | None:
    """The memory that this call would delete, if any."""
    if request.tool_call["name"] != forget_memory.name:
        return None
    try:
        return records_of(request.runtime).find(request.tool_call["args"].get("fact", ""))
    except InputError:
        return None  # the tool will tell the model


def _refusal(request: ToolCallRequest, memory: Memory | None) -> ToolMessage | None:
    if memory is None:
        return None
    question = {"call": request.tool_call["id"], "memory": memory.id, "fact": memory.fact}
    # Servers take a bare False for "no answer", so the answer may also come wrapped.
    return None if interrupt(question) in (True, {"approve": True}) else declined(request.tool_call)
