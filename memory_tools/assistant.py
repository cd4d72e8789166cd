"""`Assistant` opens the storage and the models. `User` is one person's handle on it."""

import logging
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, aclosing
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

from cachetools import TTLCache
from langchain.agents.middleware import AgentMiddleware
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore

from memory_tools.access import Access
from memory_tools.agent import Agent, build_agent, index_config
from memory_tools.base.errors import RemembrancerError, log_failure
from memory_tools.base.receipt import Receipt
from memory_tools.chats.matches import Match, matching_chats
from memory_tools.chats.readable import Message
from memory_tools.context import Context, before_user, decode, namespace
from memory_tools.forgetting import pending
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.middleware import MemoryMiddleware
from memory_tools.models.chat import open_chat_model
from memory_tools.models.hosted import chat_connection
from memory_tools.noticing.proposals import Proposal, proposals
from memory_tools.settings import Settings, load_settings
from memory_tools.storage import backends, cleaning
from memory_tools.storage.checkpoints import Checkpoints
from memory_tools.storage.memory import SharedInMemoryStore
from memory_tools.storage.store import EVERYTHING, FORMAT, Store
from memory_tools.transfer import Format
from memory_tools.transfer.contents import Contents
from memory_tools.transfer.exporter import export
from memory_tools.transfer.importer import Importer
from memory_tools.transfer.past import PastImport, Undone
from memory_tools.transfer.reading import File, read_import
from memory_tools.transfer.report import Choice, ImportReport
from memory_tools.turns.async_callers import events_of, fit_for_a_turn
from memory_tools.turns.conversation import Conversation
from memory_tools.turns.events import Event, Reply, TurnFinished
from memory_tools.turns.turn import Turn

log = logging.getLogger(__name__)

Importable = File | Contents
"""A file, or what `read_import` made of one."""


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
        tools: Sequence[Any] = (),
        instructions: str | None = None,
        middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    ) -> Self:
        """Settings come from the environment; whatever is passed here wins over its setting.

        Models load on first use. A store or checkpointer that you pass stays yours to close.
        """
        name = model if isinstance(model, str) else None
        settings = load_settings(model=name, home=home, allow_download=allow_download)
        store = settings.store if store is None else store
        if checkpointer is None:
            checkpointer = settings.checkpointer or backends.checkpointer_for(store)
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
        self._settings = settings
        self._named_model = model if isinstance(model, str) else None
        self._given_model = model if isinstance(model, BaseChatModel) else None
        self._for_the_agent = for_the_agent
        self._agents: dict[bool, Agent] = {}
        self._building, self._visiting = threading.Lock(), threading.Lock()
        self._running: WeakSet[Turn] = WeakSet()
        self._visited_this_hour: TTLCache[Context, bool] = TTLCache(maxsize=100_000, ttl=3600)
        index = index_config(embeddings, settings)
        with ExitStack() as opened:
            self._store = opened.enter_context(backends.open_store(store, settings, index))
            self._checkpoints = opened.enter_context(
                backends.open_checkpointer(checkpointer, settings)
            )
            for owner in pending.owners(self._store):
                try:
                    Eraser(self._store, owner, self._checkpoints).finish(wait=0)
                except RemembrancerError as error:  # its owner meets it at their next turn
                    log_failure(log, "An interrupted erasure is still unfinished", error)
            cleaning.catch_up(self._store, self._checkpoints)
            self._store.connections = opened.pop_all()
        self.access = Access(self._store, settings.tenant)

    def user(self, id: str, tenant: str | None = None) -> "User":
        """The handle for the user with this id, which can be any text."""
        owner = Context(id, self._settings.tenant if tenant is None else tenant)
        user = User(self, owner, self._store, self._checkpoints)
        with self._visiting:
            first_visit = owner not in self._visited_this_hour
            self._visited_this_hour.setdefault(owner, True)
        try:
            if first_visit:
                user.threads.tidy()
            if first_visit and self._settings.thread_ttl:
                user.threads.prune(self._settings.thread_ttl)
        except RemembrancerError as error:  # they can still read, export and erase
            log_failure(log, "A user's chats were not tidied", error)
        return user

    def add_user(self, id: str) -> "User":
        """Like `user`, but `users` lists them from now on, even while they store nothing."""
        place = namespace(Context(id, self._settings.tenant), "account")
        self._store.put(place, "added", {"v": FORMAT}, index=False)
        return self.user(id)

    def users(self) -> list[str]:
        """The ids of the tenant's users who have stored something."""
        found = set()
        for prefix in {before_user(self._settings.tenant, k) for k in ("memories", "threads")}:
            # No small limit here: MongoDB's store applies it to records, not to namespaces.
            depth = len(prefix) + 1
            listed = self._store.list_namespaces(prefix=prefix, max_depth=depth, limit=EVERYTHING)
            found |= {decode(labels[-1]) for labels in listed if len(labels) == depth}
        return sorted(found)

    def load_models(self) -> None:
        """Download and start the models now, not in the first turn. It reads the choice again."""
        now = load_settings(home=self._settings.home, model=self._named_model)
        with self._building:
            choice = {"model": now.model, "context_tokens": now.context_tokens}
            self._settings = self._settings.model_copy(update=choice)
            self._agents.clear()
        self._agent(remembers=True)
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

    def _model(self) -> BaseChatModel:
        return self._given_model or open_chat_model(self._settings)

    def _agent(self, remembers: bool) -> Agent:
        with self._building:
            if remembers not in self._agents:
                memory = MemoryMiddleware if remembers else None
                named = None if self._given_model else chat_connection(self._settings)
                options: dict[str, Any] = {"connection": named} | self._for_the_agent
                self._agents[remembers] = build_agent(
                    self._model(), self._settings, memory=memory, **options
                )
            return self._agents[remembers]


