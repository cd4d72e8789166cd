"""What to tell a person when a call to a model fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core import exceptions as kinds

from memory_tools.base.errors import ModelError, RemembrancerError, describe

_KEY = "refused the API key. Check OPENAI_API_KEY, or your provider's key, in .env."
_DENIED = "is not open to this key. Check the key's permissions, or change REMEMBRANCER_{setting}."
_UNKNOWN = "is unknown to its server. Check REMEMBRANCER_{setting} and OPENAI_BASE_URL."
_RATE = "is over its rate limit or quota. Wait a minute and retry, or check your plan."
_SLOW = "did not answer in time. Retry, or raise REMEMBRANCER_TIMEOUT."
_AWAY = "cannot be reached. Check your connection and OPENAI_BASE_URL, then retry."
_LONG = "cannot read that much. Send a shorter message, or lower REMEMBRANCER_CONTEXT_TOKENS."
_CUT = "lost its connection in the middle of the answer. Retry."

_BY_KIND: dict[type[Exception], str] = {
    kinds.ModelAuthenticationError: _KEY,
    kinds.ModelPermissionDeniedError: _DENIED,
    kinds.ModelNotFoundError: _UNKNOWN,
    kinds.ModelRateLimitError: _RATE,
    kinds.ModelTimeoutError: _SLOW,
    kinds.ModelConnectionError: _AWAY,
    kinds.ContextOverflowError: _LONG,
    kinds.IncompleteStreamError: _CUT,
}
# Embedders, and streams that break, raise their client's errors, which LangChain leaves unsorted.
_BY_NAME = {
    "AuthenticationError": _KEY,
    "PermissionDeniedError": _DENIED,
    "NotFoundError": _UNKNOWN,
    "RateLimitError": _RATE,
    "APITimeoutError": _SLOW,
    "ReadTimeout": _SLOW,
    "APIConnectionError": _AWAY,
    "ConnectError": _AWAY,
    "RemoteProtocolError": _CUT,
    "ReadError": _CUT,
}


def worth_retrying(error: Exception) -> bool:
    if isinstance(error, kinds.ModelError):
        return error.is_retryable
    return _BY_NAME.get(type(error).__name__) in (_RATE, _SLOW, _AWAY, _CUT)


@contextmanager
def explained(role: str, setting: str) -> Iterator[None]:
    try:
        yield
    except RemembrancerError:
        raise
    except Exception as error:  # providers share no base class
        known = (text for kind, text in _BY_KIND.items() if isinstance(error, kind))
        if advice := next(known, _BY_NAME.get(type(error).__name__)):
            raise ModelError(f"The {role} {advice.format(setting=setting)}") from error
        raise ModelError(
            f"The {role} failed: {describe(error)}. Retry, or run `remembrancer doctor`."
        ) from error
