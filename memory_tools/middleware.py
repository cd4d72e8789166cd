"""What happens around each call to the model. None of it is written into the thread."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.chats import messages as transcript
from memory_tools.context import Context
from memory_tools.memories import listing
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, for_model
from memory_tools.models.failures import explained
from memory_tools.tools import records_of

Request = ModelRequest[Context]
Response = ModelResponse[Any]
NEW_ATTEMPT = "new_attempt"
_MOST_LISTED = 200  # more lines than this never fit
_MOST_RANKED = 100


class _AroundModel(AgentMiddleware[Any, Context]):
    """LangChain wants a sync and an async hook. This writes both, from `before` and `after`."""

    def before(self, request: Request) -> Request:
        return request

    def after(self, request: Request, response: Response) -> Response:
        return response

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        request = self.before(request)
        return self.after(request, handler(request))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        request = await asyncio.to_thread(self.before, request)
        return self.after(request, await handler(request))


class AddDate(_AroundModel):
    def before(self, request: Request) -> Request:
        return _append_to_system(request, prompts.TODAY.format(today=clock.today()))


class AddMemories(_AroundModel):
    """Recall that does not wait for the model to ask: all the facts that fit, else the best."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def before(self, request: Request) -> Request:
        records = records_of(request.runtime)
        everything = [memory for memory in records.snapshot().entries if not memory.expired]
        if not everything:
            return _append_to_system(request, prompts.NO_MEMORIES)
        chosen = self._fitting(everything) if len(everything) <= _MOST_LISTED else []
        if len(chosen) < len(everything):
            asked = [m.text for m in request.messages if isinstance(m, HumanMessage) and m.text]
            best = Memories(records).recall(asked[-1], limit=_MOST_RANKED) if asked else everything
            chosen = self._fitting([memory for memory in everything if memory.pinned] + best)
        # Oldest first, so that the prompt starts the same way each time and can be cached.
        chosen.sort(key=lambda memory: memory.updated_at)
        lines = [prompts.MEMORIES, *map(for_model, chosen)]
        if len(chosen) < len(everything):
            lines.append(prompts.MORE_MEMORIES.format(shown=len(chosen), total=len(everything)))
        return _append_to_system(request, "\n".join(lines))

    def after(self, request: Request, response: Response) -> Response:
        given = list(listing.facts_in(request.system_prompt or ""))
        response.result[0].response_metadata[transcript.MEMORIES_USED] = given
        return response

    def _fitting(self, memories: list[Memory]) -> list[Memory]:
        chosen: dict[str, Memory] = {}
        left = self.budget
        for memory in memories:
            cost = listing.tokens(for_model(memory))
            if memory.id not in chosen and cost <= left:
                chosen[memory.id] = memory
                left -= cost
        return list(chosen.values())


class FitHistory(_AroundModel):
    """Sends the latest turns that fit, and gives every tool call the result that APIs insist on."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def before(self, request: Request) -> Request:
        recent = request.messages[self._first_to_send(request.messages) :]
        missing = [
            transcript.result(call, prompts.INTERRUPTED).model_copy(update={"status": "error"})
            for call in transcript.unanswered_calls(recent)
        ]
        return request.override(messages=transcript.with_results(recent, missing))

    def _first_to_send(self, messages: list[AnyMessage]) -> int:
        """Cutting only before a user's message keeps each call with its results."""
        first, used = None, 0
        for at, message in reversed(list(enumerate(messages))):
            used += listing.tokens(f"{message.text}{transcript.calls_of(message)}")
            if first is not None and used > self.budget:
                break
            if isinstance(message, HumanMessage):
                first = at
        return first or 0


class AnnounceAttempt(_AroundModel):
    """Tells whoever reads the stream that any half-written text is about to be written again."""

    def before(self, request: Request) -> Request:
        request.runtime.stream_writer(NEW_ATTEMPT)
        return request


class ExplainFailure(AgentMiddleware[Any, Context]):
    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        with explained("chat model", "MODEL"):
            return handler(request)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        with explained("chat model", "MODEL"):
            return await handler(request)


def _append_to_system(request: Request, text: str) -> Request:
    return request.override(system_message=SystemMessage(f"{request.system_prompt}\n\n{text}"))
