"""What our assistant does around each call to the model. None of it is written into the thread."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

from memory_tools.models.failures import explained

Request = ModelRequest[Any]
Response = ModelResponse[Any]

NEW_ATTEMPT = "new_attempt"


class BeforeEachCall(AgentMiddleware[Any, Any]):
    """Changes each request with a quick function, in sync and async runs alike."""

    def __init__(self, change: Callable[[Request], Request]) -> None:
        self._change = change

    @property
    def name(self) -> str:
        return self._change.__name__

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        return handler(self._change(request))

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        return await handler(self._change(request))


@BeforeEachCall
def announce_attempt(request: Request) -> Request:
    """Tell whoever reads the stream that any half-written text is about to be written again."""
    request.runtime.stream_writer(NEW_ATTEMPT)
    return request


class ExplainFailure(AgentMiddleware[Any, Any]):
    """Turns a provider's error into a ModelError that says what to do."""

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        with explained("chat model", "MODEL"):
            return handler(request)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        with explained("chat model", "MODEL"):
            return await handler(request)
