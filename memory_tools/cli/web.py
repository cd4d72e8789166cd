"""Starts the web app, with Streamlit's open defaults closed."""

import ipaddress
import socket
from contextlib import suppress
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.web.bootstrap import load_config_options

from memory_tools import Assistant, SettingsError, StorageError
from memory_tools.cli import terminal
from memory_tools.serve import sign_in

_LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]
# The pages never write an image from a reply or a fact. If one did, the browser would refuse it.
_POLICY = "img-src 'self' data: blob:; media-src 'self'; frame-ancestors 'none'"

_CONFIG: dict[str, Any] = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,  # five times a second during a reply, it would starve the turn
    "server.fileWatcherType": "none",
    "server.showEmailPrompt": False,
    "theme.headingFont": "serif",
    "theme.baseRadius": "0.6rem",
    "theme.light.primaryColor": "#1f6f66",
    "theme.light.backgroundColor": "#fcfaf6",
    "theme.light.secondaryBackgroundColor": "#f2eee5",
    "theme.light.textColor": "#26292b",
    "theme.light.linkColor": "#1f6f66",
    "theme.dark.primaryColor": "#2f8f83",
    "theme.dark.backgroundColor": "#16191a",
    "theme.dark.secondaryBackgroundColor": "#212628",
    "theme.dark.textColor": "#e9e5dc",
    "theme.dark.linkColor": "#74cabe",
}


def serve(host: str, port: int | None, other_names: list[str]) -> None:
    settings = terminal.settings()  # a wrong one is better reported here than in a browser
    config = _CONFIG | {"server.address": host} | ({"server.port": port} if port else {})
    load_config_options(config)  # or reading the sign-in settings would fix another [server] part
    public_name = sign_in.public_host()
    if not (public_name or settings.no_sign_in or _is_loopback(host)):
        raise SettingsError(
            f"On {host}, anyone who reaches the app could read any user's memories. Set up "
            "sign-in (see docs/deployment.md), or pass --no-sign-in if you mean it."
        )
    _check_address(host, port)
    if not public_name:
        with (
            suppress(StorageError),
            Assistant.open(settings=settings) as assistant,
        ):  # the page explains a fault
            sign_in.refuse_guarded_data(assistant)
    # Checking the Host header stops a web page from reaching us through a name of its own.
    hosts = [*_LOOPBACK_NAMES, host, public_name or host, *other_names]
    middleware = [Middleware(TrustedHostMiddleware, allowed_hosts=hosts), Middleware(_with_policy)]
    middleware += [Middleware(_own_pages_only, hosts), Middleware(sign_in.explaining_failures)]
    # Unless it is told its names, Streamlit asks a service on the internet for its address.
    config["server.corsAllowedOrigins"] = hosts
    if host in ("0.0.0.0", "::"):
        config["browser.serverAddress"] = public_name or [*other_names, "localhost"][0]
    st.App(str(files("memory_tools.app") / "main.py"), middleware=middleware).run(config=config)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_address(host: str, port: int | None) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise SettingsError(
            f"Cannot listen on {host}{f':{port}' if port else ''}: {reason}. "
            "Choose another --host or --port."
        ) from None


def _own_pages_only(app: ASGIApp, hosts: list[str]) -> ASGIApp:
    """Streamlit would refuse another site's page too, but only after asking for its address."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "websocket" else Headers()
        origin = urlsplit(headers.get("origin", ""))
        if (
            "origin" in headers
            and origin.netloc != headers["host"]
            and origin.hostname not in hosts
        ):
            await send({"type": "websocket.close", "code": 1008})
        else:
            await app(scope, receive, send)

    return guarded


def _with_policy(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        await app(scope, receive, send_with_policy)

    return guarded
