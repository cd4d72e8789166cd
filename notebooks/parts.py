"""The ready-made parts that your agent runs on: a chat model, an embedder and SQLite."""

import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from dotenv import find_dotenv, load_dotenv
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk

from memory_tools.backends.sqlite import driver_with_extensions
from memory_tools.models.opening import open_chat_model
from memory_tools.settings import load_settings
from memory_tools.testing import Request, ScriptedModel, call

load_dotenv(find_dotenv(), encoding="utf-8-sig")  # your key, if any


def chat_model(name: str | None) -> BaseChatModel:
    """A model by its name: "local", "provider:model", or None for the parrot.

    For a provider this is LangChain's `init_chat_model`, with plainer errors.
    """
    if name is None:
        return Parrot()
    model = open_chat_model(load_settings(model=name))
    if name.partition(":")[0] != "local":
        return model
    from embedded import EmbeddedModel  # slow to import

    return EmbeddedModel(llama=model.llama)


def embedder() -> Embeddings:
    """A real multilingual embedder with 384 dimensions. The first call ever downloads 471 MB."""
    from memory_tools.models.local import minilm  # slow to import

    return minilm.load(load_settings().cache)


def vector_sqlite() -> ModuleType:
    """`sqlite3`, or a twin of it if this Python's cannot load the extension for vectors."""
    return driver_with_extensions()


class Parrot(ScriptedModel):
    """Plays a model by three rules, so that you can try your app with no key.

    "Forget ..." forgets the memory that shares most words with it, a question is answered with
    the memories in the prompt, and anything else is saved.
    """

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        self.script = [_by_rule]
        return super()._stream(messages, *args, **kwargs)


def _by_rule(request: Request) -> Any:
    last = request.messages[-1]
    if isinstance(last, ToolMessage):
        return f"My tool says: {last.text}"
    known = dict(re.findall(r"^\[(\w+)\] (.+)$", request.messages[0].text, re.MULTILINE))
    if last.text.lower().startswith(("forget", "забудь", "oublie")):
        shared = {id: len(_words(fact) & _words(last.text)) for id, fact in known.items()}
        if not any(shared.values()):
            return "No memory has any of those words."
        return call("forget_memory", id=max(shared, key=shared.get))
    if "?" in last.text or not last.text.strip():
        return f"I am only a parrot. I was told: {', '.join(known.values()) or 'nothing'}"
    return call("save_memory", fact=last.text)


def _words(text: str) -> set[str]:
    """Without their endings."""
    return {word[:4] for word in re.findall(r"\w{3,}", text.lower())}
