"""The databases, a file for each kind, and here what several need. `opening` chooses one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from memory_tools.base.errors import SettingsError
from memory_tools.settings import Settings


def strict_serializer() -> JsonPlusSerializer:
    """By default, reading a checkpoint builds whatever Python object the checkpoint names."""
    return JsonPlusSerializer(allowed_msgpack_modules=None)


def lock_folder(settings: Settings) -> Path:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings.home / "locks"


@contextmanager
def first_start(settings: Settings) -> Iterator[None]:
    """Two processes that start at once would both try to create the tables."""
    with FileLock(lock_folder(settings) / "setup.lock", timeout=60):
        yield


@contextmanager
def reading_url(server: str) -> Iterator[None]:
    """A driver's complaint about a URL may quote the password, so we do not pass it on."""
    try:
        yield
    except Exception:
        raise SettingsError(
            f"The {server} URL cannot be read. Check it, and percent-encode the password."
        ) from None
