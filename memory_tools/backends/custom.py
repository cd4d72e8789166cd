"""`module:factory`: your own function, which returns a backend or a context manager of one."""

import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    contextmanager,
)
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, IndexConfig

from memory_tools.backends import first_start, lock_folder
from memory_tools.base.errors import SettingsError, describe
from memory_tools.settings import Settings
from memory_tools.store.store import Store


def is_factory(choice: str) -> bool:
    return re.fullmatch(r"[\w.]+:[A-Za-z_]\w*", choice) is not None


@contextmanager
def store(name: str, settings: Settings, index: IndexConfig | None) -> Iterator[Store]:
    with _made_by(name, BaseStore, settings) as inner:
        yield Store(inner, lock_folder(settings))


def checkpointer(name: str, settings: Settings) -> AbstractContextManager[Any]:
    return _made_by(name, BaseCheckpointSaver, settings)


@contextmanager
def _made_by(name: str, kind: type, settings: Settings) -> Iterator[Any]:
    if str(Path.cwd()) not in sys.path:  # an installed command does not look in the current folder
        sys.path.append(str(Path.cwd()))
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(
            f"Cannot import {name}: {describe(error)}. Check the name, and run from its folder."
        ) from error
    is_async = SettingsError(
        f"{name} is async, and the assistant needs a synchronous backend. Make it a plain "
        "function that returns the object or a `with` context manager."
    )
    if inspect.iscoroutinefunction(factory) or inspect.isasyncgenfunction(factory):
        raise is_async
    with ExitStack() as opened:
        with first_start(settings):
            made = factory()
            if isinstance(made, AbstractContextManager):
                made = opened.enter_context(made)
            elif isinstance(made, AbstractAsyncContextManager) and not isinstance(made, kind):
                raise is_async
        if not isinstance(made, kind):
            raise SettingsError(f"{name} gave a {type(made).__name__}. Return a {kind.__name__}.")
        yield made
