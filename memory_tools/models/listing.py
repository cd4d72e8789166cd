"""Asks a server which models it has."""

import json
from typing import Any
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

from memory_tools.base.failures import explained
from memory_tools.models.providers import Connection

_MOST_PAGES = 100


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def list_models(to: Connection) -> list[str]:
    """The names of the models that a server offers. Empty if its provider has no such list."""
    if not to.about.listing:
        return []
    to, names, query = to.checked(), set[str](), dict[str, str]()
    try:
        for _ in range(_MOST_PAGES):
            page = _page(to, query)
            names.update(map(_name, page.get("data") or page.get("models") or []))
            if (following := _next_page(to, page)) in ({}, query):
                break
            query = following
    except Exception as error:
        raise explained(error, "list of models", to.account) from error
    return sorted(names)


def _page(to: Connection, query: dict[str, str]) -> dict[str, Any]:
    lines = to.about.key_header.format(to.key).splitlines() if to.key else []
    headers = dict(line.split(": ", 1) for line in lines)
    url = f"{to.url}{to.about.listing}?{urlencode(query)}".rstrip("?")
    with build_opener(_NoRedirects).open(Request(url, headers=headers), timeout=10) as response:
        page = json.loads(response.read(20_000_000))
    if isinstance(page, list):
        return {"data": page}
    if not isinstance(page, dict) or page.get("error"):  # LM Studio's answer to a wrong path
        raise ValueError("Unexpected response")
    return page


def _next_page(to: Connection, page: dict[str, Any]) -> dict[str, str]:
    if page.get("has_more"):
        last = page.get("last_id") or _name(page["data"][-1])
        return {"after_id" if to.provider == "anthropic" else "after": last}
    return {"pageToken": token} if (token := page.get("nextPageToken")) else {}


def _name(model: Any) -> str:
    name = model.get("id") or model["name"] if isinstance(model, dict) else model
    return str(name).removeprefix("models/")
