"""Our errors. Each message names the cause and the next step, and is safe to show to a user."""

import logging
import os
import re
import traceback
from collections.abc import Mapping

_secrets: set[str] = set()


class RemembrancerError(Exception):
    """The base of all our errors."""

    thread: str | None = None
    """When a turn fails: the thread that kept the user's message, ready for `retry`."""


class InputError(RemembrancerError, ValueError):
    """A message, fact, id or date that cannot be accepted."""


class SecretError(InputError):
    """A fact that holds a password, a key or a card number."""


class ConflictError(InputError):
    """A change that was made from a chat or a memory as it no longer is."""


class NotFoundError(RemembrancerError, LookupError):
    """This user has no such memory, thread or open question."""


class SettingsError(RemembrancerError):
    """A setting is wrong or missing."""


class ModelError(RemembrancerError):
    """The chat model or the embedder failed."""


class StorageError(RemembrancerError):
    """The store or the checkpointer failed."""


class UncleanError(StorageError):
    """Something is deleted, but could not yet be cleared out of the files."""


class BusyError(RemembrancerError):
    """Another tab or process is working on the same thread or memories."""


def hide_secrets(variables: Mapping[str, str]) -> None:
    """From now on, `describe` masks the keys and the passwords among these variables."""
    for name, value in variables.items():
        if name.endswith(("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")) and len(value) >= 6:
            _secrets.add(value)
        if password := re.search(r"://[^:/]*:(.{4,})@", value):
            _secrets.add(password[1])


def describe(error: BaseException) -> str:
    """A library's error as one short line, with no key or URL in it."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    text = re.sub(r"\w[\w+]*://\S+", "[URL]", lines[0])
    hide_secrets(os.environ)
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    return text[:300].rstrip(". ")


def log_failure(log: logging.Logger, what: str, error: BaseException) -> None:
    """Log an error's kind and where it was raised. Not its message, which may quote a user."""
    lines, cause = [what], error
    while True:
        lines += [f"{type(cause).__name__}, raised at:", *traceback.format_tb(cause.__traceback__)]
        if cause.__cause__ is None:
            break
        cause = cause.__cause__
    level = logging.WARNING if isinstance(error, RemembrancerError) else logging.ERROR
    log.log(level, "%s", "\n".join(line.rstrip() for line in lines))
