"""Telling one failure of a model from another."""

import pytest
from langchain_core import exceptions

from memory_tools.base.failures import explained, worth_retrying


@pytest.mark.parametrize(
    ("error", "advice", "again"),
    [
        (exceptions.ModelAuthenticationError("no"), "refused the API key", False),
        (exceptions.ModelNotFoundError("no model rate-limit-2"), "not found", False),
        (exceptions.ModelRateLimitError("too many tokens"), "rate limit", True),
        (exceptions.ModelRateLimitError("insufficient_quota"), "no credit", False),
        (exceptions.ModelTimeoutError("no"), "in time", True),
        (exceptions.ModelAPIError("the authentication service is down"), "has a fault", True),
        (exceptions.ModelAPIError("Context size has been exceeded."), "that much", False),
        (exceptions.ContextOverflowError("no"), "that much", False),
        (exceptions.ModelInvalidRequestError("m does not support tools"), "call tools", False),
        (ConnectionError("refused"), "cannot be reached", True),
        (ValueError("Odd"), "failed: Odd", False),
    ],
)
def test_the_type_decides_before_the_words(error, advice, again):
    assert advice in str(explained(error, "chat model"))
    assert worth_retrying(error) == again
