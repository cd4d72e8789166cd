"""Opens the store, the checkpointer and the models, and hands out a handle for each user."""

import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from weakref import WeakSet

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, IndexConfig

from memory_tools import backends
from memory_tools.agent.graph import Agent, build_agent
from memory_tools.agent.turn import Turn
from memory_tools.identity import Context, decode, encode
from memory_tools.models.chat import open_chat_model
from memory_tools.models.embedder import Embedder
from memory_tools.settings import Settings, load_settings
from memory_tools.threads.checkpoints import Checkpoints
from memory_tools.user import User

_MOST_USERS_LISTED = 1_000


class Assistant:
    """Get one from `Assistant.open`. It is safe to share between threads."""

    @classmethod
    def open(
        cls,
        *,
        model: str | BaseChatModel | None = None,
        embeddings: str | Embeddings | None = None,
        store: str | BaseStore | None = None,
        checkpointer: str | BaseCheckpointSaver[str] | None = None,
        home: str | Path | None = None,
        allow_download: bool | None = None,
    ) -> Self:
        """Settings come from the environment; whatever is passed here wins over its setting.

        Models load on first use. A store or checkpointer that you pass stays yours to close.
        """
        name = model if isinstance(model, str) else None
        settings = load_settings(model=name, home=home, allow_download=allow_download)
        store = settings.store if store is None else store
        if checkpointer is None:
            checkpointer = settings.checkpointer or backends.checkpointer_for(store)
        chat_model = model if isinstance(model, BaseChatModel) else None
        return cls(settings, chat_model, embeddings or settings.embeddings, store, checkpointer)

    def __init__(
        self,
        settings: Settings,
        model: BaseChatModel | None,
        embeddings: str | Embeddings,
        store: str | BaseStore,
        checkpointer: str | BaseCheckpointSaver[str],
    ) -> None:
        self._settings = settings
        self._model = model
        self._embedder = None
        index: IndexConfig | None = None
        if embeddings != "none":
            self._embedder = Embedder(embeddings, settings.cache, settings.timeout)
            index = {"embed": self._embedder, "fields": ["fact"]}
        with ExitStack() as opened:
            self._store = opened.enter_context(backends.open_store(store, settings.home, index))
            saver = opened.enter_context(backends.open_checkpointer(checkpointer, settings.home))
            self._opened = opened.pop_all()
        if (embedder := self._embedder) and isinstance(store, str):
            self._store.embedder = lambda: embedder.name
        place = backends.checkpointer_place(checkpointer, settings.home)
        self._checkpoints = Checkpoints(saver, place)
        self._built_agent: Agent | None = None
        self._building = threading.Lock()
        self._turns: WeakSet[Turn] = WeakSet()

    def user(self, id: str, tenant: str | None = None) -> User:
        """The handle for the user with this id, which can be any text."""
        owner = Context(id, self._settings.tenant if tenant is None else tenant)
        return User(owner, self._store, self._checkpoints, self._agent, self._track)

    def users(self) -> list[str]:
        """The ids of the tenant's users who have stored something, up to 1,000 of them."""
        prefix = (encode(self._settings.tenant),)
        found = self._store.list_namespaces(prefix=prefix, max_depth=2, limit=_MOST_USERS_LISTED)
        return sorted(decode(labels[1]) for labels in found if len(labels) == 2)

    def load_models(self) -> None:
        """Download and start the models now, not in the first turn. This reads the key again."""
        with self._building:
            self._built_agent = None
        self._agent()
        if self._embedder:
            self._embedder.embed_query("Are you there?")

    def close(self) -> None:
        """Wait for the turns that are still running, then close what was opened."""
        for turn in list(self._turns):
            turn.wait()
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _agent(self) -> Agent:
        with self._building:
            if self._built_agent is None:
                model = self._model or open_chat_model(self._settings)
                self._built_agent = build_agent(
                    model, self._store, self._checkpoints.saver, self._settings.context_tokens
                )
            return self._built_agent

    def _track(self, turn: Turn) -> Turn:
        self._turns.add(turn)
        return turn
