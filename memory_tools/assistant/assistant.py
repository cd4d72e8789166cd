"""`Assistant` opens the storage and the models."""

import logging
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from cachetools import TTLCache, cached
from langchain.agents.middleware import AgentMiddleware
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from memory_tools.agent import Agent, build_agent, index_config, window_of
from memory_tools.assistant.access import Access
from memory_tools.assistant.async_callers import fit_for_a_turn
from memory_tools.assistant.groups import GroupMemory, LocalGroups
from memory_tools.assistant.turn import Turn
from memory_tools.assistant.user import User
from memory_tools.backends import opening
from memory_tools.base.errors import RemembrancerError, log_failure
from memory_tools.context import GROUPS, Context, Group, decode
from memory_tools.files.giving import GiveFiles
from memory_tools.forgetting import erasure
from memory_tools.memories.editing import EditableMemories
from memory_tools.models.calls import around_each_call
from memory_tools.models.opening import (
    chat_connection,
    open_chat_model,
    open_embedder,
    runs_here,
    warn_of_unused_variables,
)
from memory_tools.noticing.questions import is_embedded
from memory_tools.settings import Settings, load_settings
from memory_tools.store.store import EVERYTHING, FORMAT
from memory_tools.user_memory import UserMemory

log = logging.getLogger(__name__)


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
        settings: Settings | None = None,
        tools: Sequence[Any] = (),
        instructions: str | None = None,
        middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    ) -> Self:
        """Reads the settings, unless it is given them. Any other argument wins over its setting.

        Models load on first use. A store or checkpointer that you pass stays yours to close.
        """
        parts = {
            "model": model,
            "embeddings": embeddings,
            "store": store,
            "checkpointer": checkpointer,
        }
        named = {part: choice for part, choice in parts.items() if isinstance(choice, str)}
        read = settings.override if settings else load_settings
        settings = read(home=home, allow_download=allow_download, **named)
        warn_of_unused_variables(settings)
        store = settings.store if store is None else store
        if checkpointer is None:
            checkpointer = settings.checkpointer or opening.checkpointer_for(store)
        return cls(
            settings,
            model,
            embeddings or settings.embeddings,
            store,
            checkpointer,
            tools=list(map(fit_for_a_turn, tools)),
            instructions=instructions,
            middleware=middleware,
        )

    def __init__(
        self,
        settings: Settings,
        model: str | BaseChatModel | None,
        embeddings: str | Embeddings,
        store: str | BaseStore,
        checkpointer: str | BaseCheckpointSaver[str],
        **for_the_agent: Any,
    ) -> None:
        self.settings = settings
        self._given_model = model if isinstance(model, BaseChatModel) else None
        self._for_the_agent = for_the_agent
        self._agents = cached({}, condition=threading.Condition())(self._build_agent)
        self._switching = threading.Lock()
        self._visiting = threading.Lock()
        self._running: WeakSet[Turn] = WeakSet()
        self._visited_this_hour: TTLCache[Context, bool] = TTLCache(maxsize=100_000, ttl=3600)
        index = index_config(open_embedder(embeddings, settings))
        with ExitStack() as opened:
            self._store = opened.enter_context(opening.open_store(store, settings, index))
            self._store.checkpoints = opened.enter_context(
                opening.open_checkpointer(checkpointer, settings)
            )
            for owner in erasure.owners(self._store):
                try:
                    (memory := UserMemory(self._store, owner)).tidy()
                    with memory.no_erasure_running(wait=0):
                        pass
                except RemembrancerError as error:  # its owner meets it at their next turn
                    log_failure(log, "An interrupted erasure is still unfinished", error)
            self._store.retry_pending_scrub()
            self._store.connections = opened.pop_all()
        self.access = Access(self._store, settings.tenant)

    def user(self, id: str, tenant: str | None = None, *, groups: Iterable[str] = ()) -> "User":
        """The handle for the user with this id, which can be any text. It reads those `groups`."""
        owner = Context(id, self.settings.tenant if tenant is None else tenant)
        user = User(self, self._store, owner, groups)
        with self._visiting:
            first_visit = owner not in self._visited_this_hour
            self._visited_this_hour.setdefault(owner, True)
        try:
            for part in map(user.within, user.projects.ids()) if first_visit else ():
                part.tidy()
                if self.settings.thread_ttl:
                    part.threads.prune(self.settings.thread_ttl)
        except RemembrancerError as error:  # they can still read, export and erase
            log_failure(log, "A user's chats were not tidied", error)
        return user

    def group(self, name: str, tenant: str | None = None) -> GroupMemory:
        owner = Group(name, self.settings.tenant if tenant is None else tenant)
        return GroupMemory(name, EditableMemories(self._store, owner))

    def groups_of(self, id: str) -> list[str]:
        """By the settings and, unless the data is used with sign-in, as the user has joined."""
        named = [name for name, members in self.settings.groups.items() if id in members]
        joined = self.local_groups(id).all()
        return sorted({*named, *(joined if joined and not self.access.is_guarded() else ())})

    def local_groups(self, id: str) -> LocalGroups:
        return LocalGroups(self._store, Context(id, self.settings.tenant))

    def add_user(self, id: str) -> "User":
        """Like `user`, but `users` lists them from now on, even while they store nothing."""
        place = self._store.namespace(Context(id, self.settings.tenant), "account")
        self._store.put(place, "added", {"v": FORMAT}, index=False)
        return self.user(id)

    def users(self) -> list[str]:
        """The ids of the tenant's users who have stored something."""
        found = set()
        for prefix in {
            self._store.layout.before_user(k) for k in ("memories", "threads", "projects")
        }:
            # No small limit here: MongoDB's store applies it to records, not to namespaces.
            depth = len(prefix) + 1
            listed = self._store.list_namespaces(prefix=prefix, max_depth=depth, limit=EVERYTHING)
            found |= {decode(labels[-1]) for labels in listed if len(labels) == depth}
        return sorted(id for id in found if id != GROUPS)

    def load_models(self) -> None:
        """Download and start the models now, not in the first turn. It reads the choice again."""
        with self._switching:  # so that no turn gets the old model under the new settings
            self.settings = self.settings.with_current_model()
            self._agents = cached({}, condition=threading.Condition())(self._build_agent)
            if self._store.embedder:
                self._store.embedder.reopen()
        self._agent(True)
        if when_idle := getattr(
            self._model(), "when_idle", None
        ):  # the embedded one has work to do
            when_idle(self._store.chores)
        if self._store.embedder:
            self._store.embedder.embed_query("Are you there?")

    def close(self) -> None:
        """Wait for the turns that are still running, then close what was opened."""
        for turn in list(self._running):
            turn.join()
        self._store.chores.close()
        self._store.connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def model_is_on_this_machine(self) -> bool:
        """Whether we know that what the chat model is sent goes nowhere else."""
        if self._given_model:
            connection = self._for_the_agent.get("connection")
            return is_embedded(self._given_model) or bool(connection and connection.is_local)
        return runs_here(self.settings)

    @property
    def takes_images(self) -> bool:
        """Whether the chat model is known to: by its LangChain profile, or by the settings."""
        if (
            not self._given_model
            and (self.settings.chosen_model or "local").split(":")[0] == "local"
        ):
            return False
        known = self.settings.images
        return bool((self._model().profile or {}).get("image_inputs")) if known is None else known

    def _is_busy(self) -> bool:
        return any(turn.running for turn in list(self._running))

    def _agent(self, remembers: bool) -> Agent:
        with self._switching:
            agents = self._agents
        return agents(remembers)

    def _model(self) -> BaseChatModel:
        return self._given_model or open_chat_model(self.settings)

    def _build_agent(self, remembers: bool) -> Agent:
        model, options = self._model(), dict(self._for_the_agent)
        named = None if self._given_model else chat_connection(self.settings)
        # The embedded model reads slowly, and has only a small context.
        window = 1_500 if is_embedded(model) else window_of(model, self.settings.context_tokens)
        files = GiveFiles(window // 3, self.takes_images)
        return build_agent(
            model,
            context_tokens=self.settings.context_tokens,
            remembers=remembers,
            notice=self.settings.notices or is_embedded(model),
            passages=self.model_is_on_this_machine or "if_chosen",
            innermost=[*around_each_call(model, options.pop("connection", named)), files],
            **options,
        )
