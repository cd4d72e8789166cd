"""Four memories behind one interface. Those that use an embedder have the same embedder."""

import os
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

import bm25s
import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS
from langchain_core.embeddings import Embeddings
from langgraph.store.memory import InMemoryStore

from common import remember, scratch
from locomo import Item
from memory_tools import Assistant
from memory_tools.models.local import minilm
from memory_tools.settings import load_settings


class Contender(Protocol):
    name: str

    def add(self, user: str, items: Sequence[Item], chat: bool = False) -> None: ...

    def search(self, user: str, query: str, chat: bool = False) -> list[str]:
        """The texts of the top ten."""


def embedder() -> Embeddings:
    return minilm.load(load_settings().cache)


class Ours:
    name = "Remembrancer"

    def __init__(self, assistant: Assistant) -> None:
        self.assistant = assistant

    def add(self, user: str, items: Sequence[Item], chat: bool = False) -> None:
        handle = self.assistant.user(user)
        if not chat:
            remember(handle, ({"fact": item.text, "date": item.at.isoformat()} for item in items))
            return
        for at, group in groupby(items, key=lambda item: item.at):
            handle.threads.add(((item.role, item.text) for item in group), at=at)

    def search(self, user: str, query: str, chat: bool = False) -> list[str]:
        handle = self.assistant.user(user)
        if chat:
            return [message.text for message in handle.threads.search(query, limit=10)]
        return [memory.fact for memory in handle.memories.recall(query, limit=10)]


class VectorsOnly:
    name = "LangGraph `InMemoryStore`"

    def __init__(self) -> None:
        self.store = InMemoryStore(index={"embed": embedder(), "dims": 384, "fields": ["text"]})

    def add(self, user: str, items: Sequence[Item], chat: bool = False) -> None:
        for item in items:
            self.store.put((user,), uuid.uuid4().hex, {"text": item.text})

    def search(self, user: str, query: str, chat: bool = False) -> list[str]:
        return [hit.value["text"] for hit in self.store.search((user,), query=query, limit=10)]


class KeywordsOnly:
    name = "BM25, stemmed"

    def __init__(self) -> None:
        self.indexes: dict[str, bm25s.BM25] = {}
        self.options = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}

    def add(self, user: str, items: Sequence[Item], chat: bool = False) -> None:
        texts = [item.text for item in items]
        self.indexes[user] = bm25s.BM25(corpus=texts)
        self.indexes[user].index(bm25s.tokenize(texts, **self.options), show_progress=False)

    def search(self, user: str, query: str, chat: bool = False) -> list[str]:
        asked = bm25s.tokenize(query, **self.options)
        return list(self.indexes[user].retrieve(asked, k=10, show_progress=False).documents[0])


class Mem0:
    def __init__(self, folder: Path) -> None:
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
        from fastembed import SparseTextEmbedding
        from mem0 import Memory
        from mem0.utils import spacy_models

        store = {"path": str(folder / "qdrant"), "embedding_model_dims": 384}
        config: dict[str, Any] = {
            "vector_store": {"provider": "qdrant", "config": store},
            "embedder": {"provider": "langchain", "config": {"model": embedder()}},
            "llm": {"provider": "openai", "config": {"api_key": "never used: infer=False"}},
            "history_db_path": str(folder / "history.db"),
        }
        self.memory = Memory.from_config(config)
        # Its BM25 "model" is only a list of stop words. We supply NLTK's, so nothing is fetched.
        (folder / "english.txt").write_text("\n".join(STOPWORDS_EN_PLUS))
        bm25 = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(folder))
        self.memory.vector_store._bm25_encoder = bm25
        has_spacy = find_spec("en_core_web_sm") is not None
        spacy_models._load_failed_full = spacy_models._load_failed_lemma = not has_spacy
        self.name = f"mem0 {version('mem0ai')} (BM25 on, spaCy {'on' if has_spacy else 'off'})"

    def add(self, user: str, items: Sequence[Item], chat: bool = False) -> None:
        messages = [{"role": "user", "content": item.text} for item in items]
        self.memory.add(messages, user_id=user, infer=False)

    def search(self, user: str, query: str, chat: bool = False) -> list[str]:
        found = self.memory.search(query, top_k=10, filters={"user_id": user}, threshold=0)
        return [hit["memory"] for hit in found["results"]]


@contextmanager
def contenders() -> Iterator[tuple[Ours, VectorsOnly, Mem0, Path]]:
    """The three, empty, and our data folder."""
    with scratch(embeddings="local") as (assistant, home), tempfile.TemporaryDirectory() as folder:
        mem0 = Mem0(Path(folder))
        yield Ours(assistant), VectorsOnly(), mem0, home
        mem0.memory.vector_store.client.close()
