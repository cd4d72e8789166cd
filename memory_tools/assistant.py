"""Opens the store, the checkpointer and the models, and hands out a handle for each user."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from memory_tools.chats.records import ThreadRecords
from memory_tools.context import Context, before_user, decode
from memory_tools.forgetting import pending
from memory_tools.forgetting.eraser import Eraser
from memory_tools.opening import open_storage
from memory_tools.settings import Settings, load_settings
from memory_tools.storage import backends
from memory_tools.storage.store import EVERYTHING
from memory_tools.turns.agents import Agents
from memory_tools.user import User


class Assistant:
    """Get one from `Assistant.open`. It is safe to share between threads.

    `_users` and `_load_models` are for our own doors, like a user's `Parts`.
    """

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
        self._agents = Agents(settings, model)
        with ExitStack() as opened:
            self._store, self._checkpoints = opened.enter_context(
                open_storage(settings, embeddings, store, checkpointer)
            )
            for erasure in pending.unfinished(self._store):
                threads = ThreadRecords(self._store, self._checkpoints, erasure.owner)
                Eraser(self._store, threads).finish(erasure)
            self._store.opened = opened.pop_all()
        self._pruned: tuple[int, set[Context]] = (0, set())

    def user(self, id: str, tenant: str | None = None) -> User:
        """The handle for the user with this id, which can be any text."""
        owner = Context(id, self._settings.tenant if tenant is None else tenant)
        user = User(owner, self._store, self._checkpoints, self._agents)
        if self._settings.thread_ttl and self._first_visit_this_hour(owner):
            user.threads.prune(self._settings.thread_ttl)
        return user

    def _users(self) -> list[str]:
        """The ids of the tenant's users who have stored something."""
        found = set()
        for prefix in {
            before_user(self._settings.tenant, kind) for kind in ("memories", "threads")
        }:
            # No small limit here: MongoDB's store applies it to records, not to namespaces.
            depth = len(prefix) + 1
            listed = self._store.list_namespaces(prefix=prefix, max_depth=depth, limit=EVERYTHING)
            found |= {decode(labels[-1]) for labels in listed if len(labels) == depth}
        return sorted(found)

    def _load_models(self) -> None:
        """Download and start the models now, not in the first turn. This reads the key again."""
        self._agents.reset()
        self._agents.get(self._store, self._checkpoints.saver, remembers=True)
        if self._store.embeddings:
            self._store.embeddings.embed_query("Are you there?")

    def close(self) -> None:
        """Wait for the turns that are still running, then close what was opened."""
        self._agents.wait()
        self._store.opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _first_visit_this_hour(self, owner: Context) -> bool:
        hour = int(time.time() // 3600)
        if self._pruned[0] != hour:
            self._pruned = (hour, set())
        first = owner not in self._pruned[1]
        self._pruned[1].add(owner)
        return first
