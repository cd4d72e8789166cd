"""What our assistant does around each call to the model. None of it is written into the thread."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextvars import copy_context
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ModelRetryMiddleware,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.config import get_config

from memory_tools.base.errors import RemembrancerError
from memory_tools.base.failures import UnusableError, explained, wait_asked_for, worth_retrying
from memory_tools.models import responses
from memory_tools.models.providers import Connection
from memory_tools.models.questions import is_embedded
from memory_tools.models.requests import marked_for_caching, well_formed

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Handler = Callable[[Request], Response]
AsyncHandler = Callable[[Request], Awaitable[Response]]

NEW_ATTEMPT = "new_attempt"
STOPPING = "__stopping"
"""In a run's config: a future that ends when the person stops the turn."""


class Stopped(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failure and retries."""


class BeforeEachCall(AgentMiddleware[Any, Any]):
    """Changes each request with a quick function, in sync and async runs alike."""

    def __init__(self, change: Callable[[Request], Request]) -> None:
        self._change = change

    @property
    def name(self) -> str:
        return self._change.__name__

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        return handler(self._change(request))

    async def awrap_model_call(self, request: Request, handler: AsyncHandler) -> Response:
        return await handler(self._change(request))


class ExplainFailure(AgentMiddleware[Any, Any]):
    """Turns a provider's error into a ModelError that says what to do; and heeds Stop."""

    def __init__(self, to: Connection | None) -> None:
        self._account = to.account if to else None

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        stopping = get_config().get("configurable", {}).get(STOPPING)
        try:
            return _until(stopping, lambda: handler(request)) if stopping else handler(request)
        except RemembrancerError:
            raise
        except Exception as error:
            raise explained(error, "chat model", "MODEL", self._account) from error

    async def awrap_model_call(self, request: Request, handler: AsyncHandler) -> Response:
        try:
            return await handler(request)
        except RemembrancerError:
            raise
        except Exception as error:
            raise explained(error, "chat model", "MODEL", self._account) from error


class Retry(ModelRetryMiddleware[Any, Any]):
    """LangChain's, which also waits as long as the server has asked."""

    name = "ModelRetryMiddleware"

    def __init__(self) -> None:
        # By default it would hand back the error as if the assistant had said it.
        super().__init__(max_retries=2, retry_on=worth_retrying, on_failure="error")

    def wrap_model_call(self, request: Request, handler: Handler) -> Any:
        patience = _Patience()

        def attempt(request: Request) -> Response:
            time.sleep(patience.left())
            with patience:
                return handler(request)

        return super().wrap_model_call(request, attempt)

    async def awrap_model_call(self, request: Request, handler: AsyncHandler) -> Any:
        patience = _Patience()

        async def attempt(request: Request) -> Response:
            await asyncio.sleep(patience.left())
            with patience:
                return await handler(request)

        return await super().awrap_model_call(request, attempt)


class OneAttempt(AgentMiddleware[Any, Any]):
    """Sends what any server accepts, and takes back only what is whole."""

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        return _checked(request, handler(_prepared(request)))

    async def awrap_model_call(self, request: Request, handler: AsyncHandler) -> Response:
        return _checked(request, await handler(_prepared(request)))


class _Patience:
    def __init__(self) -> None:
        self._until = 0.0

    def left(self) -> float:
        return max(0, self._until - time.monotonic())

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._until = time.monotonic() + (wait_asked_for(error) if error else 0)


def _prepared(request: Request) -> Request:
    request.runtime.stream_writer(NEW_ATTEMPT)  # any half-written text is about to be written again
    if is_embedded(request.model):  # its adapter writes a prompt of its own
        return request
    system, messages = request.system_message, well_formed(request.messages)
    if _caches_by_mark(request.model):
        # Not the latest message, which comes with other memories each time.
        asked = max((at for at, m in enumerate(messages) if isinstance(m, HumanMessage)), default=0)
        if asked:
            messages[asked - 1] = marked_for_caching(messages[asked - 1])
        system = system and marked_for_caching(system)
    return request.override(system_message=system, messages=messages)


def _caches_by_mark(model: BaseChatModel) -> bool:
    through_openrouter = model._llm_type.startswith("openrouter")
    is_claude = through_openrouter and getattr(model, "model_name", "").startswith("anthropic/")
    return is_claude or model._llm_type == "anthropic-chat"


def _checked(request: Request, response: Response) -> Response:
    first = response.result[0]
    if isinstance(first, AIMessage):
        # Its client, alone of all, cannot be told to refuse a stream that merely stops.
        if request.model._llm_type == "chat-ollama" and not first.response_metadata.get("done"):
            raise UnusableError("The chat model's answer broke off. Retry.")
        response.result[0] = responses.checked(first, request.messages)
    return response


def _until(stopping: futures.Future[Any], call: Callable[[], Response]) -> Response:
    """A call cannot be ended while its server is silent. So it has a thread that we can leave."""
    answer = futures.Future[Response]()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    futures.wait([answer, stopping], return_when=futures.FIRST_COMPLETED)
    if not answer.done():
        raise Stopped
    return answer.result()
