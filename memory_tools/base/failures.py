"""Why a call to a model failed, whether to try again, and what to tell the person."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, TypeVar

from langchain_core import exceptions

from memory_tools.base.errors import ModelError, RemembrancerError, describe

T = TypeVar("T")

_LONGEST_WAIT = 60
_CODE_FIELDS = ("status_code", "code")


class UnusableError(ModelError):
    """A response came, and cannot be used. Another may be better."""


class Account(NamedTuple):
    """What the person calls each part of the way to a model: a variable, or a form's field."""

    key: str = "its key"
    address: str = "its address"
    model: str = "REMEMBRANCER_MODEL"
    context: str = "REMEMBRANCER_CONTEXT_TOKENS"
    secret: str = ""
    """The key itself, to hide if a server repeats it."""


class _Kind(NamedTuple):
    advice: str
    error: type[exceptions.ModelError] | None = None
    """LangChain's error for it, if there is one."""
    statuses: Iterable[int] = ()
    """For what raises no such error: the embedders, Ollama, OpenRouter and a list of models."""
    text: str = ""
    """A pattern for its class and message, where neither a type nor a status tells."""
    passes: bool = False
    misfiled: bool = False
    """Providers report it under another kind's type and status, so its words come first."""


_TOO_LONG = _Kind(
    "cannot read that much. Send a shorter message, or lower {context}.",
    exceptions.ContextOverflowError,
    [413],
    r"context.(?:length|size|window)|too (?:long|large|many tokens)",
)
_NOT_A_MODEL = "did not answer as a server of models does. Check {address}."
_KINDS = [
    _Kind(
        "has no credit left for this key. Check your plan and billing.",
        statuses=[402],
        text=r"insufficient_quota|credit balance",
        misfiled=True,
    ),
    _Kind(
        "is over its quota for today. Retry tomorrow.", text="quotaid.{4}\\w+perday", misfiled=True
    ),
    _Kind(
        "declined this, under its provider's rules. Rephrase it.",
        text=r"content.(?:filter|management)|requires moderation|blockedreason\.",
        misfiled=True,
    ),
    _Kind(
        "cannot call tools. Choose another, or turn them on in its server.",
        text=r"not support tools|support tool use|enable-auto-tool|--jinja",
        misfiled=True,
    ),
    _Kind(
        "refused the API key. Check {key}.",
        exceptions.ModelAuthenticationError,
        [401],
        r"authentication|api.key.(?:not.valid|invalid)",  # Gemini's status for it is 400
    ),
    _Kind(
        "refused this. Check what {key} is allowed, or change {model}. It said: {said}.",
        exceptions.ModelPermissionDeniedError,
        [403],
    ),
    _Kind(
        "was not found. Check {model} and {address}. The server said: {said}.",
        exceptions.ModelNotFoundError,
        [404],
    ),
    _Kind(
        "is over its rate limit. Wait {wait} and retry.",
        exceptions.ModelRateLimitError,
        [429],
        r"rate.?limit",  # within a stream, the status is 200
        passes=True,
    ),
    _TOO_LONG,
    _Kind("has moved, and we follow no redirect. Correct {address}.", statuses=range(300, 400)),
    _Kind(_NOT_A_MODEL, statuses=[405]),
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
    _Kind(_NOT_A_MODEL, text=r"jsondecode|unexpected response|no generation|<html|<!doctype"),
]


def worth_retrying(error: Exception) -> bool:
    if isinstance(error, RemembrancerError):
        return isinstance(error, UnusableError)
    kind = _kind(error)
    passes = (
        kind.passes if kind else isinstance(error, exceptions.ModelError) and error.is_retryable
    )
    return passes and wait_asked_for(error) <= _LONGEST_WAIT


def is_too_long(error: Exception) -> bool:
    return _kind(error) is _TOO_LONG


def refuses_the_text(error: Exception) -> bool:
    return is_too_long(error) or any(code in (400, 422) for code in _codes(error))


def wait_asked_for(error: BaseException) -> float:
    """In seconds. Most servers ask in a header, and Gemini in the body."""
    for cause in _chain(error):
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        if when := headers.get("retry-after"):
            with suppress(ValueError):
                return min(float(when), 86_400)
            with suppress(ValueError):
                return max(0, parsedate_to_datetime(when).timestamp() - time.time())
        if delay := re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(cause)):
            return float(delay[1])
    return 0


def patiently(call: Callable[[], T]) -> T:
    """For a call outside an agent: if the server asks for a wait, wait, and call once more."""
    try:
        return call()
    except Exception as error:
        if not (worth_retrying(error) and (seconds := wait_asked_for(error))):
            raise
    time.sleep(seconds)
    return call()


def explained(error: Exception, role: str, account: Account | None = None) -> ModelError:
    """What to raise in place of a provider's error. They share no base class."""
    account, kind, seconds = account or Account(), _kind(error), wait_asked_for(error)
    said = _servers_words(error, account.secret)
    advice = (kind and kind.advice) or "failed: {said}. Retry, or check {model}."
    words = account._asdict() | {
        "said": said,
        "wait": f"{seconds / 60 + 0.5:,.0f} minutes" if seconds > 60 else "a minute",
    }
    return ModelError(f"The {role} {advice.format(**words)}")


def _servers_words(error: Exception, key: str) -> str:
    """Without the JSON or the web page that a client quotes them in."""
    text = str(error).replace(key, "[hidden]") if len(key) >= 8 else str(error)
    message = re.search(r"""["']message["']: (["'])(.+?)\1[,}]""", text[:2_000])
    said = describe(Exception(message[2] if message else text) if text else error)
    return "a web page" if re.search("<html|<!doctype", said, re.IGNORECASE) else said


def _kind(error: BaseException) -> _Kind | None:
    """By LangChain's type if it has one; otherwise the first kind whose status or text fits."""
    codes = _codes(error)
    said = [f"{type(cause).__name__} {str(cause)[:2_000]}" for cause in _chain(error)]
    partial = getattr(error, "raw_message", None)  # Gemini's reason for a block is only here
    said += [str(partial.response_metadata)] if partial else []
    text = " ".join([*said, *map(str, codes)]).lower()
    typed = [kind for kind in _KINDS if kind.error and isinstance(error, kind.error)]
    fitting = [
        kind
        for kind in _KINDS
        if any(status in codes for status in kind.statuses)
        or (kind.text and re.search(kind.text, text))
    ]
    if _TOO_LONG in fitting and isinstance(error, exceptions.ModelAPIError):
        return _TOO_LONG  # some servers report it as a fault of their own
    return next(iter([kind for kind in fitting if kind.misfiled] + typed + fitting), None)


def _codes(error: BaseException) -> list[object]:
    """Its HTTP status, and any code of the provider's, such as "server_error"."""
    found = (getattr(cause, name, None) for cause in _chain(error) for name in _CODE_FIELDS)
    return [int(code) if str(code).isdecimal() else code for code in found if code]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
