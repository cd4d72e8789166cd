"""What our assistant does around each call to the model. None of it is written into the thread."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent import futures
from contextvars import ContextVar, copy_context
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ModelRetryMiddleware,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    ToolMessage,
    merge_message_runs,
)

from memory_tools.base.errors import RemembrancerError
from memory_tools.base.failures import explained, wait_asked_for, worth_retrying
from memory_tools.models.local.adapter import SmallModelAdapter
from memory_tools.models.providers import Connection
from memory_tools.models.responses import only_whole_arguments, usable
from memory_tools.noticing.questions import is_embedded

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Handler = Callable[[Request], Response]
AsyncHandler = Callable[[Request], Awaitable[Response]]

NEW_ATTEMPT = "new_attempt"
_GAP = "…"
stopping: ContextVar[futures.Future[bool]] = ContextVar("stopping")
"""Within a turn: a future that ends when the person stops it."""


class Stopped(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failure and retries."""


def around_each_call(
    model: BaseChatModel, to: Connection | None
) -> list[AgentMiddleware[Any, Any]]:
    """The middleware that stands between an agent and its provider, outermost first."""
    adapter = [SmallModelAdapter()] if is_embedded(model) else []
    return [ExplainFailure(to), Retry(), OneAttempt(), *adapter]


class ExplainFailure(AgentMiddleware[Any, Any]):
    """Turns a provider's error into a ModelError that says what to do; and heeds Stop."""

    def __init__(self, to: Connection | None) -> None:
        self._account = to.account if to else None

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        stop = stopping.get(None)
        try:
            return _until(stop, lambda: handler(request)) if stop else handler(request)
        except RemembrancerError:
            raise
        except Exception as error:
            raise explained(error, "chat model", self._account) from error

    async def awrap_model_call(self, request: Request, handler: AsyncHandler) -> Response:
        try:
            return await handler(request)
        except RemembrancerError:
            raise
        except Exception as error:
            raise explained(error, "chat model", self._account) from error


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
        with only_whole_arguments():
            return _checked(request, handler(_prepared(request)))

    async def awrap_model_call(self, request: Request, handler: AsyncHandler) -> Response:
        with only_whole_arguments():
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
    if request.model._llm_type == "embedded":  # its adapter writes a prompt of its own
        return request
    system, messages = request.system_message, well_formed(request.messages)
    if _caches_by_mark(request.model):
        # Not the latest message, which comes with other memories each time.
        asked = max((at for at, m in enumerate(messages) if isinstance(m, HumanMessage)), default=0)
        if asked:
            messages[asked - 1] = _marked_for_caching(messages[asked - 1])
        system = system and _marked_for_caching(system)
    return request.override(system_message=system, messages=messages)


def well_formed(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The user and the assistant take turns, the user first, and nobody says nothing."""
    said = [m for m in messages if not isinstance(m, AIMessage) or m.tool_calls or m.text.strip()]
    start = max((at for at, m in enumerate(said) if isinstance(m, HumanMessage)), default=0)
    shaped: list[AnyMessage] = []
    for message in [*_with_plain_ids(said[:start]), *said[start:]]:
        if not shaped and isinstance(message, AIMessage):
            shaped.append(HumanMessage(_GAP))
        elif shaped and isinstance(message, HumanMessage) and isinstance(shaped[-1], ToolMessage):
            shaped.append(AIMessage(_GAP))
        if shaped and shaped[-1].type == message.type and not isinstance(message, ToolMessage):
            merged: Any = merge_message_runs([shaped.pop(), message], chunk_separator="\n\n")
            message = merged[0]
        shaped.append(message)
    return shaped


def _marked_for_caching(message: Any) -> Any:
    """Anthropic caches a prompt only up to such a mark."""
    text = message.content
    *blocks, last = [{"type": "text", "text": text}] if isinstance(text, str) else text
    if not isinstance(last, dict):
        return message
    content = [*blocks, last | {"cache_control": {"type": "ephemeral"}}]
    return message.model_copy(update={"content": content})


def _with_plain_ids(earlier: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Another provider may have made them. Nine letters and digits suit all, Mistral too."""
    ids: dict[str | None, str] = {}
    plain: list[AnyMessage] = []
    for message in earlier:
        if isinstance(message, ToolMessage) and message.tool_call_id in ids:
            message = message.model_copy(update={"tool_call_id": ids[message.tool_call_id]})
        elif isinstance(message, AIMessage) and message.tool_calls:
            ids = {
                call["id"]: hashlib.sha256(f"{message.id} {call['id']}".encode()).hexdigest()[:9]
                for call in message.tool_calls
            }
            calls = [call | {"id": ids[call["id"]]} for call in message.tool_calls]
            message = AIMessage(message.text, id=message.id, tool_calls=calls)
        plain.append(message)
    return plain


def _caches_by_mark(model: BaseChatModel) -> bool:
    through_openrouter = model._llm_type.startswith("openrouter")
    is_claude = through_openrouter and getattr(model, "model_name", "").startswith("anthropic/")
    return is_claude or model._llm_type == "anthropic-chat"


def _checked(request: Request, response: Response) -> Response:
    if isinstance(first := response.result[0], AIMessage):
        response.result[0] = usable(first, request.messages, request.model)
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
