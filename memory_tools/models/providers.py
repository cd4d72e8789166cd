"""What differs between the providers of models. To add one, add a row."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from memory_tools.base.errors import SettingsError
from memory_tools.base.failures import Account
from memory_tools.settings import Settings, load_settings

Options = dict[str, Any]

_LOOKALIKES = {"OPENAI_BASE_URL": "OPENAI_API_BASE", "ANTHROPIC_BASE_URL": "ANTHROPIC_API_URL"}
"""LangChain's names for an address. Whoever set one does not mean to reach the usual server."""


@dataclass(frozen=True)
class Provider:
    label: str
    key: str
    """The variable that holds its key. No other provider is sent that."""
    address: str
    """The variable that holds its address."""
    usual_address: str
    options: Callable[["Connection", Settings], Options]
    """For its LangChain client. None retries, since only we can retry a stream that breaks."""
    listing: str | None = "/models"
    key_header: str = "Authorization: Bearer {}"
    keyless: bool = False
    extras: tuple[str, ...] = ()
    """Any other variables that `options` passes on."""


@dataclass(frozen=True)
class Connection:
    """A model, and how to reach it."""

    provider: str
    """One of PROVIDERS."""
    model: str
    address: str = ""
    key: str = field(default="", repr=False)
    variables: Account | None = field(default=None, repr=False, compare=False)
    """The settings that it was read from, for errors to name. None if it was typed in."""

    @classmethod
    def from_environment(
        cls, provider: str, model: str = "", settings: Settings | None = None
    ) -> "Connection":
        """With the address and the key that the settings have for this provider."""
        about, settings = PROVIDERS[provider], settings or load_settings()
        address, lookalike = settings.variable(about.address), _LOOKALIKES.get(about.address)
        if lookalike and settings.variable(lookalike) and not address:
            raise SettingsError(f"{lookalike} is not read. Rename it to {about.address}.")
        names = Account(about.key, about.address)
        return cls(provider, model, address, settings.variable(about.key), names)

    @property
    def about(self) -> Provider:
        return PROVIDERS[self.provider]

    @property
    def account(self) -> Account:
        hint = " (it usually ends in /v1)" if self.about.listing == "/models" else ""
        typed = Account("the API key", f"the address{hint}", "the model's name", "the context size")
        return (self.variables or typed)._replace(secret=self.key)

    @property
    def url(self) -> str:
        url = (self.address.strip() or self.about.usual_address).rstrip("/")
        if self.provider != "ollama" or "://" in url:
            return url
        # Ollama's own setting is usually written with no scheme, and may lack the host or the port.
        server, slash, path = url.partition("/")
        port = "" if re.search(r":\d+$", server) else ":11434"
        return f"http://{'127.0.0.1' * server.startswith(':')}{server}{port}{slash}{path}"

    @property
    def host(self) -> str:
        """Where messages go. It is safe to show."""
        return re.sub(r"^\w+://(?:[^/]*@)?|[/?#].*", "", self.url)

    @property
    def is_local(self) -> bool:
        """A server here that runs its own model. Ollama passes on those named "cloud"."""
        is_here = re.fullmatch(r"(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?", self.host)
        is_its_own = self.provider in ("ollama", "compatible") and not self.model.endswith("cloud")
        return bool(is_here and is_its_own)

    def checked(self, settings: Settings | None = None) -> "Connection":
        try:
            is_a_url = (
                urlsplit(self.url).scheme in ("http", "https") and urlsplit(self.url).port != 0
            )
        except ValueError:
            is_a_url = False
        if not (is_a_url and self.host):
            raise SettingsError(
                f"Correct {self.account.address}: it must start with http:// or https://, and name "
                "a server."
            )
        # A server of one's own may need no key, and Azure may have a token in its place.
        own_server = self.url != self.about.usual_address and self.provider == "openai"
        token = self.provider == "azure_openai" and settings and _azure_token(self, settings)
        if not (self.key or self.about.keyless or own_server or token):
            key = self.about.key
            unset = f"{key} is not set. Put {key}=your-key in .env."
            raise SettingsError(unset if self.variables else "It needs an API key. Enter one.")
        return replace(self, key=self.key and _checked_key(self.key))


def split(name: str) -> tuple[str | None, str]:
    """The provider, if it is in the table, and the model."""
    provider, _, model = name.partition(":")
    if provider in PROVIDERS and model:
        return provider, model
    guesses = {"gpt-": "openai", "o1": "openai", "o3": "openai", "claude": "anthropic"}
    return next((known for start, known in guesses.items() if name.startswith(start)), None), name


def _checked_key(key: str) -> str:
    if not re.fullmatch(r"[!-~]{1,1000}", key.strip()):
        raise SettingsError(
            "The API key is empty, or holds a space or odd character. Paste it again."
        )
    return key.strip()


def _plain(to: Connection, settings: Settings) -> Options:
    # Given no key, a client would look for one itself, and might find another server's.
    reach = {"base_url": to.url, "api_key": to.key or "none"}
    return reach | {"timeout": settings.timeout, "max_retries": 0, "require_finish_signal": True}


