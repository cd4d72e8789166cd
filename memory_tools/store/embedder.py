"""Any embedding model, made safe for a store: named, loaded late, and given texts that it takes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from langchain_core.embeddings import Embeddings
from langgraph.store.base.embed import EmbeddingsLambda
from numpy.typing import NDArray

from memory_tools.base.credentials import masked
from memory_tools.base.errors import RemembrancerError
from memory_tools.base.failures import Account, explained, is_too_long, patiently, refuses_the_text

_CHARACTERS_READ = 4_000  # hosted embedders refuse long texts
_SHORTEST_TRIED = 200


class Tokens(NamedTuple):
    words: list[str]
    """For each token, the word that it is part of."""
    vectors: NDArray[np.float32]


@runtime_checkable
class TokenVectors(Protocol):
    def token_vectors(self, texts: Iterable[str], budget: int) -> list[Tokens]:
        """For the first text, and as many more as make up to `budget` tokens."""


class Embedder(Embeddings):
    def __init__(
        self, load: Callable[[], Embeddings], name: str = "", account: Account | None = None
    ) -> None:
        """`load` is called when the first text needs the model."""
        self._load, self._name = load, name
        self._account = account or Account(model="REMEMBRANCER_EMBEDDINGS")
        self._ready: dict[str, list[float]] = {}

    @staticmethod
    def of(model: Embeddings) -> "Embedder":
        return model if isinstance(model, Embedder) else Embedder(lambda: model)

    @cached_property
    def name(self) -> str:
        """Stored beside each vector, since vectors of different models cannot be compared."""
        if self._name:
            return self._name
        # An object has no name that we can trust, so we know it by its answer to a fixed text.
        vector = self.embed_query("Remembrancer knows an embedder by this sentence.")
        largest = sorted(range(len(vector)), key=vector.__getitem__)[-4:]
        return f"{type(self._model).__name__}:{len(vector)}:{sorted(largest)}"

    def embed_query(self, text: str) -> list[float]:
        if ready := self.ready([text]):
            return ready[0]
        with self._explained():
            return _fitting(self._model.embed_query, _readable(text))

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if (ready := self.ready(texts)) is not None:
            return ready
        texts = list(map(_readable, texts))
        with self._explained():
            try:
                return patiently(lambda: self._model.embed_documents(texts))
            except Exception as error:
                if not refuses_the_text(error):
                    raise
            return [_fitting(lambda t: self._model.embed_documents([t])[0], text) for text in texts]

    def reopen(self) -> None:
        """Load the model again when it is next needed, since its address may have changed."""
        vars(self).pop("_model", None)

    @property
    def by_token(self) -> TokenVectors | None:
        """The model, if it can give a vector for each token. Only our own can."""
        return self._model if isinstance(self._model, TokenVectors) else None

    @contextmanager
    def ahead(self, texts: Sequence[str], queries: Sequence[str]) -> Iterator[None]:
        """Embed these now, so that inside the block they cost no time."""
        vectors = [*self.embed_documents(list(texts)), *map(self.embed_query, queries)]
        made = dict(zip([*texts, *queries], vectors, strict=True))
        new = {text: vector for text, vector in made.items() if text not in self._ready}
        self._ready.update(new)
        try:
            yield
        finally:
            for text in new:
                self._ready.pop(text, None)

    def ready(self, texts: Sequence[str]) -> list[list[float]] | None:
        """Their vectors, if all have been embedded ahead."""
        vectors = list(filter(None, map(self._ready.get, texts)))
        return vectors if len(vectors) == len(texts) else None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RemembrancerError:
            raise
        except Exception as error:
            raise explained(error, "embedder", self._account) from error

    @cached_property
    def _model(self) -> Embeddings:
        return self._load()


def embedder_of(store: Any) -> Embedder | None:
    """The model of a store's index, if we can call it.

    No store gives its vectors back. So we embed a text first, and leave the vector for the store.
    """
    theirs = getattr(store, "embeddings", None)
    if isinstance(theirs, Embedder | _Reusing):
        return theirs if isinstance(theirs, Embedder) else theirs.ours
    if not theirs or (isinstance(theirs, EmbeddingsLambda) and not hasattr(theirs, "func")):
        return None
    reusing = _Reusing(theirs)
    with suppress(AttributeError):
        store.embeddings = reusing
    return reusing.ours


class _Reusing(Embeddings):
    """Somebody else's model, unchanged but for the texts that we have just had it embed."""

    def __init__(self, theirs: Embeddings) -> None:
        self.theirs, self.ours = theirs, Embedder(lambda: theirs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("theirs"), name)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self.ours.ready(texts) or self.theirs.embed_documents(texts)

    def embed_query(self, text: str) -> list[float]:
        return (self.ours.ready([text]) or [self.theirs.embed_query(text)])[0]

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        return self.ours.ready(texts) or await self.theirs.aembed_documents(texts)

    async def aembed_query(self, text: str) -> list[float]:
        return (self.ours.ready([text]) or [await self.theirs.aembed_query(text)])[0]


def _readable(text: str) -> str:
    """It may be on a server, so it gets no secret, not even one that was saved on purpose."""
    return masked(text[: 2 * _CHARACTERS_READ])[:_CHARACTERS_READ]


def _fitting(embed: Callable[[str], list[float]], text: str) -> list[float]:
    """One text that a server refuses must not stop every search. It gets zeros, for no vector."""
    try:
        return embed(text)
    except Exception as error:
        if not refuses_the_text(error):
            raise
        if is_too_long(error) and len(text) > _SHORTEST_TRIED:  # other servers would have cut it
            return _fitting(embed, text[: len(text) // 2])
    return [0.0] * len(embed("A test"))  # which raises if it is not the text that is at fault
