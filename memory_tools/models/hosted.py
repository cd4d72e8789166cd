"""Models behind an API: OpenAI, servers compatible with it, and LangChain's other providers."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import SettingsError, describe
from memory_tools.settings import HOSTED_MODEL


def chat_model(name: str, timeout: float) -> BaseChatModel:
    # The agent's middleware retries, because it can also retry a stream that breaks midway.
    options: dict[str, Any] = {"timeout": timeout, "max_retries": 0}
    if name.startswith(("openai:", "gpt-")):
        options |= {"require_finish_signal": True, **openai_key()}
        if not os.environ.get("OPENAI_BASE_URL"):
            options["store"] = False  # or OpenAI keeps each response for later retrieval
    with setting_up("MODEL", f"local or provider:model, such as {HOSTED_MODEL}"):
        model: BaseChatModel = init_chat_model(name, **options)
    return model


def openai_key() -> dict[str, Any]:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    base_url = os.environ.get("OPENAI_BASE_URL")
    if base_url and not base_url.startswith(("http://", "https://")):
        raise SettingsError("OPENAI_BASE_URL must start with http:// or https://. Correct it.")
    if not key and not base_url:
        raise SettingsError("OPENAI_API_KEY is not set. Put OPENAI_API_KEY=your-key in .env.")
    # Ollama and its like need no key, but the client does.
    return {"api_key": checked_key(key) if key else "none"}


def checked_key(key: str) -> str:
    if not re.fullmatch(r"[!-~]{1,1000}", key.strip()):
        raise SettingsError(
            "The API key is empty, or holds a space or odd character. Paste it again."
        )
    return key.strip()


@contextmanager
def setting_up(setting: str, examples: str) -> Iterator[None]:
    """Explain why LangChain could not build the model that a setting names."""
    try:
        yield
    except ImportError as error:
        package = re.search(r"langchain[-_][\w-]+", str(error))
        name = package[0].replace("_", "-") if package else "PACKAGE"
        raise SettingsError(
            f"The provider in REMEMBRANCER_{setting} is not installed. Run `uv add {name}`."
        ) from error
    except Exception as error:  # each provider has its own
        raise SettingsError(
            f"REMEMBRANCER_{setting} cannot be used: {describe(error).split('. ')[0]}. "
            f"Check the provider's key, or set it to {examples}."
        ) from error
