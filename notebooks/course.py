"""The few helpers that the lessons share. None of them has anything to do with memory."""

import atexit
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dotenv import load_dotenv
from langchain.chat_models import init_chat_model
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from memory_tools.settings import load_settings
from memory_tools.testing import Request, ScriptedModel

load_dotenv(Path(__file__).parent.parent / ".env", encoding="utf-8-sig")  # your key, if any
_CACHE = load_settings().cache
_real_model: str | None = None

SCRATCH = Path(tempfile.mkdtemp(prefix="lesson-"))
"""A folder for this lesson alone, deleted when the kernel stops."""
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

# Whatever your own settings say, a lesson's assistant works in the scratch folder.
os.environ |= {
    "REMEMBRANCER_HOME": str(SCRATCH / "assistant"),
    "REMEMBRANCER_STORE": "sqlite",
    "REMEMBRANCER_CHECKPOINTER": "sqlite",
    "REMEMBRANCER_EMBEDDINGS": "local",
    "REMEMBRANCER_NAMESPACE": "{tenant_id}:{user_id}:memories",
    "REMEMBRANCER_THREAD_TTL": "never",
}


def use_model(name: str | None) -> None:
    """Name a real model, such as "openai:gpt-6-luna", or None for the scripted one."""
    global _real_model
    _real_model = name
    print(f"Using {name}." if name else "Using the scripted model: no key is needed.")


def model(*script: Any) -> BaseChatModel:
    """The real model if you chose one. Otherwise one that takes these steps, one for each call."""
    return init_chat_model(_real_model) if _real_model else ScriptedModel(script=list(script))


def answer_if_told(word: str) -> Callable[[Request], str]:
    """A step that can answer only if `word` is in what it was sent, as a real model could."""
    return lambda request: f"It is {word}." if word in request.text else "I don't know."


def embedder() -> Embeddings:
    """A real multilingual embedder with 384 dimensions. The first call ever downloads 471 MB."""
    warnings.filterwarnings("ignore", "IProgress not found")  # about a bar that we do not use
    from memory_tools.models.local import minilm

    return minilm.load(_CACHE)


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
