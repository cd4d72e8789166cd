"""For lesson 9: `%%app`, which writes a cell into your app, and a way to try the app unseen."""

import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from unittest.mock import patch

import streamlit as st
from IPython.core.error import UsageError
from IPython.core.magic import register_cell_magic
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest

import course
import parts
import sources

FOLDER = sources.FOLDER / "my_assistant"
PARTS = ("start", "user", "chats", "history", "turn", "question", "memories")
"""In the order in which they stand in app.py."""

_CONFIG = """\
[server]
address = "localhost"  # users are picked by name, so no other computer may connect
showEmailPrompt = false

[client]
toolbarMode = "minimal"

[browser]
gatherUsageStats = false
"""
_written: dict[str, str] = {}
# It warns that a notebook is not a Streamlit app.
logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True


def start() -> None:
    """Put your agent, and what it runs on, in the app's folder."""
    _write("agent.py", sources.agent_after(8))
    _write(".streamlit/config.toml", _CONFIG)
    for name in ("parts.py", "embedded.py"):
        _write(name, (sources.FOLDER / name).read_text("utf-8"))


@register_cell_magic
def app(part: str, code: str) -> None:
    """`%%app turn` makes the rest of its cell that part of app.py, in place of what was there."""
    if part.strip() not in PARTS:
        raise UsageError(f"After %%app, name one of these parts: {', '.join(PARTS)}.")
    _written[part.strip()] = code.strip("\n")
    _write("app.py", "\n\n".join(_written[name] for name in PARTS if name in _written) + "\n")


def visit() -> AppTest:
    """A first visit to a copy of your app, with no data and with the parrot as its model."""
    copy = Path(tempfile.mkdtemp(dir=course.SCRATCH))
    for name in ("app.py", "agent.py"):
        shutil.copy(FOLDER / name, copy)
    sys.modules.pop("agent", None)
    st.cache_resource.clear()
    parts.chat_model = lambda name: parts.Parrot()
    return AppTest.from_file(copy / "app.py", default_timeout=600).run()


def text_on(block: object) -> str:
    """All that `st.text` has put on a page, or in a part of it such as `page.sidebar`."""
    return "\n".join(text.value for text in block.text)


@contextmanager
def drawn() -> Iterator[list[str]]:
    """Every text that the app draws meanwhile, even one that it then draws over."""
    texts: list[str] = []
    draw = DeltaGenerator.text

    def record(place: DeltaGenerator, body: str, **options: Any) -> DeltaGenerator:
        texts.append(body)
        return draw(place, body, **options)

    with patch.object(DeltaGenerator, "text", record):
        yield texts


def check(scenario: Callable[[AppTest], object], hint: str) -> None:
    """Play a scenario on a first visit. If your app raises an error, that is the hint."""
    page = visit()
    try:
        solved = scenario(page)
    except LookupError:  # it looked for a widget that is not there
        solved = False
    errors = [f"Your app failed: {error.message}" for error in page.exception]
    course.check(solved and not errors, errors[0] if errors else hint)


def _write(name: str, text: str) -> None:
    """A file that you have edited yourself is set aside, never overwritten."""
    path, record = FOLDER / name, FOLDER / ".as-written" / name
    if path.exists() and not (record.exists() and record.read_bytes() == path.read_bytes()):
        aside = path.rename(path.with_stem(f"{path.stem}-{datetime.now(UTC):%Y%m%d-%H%M%S}"))
        print(f"You had edited {name}. Your version is now {aside.name}.")
    for file in (path, record):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
