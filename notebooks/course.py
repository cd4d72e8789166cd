"""The few helpers that the lessons share. None of them has anything to do with memory."""

import atexit
import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.display import Markdown, display
from langchain_core.language_models import BaseChatModel

import parts
import sources
from memory_tools.testing import Request, ScriptedModel

_real_model: BaseChatModel | None = None

SCRATCH = Path(tempfile.mkdtemp(prefix="lesson-"))
"""A folder for this lesson alone, deleted when the kernel stops."""
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
sys.path.insert(0, str(SCRATCH))

# Whatever your own settings say, a lesson's assistant works in the scratch folder.
_yours = parts.load_settings()  # first, for a key that you keep in your own data folder
os.environ |= {name: _yours.variable(name) for name in _yours.from_files}
os.environ |= {
    "REMEMBRANCER_HOME": str(SCRATCH / "assistant"),
    "REMEMBRANCER_STORE": "sqlite",
    "REMEMBRANCER_CHECKPOINTER": "sqlite",
    "REMEMBRANCER_EMBEDDINGS": "local",
    "REMEMBRANCER_NAMESPACE": "{tenant_id}:{user_id}:memories",
    "REMEMBRANCER_TENANT": "users",
    "REMEMBRANCER_THREAD_TTL": "never",
}


def use_model(name: str | None) -> None:
    """Choose the embedded model ("local"), a provider's ("openai:gpt-6-luna") or None."""
    global _real_model
    _real_model = parts.chat_model(name) if name else None
    print(f"Using {name}." if name else "Using the scripted model: no key is needed.")


def model(*script: Any) -> BaseChatModel:
    """The real model if you chose one. Otherwise one that takes these steps, one for each call."""
    return _real_model or ScriptedModel(script=list(script))


def answer_if_told(word: str) -> Callable[[Request], str]:
    """A step that can answer only if `word` is in what it was sent, as a real model could."""
    return lambda request: f"It is {word}." if word in request.text else "I don't know."


def carry_on(after: int) -> None:
    """Make your agent, as that lesson left it, the module `so_far`."""
    (SCRATCH / "so_far.py").write_text(sources.agent_after(after), "utf-8")
    sys.modules.pop("so_far", None)
    importlib.invalidate_caches()


def source(file: str, name: str, first: str = "", last: str = "") -> None:
    """Show lines of the product, read from its source just now."""
    path = Path("memory_tools", file).as_posix()
    code = sources.excerpt(sources.FOLDER.parent / path, name, first, last)
    display(Markdown(f"`{name}` in [{path}](../{path}):\n\n```python\n{code}\n```"))


def show(messages: list[Any]) -> None:
    for message in messages:
        calls = [f"{call['name']}({call['args']})" for call in getattr(message, "tool_calls", [])]
        print(f"{message.type:>6}: {message.text}{' '.join(calls)}")


def claim(holds: object, statement: str) -> None:
    """Something the lesson says is true. A real model may go its own way; the script may not."""
    if not holds and not _real_model:
        raise AssertionError(f"No longer true: {statement}")
    print(f"✔ {statement}" if holds else f"Your model did otherwise. We expected: {statement}")


def check(solved: object, hint: str) -> None:
    print("✔ Solved." if solved else f"Not yet. {hint}")
