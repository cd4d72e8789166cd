"""Opens the chat model and the embedder that the settings name.

What runs in our own process is imported only when it is chosen, since that is slow.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from langchain.chat_models import init_chat_model
from langchain.embeddings import init_embeddings
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from memory_tools.base.errors import RemembrancerError, SettingsError, describe
from memory_tools.base.failures import Account
from memory_tools.models.local.downloads import Hub, Published, cached
from memory_tools.models.providers import PROVIDERS, Connection, Options, no_redirects, split
from memory_tools.settings import HOSTED_MODEL, NAMES, USE_THE_ENVIRONMENT, Settings
from memory_tools.store.embedder import Embedder

_EMBED_ANYWHERE = ("openai", "compatible", "openrouter", "ollama")
"""Their clients can be given another server. Azure's and Gemini's find credentials of their own."""
_REACH: tuple[str, ...] = ("base_url", "api_key", "azure_endpoint", "azure_ad_token", "api_version")
_REACH += ("client_args", "http_client", "http_async_client")
"""The options of a provider's chat model that its embedder takes too."""
_AS_TEXT: Options = {"check_embedding_ctx_length": False}
"""Or OpenAI's client would download a tokenizer, and send ids that other servers cannot read."""


def open_chat_model(settings: Settings) -> BaseChatModel:
    if settings.needs_consent:
        raise SettingsError(
            "No chat model is set up. Set OPENAI_API_KEY, or allow the embedded model's 6.2 GB "
            "download with --yes or REMEMBRANCER_MODEL=local."
        )
    provider, _, file = (settings.chosen_model or "local").partition(":")
    if provider != "local":
        return served_chat_model(settings, chat_connection(settings))

    from memory_tools.models.local import chat_model, llama

    return chat_model.SmallChatModel(
        llama=llama.load(_gguf_file(file, settings), settings.cache), timeout=settings.timeout
    )


def open_embedder(choice: str | Embeddings, settings: Settings) -> Embedder | None:
    """Nothing is loaded, or downloaded, until the first text needs it."""
    if not isinstance(choice, str):
        return Embedder.of(choice)
    if choice == "none":
        return None
    if choice == "local":
        return Embedder(lambda: _local_embedder(settings), "local:multilingual-minilm")
    to = embedder_connection(choice, settings)
    return Embedder(lambda: _served_embedder(choice, settings), choice, to.account if to else None)


def chat_connection(settings: Settings) -> Connection | None:
    """None for the embedded model, and for a provider that is not in our table."""
    provider, model = split(settings.chosen_model or "local")
    return Connection.from_environment(provider, model, settings) if provider else None


def embedder_connection(name: str, settings: Settings) -> Connection | None:
    provider, model = split(name)
    if not provider:
        return None
    setting = "REMEMBRANCER_EMBEDDINGS"
    if provider in _EMBED_ANYWHERE and settings.embeddings_url:
        # Another server, which must not get the chat model's key.
        names = Account(f"{setting}_KEY", f"{setting}_URL", setting)
        return Connection(provider, model, settings.embeddings_url, settings.embeddings_key, names)
    to = Connection.from_environment(provider, model, settings)
    return replace(to, variables=to.account._replace(model=setting))


def served_chat_model(settings: Settings, to: Connection | None) -> BaseChatModel:
    with _setting_up("MODEL", f"local or provider:model, such as {HOSTED_MODEL}"):
        if to:
            options = to.about.options(to.checked(settings), settings)
            if to.provider in ("openai", "compatible"):
                from memory_tools.models.compatible import CompatibleChat

                return CompatibleChat(model=to.model, **options)
            model: BaseChatModel = init_chat_model(to.model, model_provider=to.provider, **options)
        else:
            name = str(settings.chosen_model)
            _refuse_unseen_variables(name, settings)
            model = init_chat_model(name, timeout=settings.timeout, max_retries=0)
    return model