class User:
    """Get one from `Assistant.user`. Nothing reached through it belongs to anyone else."""

    def __init__(
        self,
        assistant: Assistant,
        owner: Context,
        store: Store,
        checkpoints: Checkpoints,
        *,
        remembers: bool = True,
    ) -> None:
        agent, tokens = partial(assistant._agent, remembers), assistant._settings.context_tokens
        self._turns = Conversation(
            store, checkpoints, owner, agent, tokens // 2, assistant._running
        )
        self._eraser = self._turns.eraser
        self._importer = Importer(store, owner, self._eraser, assistant._settings.thread_ttl)
        self._assistant, self._owner = assistant, owner
        self.id = owner.user_id
        self.memories = self._eraser.memories
        self.preferences = self.memories.preferences
        self.threads = self._eraser.threads

    def ask(self, text: str, thread: str | None = None) -> Reply:
        """Send a message, in a new thread unless one is given, and wait for the reply."""
        return self.start(text, thread).reply()

    def stream(self, text: str, thread: str | None = None) -> Generator[Event, None, None]:
        """Like `ask`, as events. Leaving the loop early stops the turn."""
        turn = self.start(text, thread)
        try:
            yield from turn.events()
        finally:
            turn.stop()
            turn.wait()

    async def aask(self, text: str, thread: str | None = None) -> Reply:
        """Like `ask`, without blocking the event loop. Cancelling it stops the turn."""
        async with aclosing(self.astream(text, thread)) as events:
            (reply,) = [event.reply async for event in events if isinstance(event, TurnFinished)]
        return reply

    def astream(self, text: str, thread: str | None = None) -> AsyncGenerator[Event, None]:
        """Like `stream`, without blocking the event loop."""
        return events_of(partial(self.start, text, thread))

    def retry(self, thread: str) -> Reply:
        """Answer the message whose turn failed or was stopped."""
        return self.start_retry(thread).reply()

    def pending_forget(self, thread: str) -> ForgetPlan | None:
        """The question that this thread is waiting on, if any."""
        return self._turns.question(thread).plan()

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Reply:
        """Answer a pending forget with yes, no or an edited plan, and let the turn go on."""
        return self.start_confirm(thread, approve).reply()

    def start(self, text: str, thread: str | None = None) -> Turn:
        """Like `ask`, but it returns as soon as the message is stored."""
        return _apart(self._turns.say, text, thread)

    def start_retry(self, thread: str) -> Turn:
        return _apart(self._turns.retry, thread)

    def start_again(self, thread: str, text: str | None = None) -> Turn:
        """Replace the last reply with a new one or, given a `text`, the last message too."""
        return _apart(self._turns.again, thread, text)

    def start_confirm(self, thread: str, approve: bool | ForgetPlan) -> Turn:
        return _apart(self._turns.confirm, thread, approve)

    def search_chats(self, query: str, limit: int = 25) -> list[Match]:
        """The chats that have the query's words, each once; and if they are few, the nearest."""
        return matching_chats(self.threads, query, limit)

    def plan_forget(
        self, ids: Iterable[str] = (), *, about: str | None = None, message: Message | None = None
    ) -> ForgetPlan:
        """What forgetting these memories, a subject or a message would remove. Nothing changes."""
        descriptions = [] if about is None else [about]
        return self._eraser.plan([ids] if isinstance(ids, str) else ids, descriptions, message)

    def forget(self, what: Iterable[str] | ForgetPlan) -> Receipt:
        """Forget the memories with these ids, or all that a plan has ticked."""
        return self._eraser.forget(what if isinstance(what, ForgetPlan) else self.plan_forget(what))

    def erase_everything(self) -> Receipt:
        """Delete all of this user's memories and chats."""
        return self._eraser.erase_everything()

    def finish_erasing(self) -> None:
        """Wait for an erasure that is running, or finish one that a crash interrupted."""
        self._eraser.finish()

    def preview_import(self, file: Importable, *, day_first: bool | None = None) -> ImportReport:
        """What importing this file would do. Nothing is changed."""
        return self._importer.preview(_contents(file, day_first))

    def import_file(
        self, file: Importable, *, day_first: bool | None = None, without: Iterable[Choice] = ()
    ) -> ImportReport:
        """Add what the file holds and this user lacks, `without` these choices of its preview.

        `day_first` says how to read 03/04/2025.
        """
        return self._importer.run(_contents(file, day_first), set(without))

    def imports(self) -> list[PastImport]:
        """Those that can be undone, the newest first."""
        return self._importer.past.all()

    def undo_import(self, id: str | None = None) -> Undone:
        """Take back an import, by default the newest. What has changed since stays."""
        return self._importer.past.undo(id)

    def imported_chats(self) -> list[str]:
        """The ids of the chats that those imports brought, the most recently used first."""
        imported = {id for past in self.imports() for id in past.chats}
        return (
            [thread.id for thread in self.threads.all() if thread.id in imported]
            if imported
            else []
        )

    def propose_facts(
        self, threads: Iterable[str], *, stop: threading.Event | None = None
    ) -> Iterator[Proposal]:
        """The facts that the chat model finds in these chats, as it finds them. None is saved."""
        ids, model = [threads] if isinstance(threads, str) else threads, self._assistant._model()
        return proposals(model, self.memories, self.threads, list(ids), stop or threading.Event())

    def export(self, format: Format = "json") -> str:
        """All of this user's memories and, except in CSV, chats. Only JSON restores whole."""
        self.finish_erasing()  # what is half erased must not be copied out
        return export(self.memories, self.threads, format)

    def reindex(self) -> int:
        """Embed whatever the current embedder has not, and say how many texts that was."""
        return self.memories.index.reindex() + self.threads.index.reindex()

    def temporary(self) -> "User":
        """A handle for temporary chats. They read no memory, and end when you drop the handle."""
        store = Store(SharedInMemoryStore())
        checkpoints = Checkpoints(InMemorySaver(), "the temporary chat")
        return User(self._assistant, self._owner, store, checkpoints, remembers=False)


def _contents(file: Importable, day_first: bool | None) -> Contents:
    return file if isinstance(file, Contents) else read_import(file, day_first)


def _apart(start: Callable[..., Turn], *arguments: Any) -> Turn:
    """In a context of its own, since the chat's lock is the turn's, and not its caller's."""
    return copy_context().run(start, *arguments)