def no_redirects(sdk: str) -> Options:
    """Followed, one would take the messages, and perhaps the key, to a host that nobody chose."""
    module = import_module(sdk)
    return {
        "http_client": module.DefaultHttpxClient(follow_redirects=False),
        "http_async_client": module.DefaultAsyncHttpxClient(follow_redirects=False),
    }


def _only_its_own_headers(to: Connection, sdk: str) -> Options:
    """A client adds the environment's, which were set for that address and may hold a key."""
    theirs = PROVIDERS[sdk]
    if to.url == (os.environ.get(theirs.address) or theirs.usual_address).rstrip("/"):
        return {}
    lines = os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS", "").splitlines()
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return {"default_headers": dict.fromkeys(names, "")} if names else {}


def _anthropic(to: Connection, settings: Settings) -> Options:
    return _plain(to, settings) | no_redirects("anthropic") | _only_its_own_headers(to, "anthropic")


def _gemini(to: Connection, settings: Settings) -> Options:
    attempts = {"max_retries": 1}  # it counts the first too
    return _plain(to, settings) | attempts | {"client_args": {"follow_redirects": False}}


def _openai(to: Connection, settings: Settings) -> Options:
    """OpenAI keeps each response unless told not to. Another server may refuse the option.

    Its newer models call tools only through its Responses API, which another server may lack.
    """
    is_openai = f".{to.host}".endswith(".openai.com")
    is_its_model = re.match(r"gpt-\d|o\d", to.model)
    is_newer = re.match(r"gpt-(?:5\.[4-9]|[6-9]|[\d.]+-(?:pro|codex))", to.model)
    options = _compatible(to, settings) | ({"store": False} if is_openai or is_its_model else {})
    return options | {"use_responses_api": bool(is_openai or is_newer)}


def _compatible(to: Connection, settings: Settings) -> Options:
    client = no_redirects("openai") | _only_its_own_headers(to, "openai")
    return _plain(to, settings) | client | {"use_responses_api": False}


def _azure(to: Connection, settings: Settings) -> Options:
    """A deployment's name does not tell its model, so all use the Responses API if there is one."""
    version = settings.variable("OPENAI_API_VERSION") or "2025-04-01-preview"
    own: Options = {
        "base_url": None,
        "azure_endpoint": to.url,
        "api_version": version,
        "store": False,
    }
    credentials = {"api_key": to.key or None, "azure_ad_token": _azure_token(to, settings)}
    own["use_responses_api"] = version >= "2025-03"
    return _compatible(to, settings) | own | credentials


def _azure_token(to: Connection, settings: Settings) -> str | None:
    """It stands in for a missing key, and only at the address that was set with it."""
    is_its_address = to.url == Connection.from_environment(to.provider, settings=settings).url
    token = settings.variable("AZURE_OPENAI_AD_TOKEN")
    return token if token and is_its_address and not to.key else None


def _ollama(to: Connection, settings: Settings) -> Options:
    """Unless it is told otherwise, it cuts each prompt to about 4,000 tokens."""
    headers = {"Authorization": f"Bearer {to.key or 'none'}"}  # or it would send OLLAMA_API_KEY
    client = {"timeout": settings.timeout, "headers": headers, "follow_redirects": False}
    return {"base_url": to.url, "num_ctx": settings.context_tokens, "client_kwargs": client}


def _openrouter(to: Connection, settings: Settings) -> Options:
    """Its timeout is in milliseconds, and only its own client can be told not to retry."""
    import httpx
    from openrouter import OpenRouter

    client = OpenRouter(
        api_key=to.key,
        server_url=to.url,
        timeout_ms=int(1000 * settings.timeout),
        retry_config=None,
        client=httpx.Client(),  # unlike its own, these follow no redirect
        async_client=httpx.AsyncClient(),
    )
    return _plain(to, settings) | {"client": client, "timeout": None}


PROVIDERS = {
    "openai": Provider(
        "OpenAI",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        _openai,
    ),
    "anthropic": Provider(
        "Anthropic",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        _anthropic,
        listing="/v1/models",
        key_header="x-api-key: {}\nanthropic-version: 2023-06-01",
    ),
    "google_genai": Provider(
        "Gemini",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        _gemini,
        listing="/v1beta/models",
        key_header="x-goog-api-key: {}",
    ),
    "ollama": Provider(
        "Ollama",
        "OLLAMA_API_KEY",
        "OLLAMA_HOST",
        "http://localhost:11434",
        _ollama,
        listing="/api/tags",
        keyless=True,
    ),
    "openrouter": Provider(
        "OpenRouter",
        "OPENROUTER_API_KEY",
        "OPENROUTER_API_BASE",
        "https://openrouter.ai/api/v1",
        _openrouter,
    ),
    "azure_openai": Provider(
        "Azure OpenAI",
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        "",
        _azure,
        listing=None,
        extras=("AZURE_OPENAI_AD_TOKEN", "OPENAI_API_VERSION"),
    ),
    "compatible": Provider(
        "Another server, compatible with OpenAI",
        "COMPATIBLE_API_KEY",
        "COMPATIBLE_BASE_URL",
        "",
        _compatible,
        keyless=True,
    ),
}
