"""The embedder that the settings name, loaded when the first text needs it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from langchain.embeddings import init_embeddings
from langchain_core.embeddings import Embeddings

from memory_tools.models import hosted
from memory_tools.models.failures import explained

_CHARACTERS_READ = 4_000  # hosted embedders refuse long texts


class Embedder(Embeddings):
    def __init__(self, choice: str | Embeddings, cache_folder: Path, timeout: float) -> None:
        self._choice = choice
        self._cache_folder = cache_folder
        self._timeout = timeout
        self._this_thread = threading.local()

    @cached_property
    def name(self) -> str:
        """Stored beside each vector, since vectors of different models cannot be compared."""
        if isinstance(self._choice, str):
            return "local:multilingual-minilm" if self._choice == "local" else self._choice
        # An object has no name that we can trust, so we know it by its answer to a fixed text.
        vector = self.embed_query("Remembrancer knows an embedder by this sentence.")
        largest = sorted(range(len(vector)), key=vector.__getitem__)[-4:]
        return f"{type(self._choice).__name__}:{len(vector)}:{sorted(largest)}"

    def embed_query(self, text: str) -> list[float]:
        with explained("embedder", "EMBEDDINGS"):
            return self._model.embed_query(text[:_CHARACTERS_READ])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        ready = getattr(self._this_thread, "ready", {})
        if all(text in ready for text in texts):
            return [ready[text] for text in texts]
        with explained("embedder", "EMBEDDINGS"):
            return self._model.embed_documents([text[:_CHARACTERS_READ] for text in texts])

    @contextmanager
    def ahead(self, texts: list[str]) -> Iterator[None]:
        """Embed these now, for the store to ask for inside the block.

        A store embeds in the middle of a write, while its locks keep everyone else waiting.
        """
        self._this_thread.ready = dict(zip(texts, self.embed_documents(texts), strict=True))
        try:
            yield
        finally:
            self._this_thread.ready = {}

    @cached_property
    def _model(self) -> Embeddings:
        if isinstance(self._choice, Embeddings):
            return self._choice
        if self._choice == "local":
            from memory_tools.models.local import minilm  # slow to import, and not always needed

            return minilm.load(self._cache_folder)
        options: dict[str, Any] = {}
        if self._choice.startswith("openai:"):
            # Left on, this check sends token ids, which compatible servers cannot read.
            options = {"check_embedding_ctx_length": False, "timeout": self._timeout}
            options |= hosted.openai_key()
        with hosted.setting_up("EMBEDDINGS", "local, none or openai:text-embedding-3-small"):
            return init_embeddings(self._choice, **options)
