"""Opens the models that are behind an API, and asks a server which it has."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.request import Request, urlopen

from langchain.chat_models import init_chat_model
from langchain.embeddings import init_embeddings
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import RemembrancerError, SettingsError, describe
from memory_tools.base.failures import explained
from memory_tools.models.providers import Connection, split
from memory_tools.settings import HOSTED_MODEL, Settings

_CHAT_EXAMPLES = f"local or provider:model, such as {HOSTED_MODEL}"
_EMBED_ANYWHERE = ("openai", "compatible", "openrouter", "ollama")
"""Their clients can be given another server. Azure's and Gemini's find credentials of their own."""


def chat_connection(settings: Settings) -> Connection | None:
    """None for the embedded model, and for a provider that is not in our table."""
    provider, model = split(settings.chosen_model or "local")
    return Connection.from_environment(provider, model) if provider else None


def embedder_connection(name: str, settings: Settings) -> Connection | None:
    provider, model = split(name)
    to = Connection.from_environment(provider, model) if provider else None
    if to and to.provider in _EMBED_ANYWHERE and settings.embeddings_url:
        # Another server, which must not get the chat model's key.
        return replace(to, address=settings.embeddings_url, key=settings.embeddings_key)
    return to


def chat_model(settings: Settings, to: Connection | None = None) -> BaseChatModel:
    with _setting_up("MODEL", _CHAT_EXAMPLES):
        if to := to or chat_connection(settings):
            options = to.about.options(to.checked(), settings)
            provider = to.about.client or to.provider
            model: BaseChatModel = init_chat_model(to.model, model_provider=provider, **options)
        else:
            name = str(settings.chosen_model)
            model = init_chat_model(name, timeout=settings.timeout, max_retries=0)
    return model


def embedder(name: str, settings: Settings) -> Embeddings:
    with _setting_up("EMBEDDINGS", "local, none or openai:text-embedding-3-small"):
        to = embedder_connection(name, settings)
        if not (to and to.provider in _EMBED_ANYWHERE):
            if settings.embeddings_url or settings.embeddings_key:
                raise SettingsError(
                    "REMEMBRANCER_EMBEDDINGS_URL and REMEMBRANCER_EMBEDDINGS_KEY work only with "
                    f"{', '.join(_EMBED_ANYWHERE)}. Remove them to use {name} with its provider's "
                    "address and key, or set REMEMBRANCER_EMBEDDINGS to compatible:MODEL."
                )
            return init_embeddings(name)
        if to.provider == "ollama":
            options = to.about.options(to.checked(), settings) | {"num_ctx": None}
            return init_embeddings(name, **options)
        # Left on, this check sends token ids, which compatible servers cannot read.
        options = {"check_embedding_ctx_length": False, "timeout": settings.timeout}
        reach: dict[str, Any] = {"base_url": to.url, "api_key": to.checked().key or "none"}
        return init_embeddings(to.model, provider="openai", **options, **reach)


def list_models(to: Connection) -> list[str]:
    """The names of the models that a server offers. Empty if its provider has no such list."""
    if not (path := (to := to.checked()).about.listing):
        return []
    request = Request(to.url + path)
    for header in to.about.key_header.format(to.key).splitlines() if to.key else []:
        request.add_unredirected_header(*header.split(": ", 1))
    try:
        with urlopen(request, timeout=10) as response:
            listing = json.loads(response.read(20_000_000))
        models = listing.get("data") or listing.get("models") or []
        return sorted({str(m.get("id") or m["name"]).removeprefix("models/") for m in models})
    except Exception as error:
        raise explained(error, "server", "MODEL", to.account) from error


@contextmanager
def _setting_up(setting: str, examples: str) -> Iterator[None]:
    """Explain why LangChain could not build the model that a setting names."""
    try:
        yield
    except RemembrancerError:
        raise
    except ImportError as error:
        package = re.search(r"langchain[-_][\w-]+|openrouter", str(error))
        name = re.sub(r"^(?!langchain)", "langchain-", package[0]) if package else "PACKAGE"
        name = name.replace("_", "-")
        raise SettingsError(
            f"The provider in REMEMBRANCER_{setting} is not installed. Run `uv add {name}`, or "
            f"`pip install {name}`."
        ) from error
    except Exception as error:  # each provider has its own
        raise SettingsError(
            f"REMEMBRANCER_{setting} cannot be used: {describe(error).split('. ')[0]}. "
            f"Check the provider's key, or set it to {examples}."
        ) from error
