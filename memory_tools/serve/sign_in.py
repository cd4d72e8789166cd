"""Whether the web app asks people to sign in. It is set up as Streamlit's own, in secrets.toml."""

from importlib.util import find_spec
from urllib.parse import urlsplit

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from memory_tools import SettingsError

_NEEDED = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")


def public_host() -> str | None:
    """The app's own name according to the sign-in settings, or None if there are none."""
    try:
        section = st.secrets.get("auth")
    except StreamlitSecretNotFoundError as error:
        if "No secrets found" in str(error):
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
