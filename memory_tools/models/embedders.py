"""The embedder that the settings name."""

from langchain_core.embeddings import Embeddings

from memory_tools.models import hosted
from memory_tools.settings import Settings
from memory_tools.store.embedder import Embedder


def open_embedder(choice: str | Embeddings, settings: Settings) -> Embedder | None:
    """Nothing is loaded, or downloaded, until the first text needs it."""
    if not isinstance(choice, str):
        return Embedder.of(choice)
    if choice == "none":
        return None
    if choice == "local":
        return Embedder(lambda: _local(settings), "local:multilingual-minilm")
    to = hosted.embedder_connection(choice, settings)
    return Embedder(lambda: hosted.embedder(choice, settings), choice, to.account if to else None)


def _local(settings: Settings) -> Embeddings:
    from memory_tools.models.local import minilm  # slow to import, and not always needed

    return minilm.load(settings.cache)
