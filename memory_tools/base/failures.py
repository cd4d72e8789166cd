"""Why a call to a model failed, whether to try again, and what to tell the person."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from langchain_core import exceptions

from memory_tools.base.errors import ModelError, RemembrancerError, describe

_LONGEST_WAIT = 30
_CODE_FIELDS = ("status_code", "code")


class UnusableError(ModelError):
    """A response came, and cannot be used. Another may be better."""


class Account(NamedTuple):
    """What an explanation needs to know of how a model is reached."""

    key_variable: str = "its key"
    address_variable: str = "its address"
    key: str = ""


class _Kind(NamedTuple):
    advice: str
    error: type[exceptions.ModelError] | None = None
    """LangChain's error for it, if there is one."""
    statuses: Iterable[int] = ()
    """For what raises no such error: the embedders, Ollama, OpenRouter and a list of models."""
    text: str = ""
    """A pattern for its class and message, where neither a type nor a status tells."""
    passes: bool = False


_TOO_LONG = _Kind(
    "cannot read that much. Send a shorter message, or lower REMEMBRANCER_CONTEXT_TOKENS.",
    exceptions.ContextOverflowError,
    [413],
    r"context.(?:length|size|window)|too (?:long|large|many tokens)",
)
_NO_CREDIT = _Kind(
    "has no credit left for this key. Check your plan and billing.",
    statuses=[402],
    text=r"insufficient_quota|credit balance",
)
_KINDS = [
    _NO_CREDIT,
    _Kind(
        "refused the API key. Check {key}.",
        exceptions.ModelAuthenticationError,
        [401],
        r"authentication|api.key.(?:not.valid|invalid)",  # Gemini's status for it is 400
    ),
    _Kind(
        "is not open to this key. Check the key's permissions, or change REMEMBRANCER_{setting}.",
        exceptions.ModelPermissionDeniedError,
        [403],
    ),
    _Kind(
        "is unknown at that address. Check REMEMBRANCER_{setting} and {address}.",
        exceptions.ModelNotFoundError,
        [404],
    ),
    _Kind(
        "is over its rate limit. Wait a minute and retry.",
        exceptions.ModelRateLimitError,
        [429],
        r"rate.?limit",  # within a stream, the status is 200
        passes=True,
    ),
    _TOO_LONG,
    _Kind(
        "declined this, under its provider's rules. Rephrase it.",
        text=r"content.(?:filter|management)",
    ),
    _Kind(
        "cannot call tools. Choose another, or turn them on in its server.",
        text=r"not support tools|enable-auto-tool|--jinja",
    ),
    _Kind("", statuses=set(range(400, 500)) - {408}),  # the server's own words say more
    _Kind(
        "did not answer in time. Retry, or raise REMEMBRANCER_TIMEOUT.",
        exceptions.ModelTimeoutError,
        [408],
        r"timeout|timed out",
        passes=True,
    ),
    _Kind(
        "lost its connection in the middle of the answer. Retry.",
        exceptions.IncompleteStreamError,
        text=r"remoteprotocol|readerror|no data received",
        passes=True,
    ),
    _Kind(
        "cannot be reached. Check that it is running, and {address}, then retry.",
        exceptions.ModelConnectionError,
        text=r"connect|urlerror",
        passes=True,
    ),
    _Kind(
        "is overloaded or has a fault. Retry in a moment.",
        exceptions.ModelAPIError,
        range(500, 600),
        r"overloaded|server.error|unavailable",
        passes=True,
    ),
]


def worth_retrying(error: Exception) -> bool:
    if isinstance(error, RemembrancerError):
        return isinstance(error, UnusableError)
    kind = _kind(error)
    passes = (
        kind.passes if kind else isinstance(error, exceptions.ModelError) and error.is_retryable
    )
    return passes and wait_asked_for(error) <= _LONGEST_WAIT


def refuses_the_text(error: Exception) -> bool:
    return _kind(error) is _TOO_LONG or any(code in (400, 422) for code in _codes(error))


def wait_asked_for(error: BaseException) -> float:
    """The seconds in its Retry-After."""
    for cause in _chain(error):
        headers = getattr(getattr(cause, "response", cause), "headers", None)
        with suppress(ValueError):  # it may be a date
            if headers and (seconds := headers.get("retry-after")):
                return float(seconds)
    return 0


def explained(
    error: Exception, role: str, setting: str, account: Account | None = None
) -> ModelError:
    """What to raise in place of a provider's error. They share no base class."""
    variable, address, key = account or Account()
    if (kind := _kind(error)) and kind.advice:
        message = kind.advice.format(setting=setting, key=variable, address=address)
    else:
        said = describe(error).replace(key, "[hidden]") if key else describe(error)
        message = f"failed: {said}. Retry, or run `remembrancer doctor`."
    return ModelError(f"The {role} {message}")


def _kind(error: BaseException) -> _Kind | None:
    """By LangChain's type if it has one; otherwise the first kind whose status or text fits."""
    codes = _codes(error)
    said = [f"{type(cause).__name__} {str(cause)[:1_000]}" for cause in _chain(error)]
    text = " ".join([*said, *map(str, codes)]).lower()
    typed = [kind for kind in _KINDS if kind.error and isinstance(error, kind.error)]
    fitting = [
        kind
        for kind in _KINDS
        if any(status in codes for status in kind.statuses)
        or (kind.text and re.search(kind.text, text))
    ]
    if _NO_CREDIT in fitting:  # OpenAI reports it as a rate limit
        return _NO_CREDIT
    if _TOO_LONG in fitting and isinstance(error, exceptions.ModelAPIError):
        return _TOO_LONG  # some servers report it as a fault of their own
    return next(iter(typed + fitting), None)


def _codes(error: BaseException) -> list[object]:
    """Its HTTP status, and any code of the provider's, such as "server_error"."""
    found = (getattr(cause, name, None) for cause in _chain(error) for name in _CODE_FIELDS)
    return [int(code) if str(code).isdecimal() else code for code in found if code]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
