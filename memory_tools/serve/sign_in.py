"""Whether the web app asks people to sign in. It is set up as Streamlit's own, in secrets.toml."""

from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.errors import StreamlitSecretNotFoundError

from memory_tools import Assistant, SettingsError

_NEEDED = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")


def public_host() -> str | None:
    """The app's own name according to the sign-in settings, or None if there are none."""
    try:
        section = st.secrets.get("auth")
    except StreamlitSecretNotFoundError:
        if not any(Path(file).exists() for file in st.get_option("secrets.files")):
            return None
        # A typing mistake must not turn sign-in off.
        raise SettingsError("Cannot read .streamlit/secrets.toml. Correct its TOML.") from None
    if section is None:
        return None
    if missing := [name for name in _NEEDED if not section.get(name)]:
        raise SettingsError(f"[auth] in .streamlit/secrets.toml lacks {missing[0]}. Add it.")
    if not find_spec("authlib"):
        raise SettingsError("Sign-in needs a package. Run `uv sync --extra auth --inexact`.")
    if host := urlsplit(section["redirect_uri"]).hostname:
        return str(host)
    raise SettingsError("redirect_uri in .streamlit/secrets.toml is not a URL. Correct it.")


def required() -> bool:
    return public_host() is not None


def refuse_guarded_data(assistant: Assistant) -> None:
    """For an app with no sign-in, in which anyone can be any user."""
    if assistant.access.is_guarded() and not assistant.settings.no_sign_in:
        raise SettingsError(
            "This data is used with sign-in, and here there is no .streamlit/secrets.toml. Start "
            "from the folder that has it, or pass `--no-sign-in` to let anyone open any user."
        )


def explaining_failures(app: ASGIApp) -> ASGIApp:
    """Streamlit gives a bare error if the provider is down, and none if it refuses."""

    async def explained(scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_back(message: Message) -> None:
            nonlocal replaced
            if message["type"] == "http.response.start":
                if replaced := message["status"] >= 400:
                    await RedirectResponse("/?sign_in=unreachable")(scope, receive, send)
                elif scope["path"] == "/oauth2callback":  # the page drops this if it worked
                    # The provider sends people here after signing out too, with nothing to say.
                    news = b"refused" if scope["query_string"] else b"out"
                    others = [pair for pair in message["headers"] if pair[0] != b"location"]
                    message["headers"] = [*others, (b"location", b"/?sign_in=" + news)]
            if not replaced:
                await send(message)

        watched = scope.get("path") in ("/auth/login", "/oauth2callback")
        await app(scope, receive, send_back if watched else send)

    return explained