def download_embedded_model(settings: Settings) -> Path:
    """Fetch SmolLM3, unless it is there."""
    from memory_tools.models.local import smollm

    folder, hub = settings.embedded_model_folder, Hub.of(settings)
    return cached(folder, smollm.PUBLISHED, "the chat model", smollm.convert, hub)


def warn_of_unused_variables(settings: Settings) -> None:
    """Name what is in a `.env` for another library, such as LangSmith, which will not see it."""
    used = {*NAMES, "HF_TOKEN", "HF_ENDPOINT", "LANGGRAPH_STRICT_MSGPACK"}
    for about in PROVIDERS.values():
        used |= {about.key, about.address, *about.extras}
    unused = [
        f"{name} in {file}"
        for name, file in settings.from_files.items()
        if name not in used and name.upper() not in NAMES
    ]
    if unused:
        warnings.warn(f"Not used: {', '.join(unused)}. {USE_THE_ENVIRONMENT}", stacklevel=1)


def _refuse_unseen_variables(model: str, settings: Settings) -> None:
    """A provider outside our table reads the environment, and we cannot know which variables."""
    others_keys = {about.key for about in PROVIDERS.values()}
    for name in settings.from_files:
        if name.upper() not in NAMES and name not in others_keys:
            settings.refuse_from_files(name, f"the client of {model}")


def _served_embedder(name: str, settings: Settings) -> Embeddings:
    settings = settings.with_current_model()  # its key may have been entered since the start
    with _setting_up("EMBEDDINGS", "local, none or openai:text-embedding-3-small"):
        to = embedder_connection(name, settings)
        movable = to and to.provider in _EMBED_ANYWHERE
        if (settings.embeddings_url or settings.embeddings_key) and not movable:
            raise SettingsError(
                "REMEMBRANCER_EMBEDDINGS_URL and REMEMBRANCER_EMBEDDINGS_KEY work only with "
                f"{', '.join(_EMBED_ANYWHERE)}. Remove them to use {name} with its provider's "
                "address and key, or set REMEMBRANCER_EMBEDDINGS to compatible:MODEL."
            )
        if not to:
            _refuse_unseen_variables(name, settings)
            return init_embeddings(name)
        to = to.checked(settings)
        if to.provider == "ollama":
            return init_embeddings(name, **to.about.options(to, settings) | {"num_ctx": None})
        if not movable:
            options = to.about.options(to, settings)
            reach = {key: options[key] for key in _REACH if key in options}
            return init_embeddings(name, **reach, **_AS_TEXT if "api_version" in reach else {})
        return init_embeddings(
            to.model,
            provider="openai",
            base_url=to.url,
            api_key=to.key or "none",
            timeout=settings.timeout,
            **_AS_TEXT,
            **no_redirects("openai"),
        )


def _local_embedder(settings: Settings) -> Embeddings:
    from memory_tools.models.local import minilm

    return minilm.load(settings.cache, Hub.of(settings))


def _gguf_file(wanted: str, settings: Settings) -> Path:
    if not wanted:
        return download_embedded_model(settings) / "model.gguf"
    path = Path(wanted).expanduser()
    if path.is_file():
        return path
    parts = wanted.split("/", 2)
    if len(parts) < 3 or path.suffix != ".gguf" or path.is_absolute() or wanted.startswith("."):
        raise SettingsError(
            f"REMEMBRANCER_MODEL names {wanted}, and there is no such file. After local: give "
            "the path of a GGUF file, or OWNER/REPOSITORY/FILE.gguf on Hugging Face."
        )
    folder = cached(
        settings.cache / wanted.replace("/", "--"),
        Published(f"{parts[0]}/{parts[1]}"),
        what="the chat model",
        build=lambda fetch, into: fetch(parts[2]).resolve().rename(into / "model.gguf"),
        hub=Hub.of(settings),
    )
    return folder / "model.gguf"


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


def runs_here(settings: Settings) -> bool:
    """Whether the chat model is the embedded one, or on a server on this machine."""
    if (settings.chosen_model or "local").partition(":")[0] == "local":
        return True
    return bool((connection := chat_connection(settings)) and connection.is_local)
