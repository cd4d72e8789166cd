"""Why a call to a model failed, whether to try again, and what to tell the person."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from langchain_core import exceptions

from memory_tools.base.errors import ModelError, RemembrancerError, describe

_LONGEST_WAIT = 30


class UnusableError(ModelError):
    """A response came, and cannot be used. Another may be better."""


class Account(NamedTuple):
    """What an explanation needs to know of how a model is reached."""

    key_variable: str = "its key"
    address_variable: str = "its address"
    key: str = ""


class _Kind(NamedTuple):
    signs: str
    """A pattern for the error's class, its HTTP status and its text. Clients share nothing else."""
    advice: str
    passes: bool = False


_TOO_LONG = _Kind(
    r"contextoverflow|context.(?:length|size|window)|too (?:long|large|many tokens)|status 413",
    "cannot read that much. Send a shorter message, or lower REMEMBRANCER_CONTEXT_TOKENS.",
)
_KINDS = [  # the first that fits
    _Kind(
        r"insufficient_quota|credit balance|status 402",
        "has no credit left for this key. Check your plan and billing.",
    ),
    _Kind(
        r"status 401|authentication|api.key.(?:not.valid|invalid)",
        "refused the API key. Check {key}.",
    ),
    _Kind(
        r"status 403|permissiondenied",
        "is not open to this key. Check the key's permissions, or change REMEMBRANCER_{setting}.",
    ),
    _Kind(
        r"status 404|notfound",
        "is unknown at that address. Check REMEMBRANCER_{setting} and {address}.",
    ),
    _Kind(r"status 429|rate.?limit", "is over its rate limit. Wait a minute and retry.", True),
    _TOO_LONG,
    _Kind(
        r"content.(?:filter|management)", "declined this, under its provider's rules. Rephrase it."
    ),
    _Kind(
        r"not support tools|enable-auto-tool|--jinja",
        "cannot call tools. Choose another, or turn them on in its server.",
    ),
    _Kind(r"status 4(?!08)\d\d", ""),
    _Kind(
        r"timeout|timed out|status 408",
        "did not answer in time. Retry, or raise REMEMBRANCER_TIMEOUT.",
        True,
    ),
    _Kind(
        r"incompletestream|remoteprotocol|readerror|no data received",
        "lost its connection in the middle of the answer. Retry.",
        True,
    ),
    _Kind(
        r"connect|urlerror",
        "cannot be reached. Check that it is running, and {address}, then retry.",
        True,
    ),
    _Kind(
        r"status 5\d\d|overloaded|server.error|unavailable",
        "is overloaded or has a fault. Retry in a moment.",
        True,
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
    return _kind(error) is _TOO_LONG or bool(re.search(r"status 4(00|22)", _signs(error)))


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
    signs = _signs(error)
    return next((kind for kind in _KINDS if re.search(kind.signs, signs)), None)


def _signs(error: BaseException) -> str:
    signs = []
    for cause in _chain(error):
        codes = (getattr(cause, name, None) for name in ("status_code", "code"))
        signs += [type(cause).__name__, str(cause)[:1_000], *(f"status {c}" for c in codes if c)]
    return " ".join(signs).lower()


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
