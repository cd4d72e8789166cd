"""`UserMemory`: all that one user has in a store. It needs no settings, files or chat model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import starmap
from typing import Any, Literal, ParamSpec, Self, TypeVar

from langchain_core.messages import AnyMessage
from langchain_core.runnables import ensure_config
from langgraph.store.base import BaseStore

from memory_tools import drafts, export, moving, prompts
from memory_tools.base.credentials import masked
from memory_tools.base.errors import BusyError, InputError, ModelError, NotFoundError, SettingsError
from memory_tools.base.limits import Format
from memory_tools.base.off_loop import off_loop
from memory_tools.base.receipt import Receipt
from memory_tools.chats.chat import Chat
from memory_tools.chats.matches import Match, matching_chats
from memory_tools.chats.message import Cited, Message
from memory_tools.chats.provenance import Sources
from memory_tools.chats.state import SCOPE, fields_of, messages_in
from memory_tools.chats.threads import Threads
from memory_tools.chats.view import View
from memory_tools.chats.window import (
    MEMORIES_USED,
    PASSAGES_USED,
    is_from_user,
    text_of,
    to_langchain,
    turn_is_off_record,
    turn_start,
)
from memory_tools.context import (
    ChatContext,
    Context,
    Group,
    Scope,
    group_names,
    owner_of,
    project_of,
    within,
)
from memory_tools.export import Part
from memory_tools.forgetting import erasure
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.places import Places
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.forgetting.question import Question, open_plan
from memory_tools.memories.briefing import Briefing, Prompt, choose, render
from memory_tools.memories.editing import EditableMemories
from memory_tools.memories.memories import Memories
from memory_tools.memories.memory import Memory, Source
from memory_tools.recalling import Found, as_prompt, look_up
from memory_tools.search.index import Index
from memory_tools.store.projects import Project, Projects
from memory_tools.store.store import Store, query_gate

P = ParamSpec("P")
T = TypeVar("T")

MEMORY_TOKENS = 2_000
"""How much of a prompt the memories take, unless they are given another budget."""

Passages = bool | Literal["if_chosen"]
"""Who gets passages of other chats unasked: all who have not said no, or only who has said yes."""


class UserMemory:
    """Nothing reached through it belongs to anyone else. It is cheap to make."""

    def __init__(self, store: BaseStore, context: Any, groups: Iterable[str] = ()) -> None:
        """`context` is a `Context`, or any object or mapping with a `user_id`.

        It also reads the facts of these `groups`. Only your code says who is in which.
        """
        self.groups = group_names(context.groups if isinstance(context, ChatContext) else groups)
        self.store = Store.of(store)
        self._open(owner_of(context))
        self.thread: str | None = None
        """Within an agent's run, the id of its chat."""
        self.is_subagent = False
        """True in an agent that a tool has started. Its orders are not the user's words."""
        self._is_thread_id = False
        self._checkpoint: str | None = None

    @staticmethod
    def of(runtime: Any) -> "UserMemory":
        """The memory of a run's user, from the runtime of a tool, a middleware or a graph node."""
        if runtime.store is None:
            raise SettingsError("Memory needs a store. Pass store=... to create_agent or compile.")
        memory, context = UserMemory(runtime.store, runtime.context), runtime.context
        if isinstance(scope := fields_of(getattr(runtime, "state", None)).get(SCOPE), Scope):
            memory = UserMemory(runtime.store, within(memory.owner, scope.project), scope.groups)
        config = ensure_config().get("configurable", {})
        *callers, _ = str(config.get("checkpoint_ns", "")).split("|")
        memory.is_subagent = any(node.startswith("tools:") for node in callers)
        memory._checkpoint = config.get("checkpoint_map", {}).get("")
        if isinstance(context, ChatContext):
            memory.thread = context.chat
        else:
            thread = config.get("thread_id")
            memory.thread, memory._is_thread_id = None if thread is None else str(thread), True
        return memory

    @property
    def threads(self) -> Threads:
        return Threads(self.store, self.owner)

    @cached_property
    def projects(self) -> Projects:
        return Projects(self.store, self.owner)

    def project(self, name: str | None) -> Self:
        """The same person within that project, which is made if need be. None is outside any."""
        return self.within("" if name is None else self.projects.open(name).id)

    def within(self, project: str) -> Self:
        """The same, by a project's id."""
        memory = copy(self)
        memory._open(within(self.owner, project))
        return memory

    @property
    def current_project(self) -> Project | None:
        id = project_of(self.owner)
        return self.projects.get(id) if id else None

    def delete_project(self, name: str) -> Receipt:
        """Erase its memories, chats and instructions."""
        return self.eraser.erase_everything(only=self.projects.named(name).id)

    def move_chat(self, thread: str, to: str | None) -> None:
        """To the project with that name or, with None, out of any. Its memories stay."""
        with self.no_erasure_running(), self.locked_chat(thread) as chat:
            if (target := self.project(to)).owner != self.owner:
                moving.move_chat(chat, self.threads, target.threads)

    def move_memory(self, id: str, to: str | None) -> Memory:
        with self.no_erasure_running():
            memory, target = self.memories.get(id), self.project(to)
            is_there = target.owner == self.owner
            return memory if is_there else moving.move_memory(id, self.memories, target.memories)

    def share(self, id: str, group: str) -> Memory:
        """Give a group a copy, until the memory is changed, ended or forgotten."""
        if group not in self.groups:
            raise InputError(f"You are not in the group {group!r:.60}. Share with one of yours.")
        with self.no_erasure_running():
            return self.memories.share(id, group)

    def unshare(self, id: str, group: str) -> Memory:
        return self.memories.unshare(id, group)

    @property
    def also_reads(self) -> list[Memories]:
        """Beside `memories`: in a project the person's general ones, and then each group's."""
        general = [within(self.owner)] if project_of(self.owner) else []
        groups = (Group(name, self.owner.tenant_id) for name in self.groups)
        return [Memories(self.store, owner) for owner in [*general, *groups]]

    def _open(self, owner: Context) -> None:
        self.owner = owner
        self.memories = EditableMemories(self.store, owner)
        self.preferences = self.memories.preferences

    async def acall(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Make any of its calls from async code: `await memory.acall(memory.prompt, text)`."""
        return await off_loop(call)(*args, **kwargs)

    def prompt(self, text: str, *, memory_tokens: int = MEMORY_TOKENS, rules: bool = True) -> str:
        """What the middleware would tell the model about this message. `rules` are the tools'."""
        self.finish_interrupted_erasure()
        self.note_thread()
        prompt = self.render(choose(self.memories, text, memory_tokens, also=self.also_reads))[0]
        parts = [prompts.rules()] if rules else []
        return "\n\n".join([*parts, prompt.for_system, prompt.for_message]).strip()

    def search_chats(self, query: str, limit: int = 25) -> list[Match]:
        """The chats that have the query's words, each once; and if they are few, the nearest."""
        return matching_chats(self.threads, query, limit)

    def passages(self, cited: Iterable[Cited]) -> dict[Cited, Message]:
        """The messages that a reply's `passages` name, each with that passage as its text."""
        return View(self.threads, None, (), others=True).cited(cited)

    def plan_forget(
        self, ids: Iterable[str] = (), *, about: str | None = None, message: Message | None = None
    ) -> ForgetPlan:
        """What forgetting these memories, a subject or a message would remove. Nothing changes."""
        subjects = [] if about is None else [about]
        return self.eraser.plan([ids] if isinstance(ids, str) else ids, subjects, message)

    def pending_forget(self, thread: str) -> ForgetPlan | None:
        """What a yes would remove, if this chat is waiting for one."""
        return open_plan(self.eraser, self.threads.chat(thread))

    def forget(self, what: Iterable[str] | ForgetPlan) -> Receipt:
        """Forget the memories with these ids, or all that a plan has ticked."""
        plan = what if isinstance(what, ForgetPlan) else self.plan_forget(what)
        return self.eraser.forget(plan, asked_in=self.thread)

    def erase_everything(self) -> Receipt:
        """Delete all of this user's memories and chats."""
        return self.eraser.erase_everything()

    def finish_erasing(self) -> None:
        """Wait for an erasure that is running, or finish one that a crash interrupted."""
        with self.no_erasure_running():
            self.store.retry_pending_scrub()

    def export(self, format: Format = "json") -> str:
        """All of this user's memories and, except in CSV, chats. Only JSON restores whole."""
        self.finish_erasing()  # what is half erased must not be copied out
        ids = {project.name: project.id for project in self.projects.all()}
        return export.export(format, self._part(""), {name: self._part(ids[name]) for name in ids})

    def _part(self, project: str) -> Part:
        return Part(**Places(self.store, within(self.owner, project)).read())

    def reindex(self) -> int:
        """Embed whatever the current embedder has not, and say how many texts that was."""
        return sum(index.reindex() for index in self._indexes())

    def not_embedded(self) -> int:
        """How many texts the embedder has refused. Those are found by keyword only."""
        return sum(index.refused() for index in self._indexes())

    def _indexes(self) -> list[Index[Any]]:
        spaces = self.eraser.everywhere.spaces()
        return [index for space in spaces for index in (space.memories.index, space.threads.index)]

    # For our tools and middleware. `messages` are those of the agent's state.

    @property
    def host_thread(self) -> str | None:
        """The run's thread, if somebody else's checkpointer keeps it."""
        return self.thread if self._is_thread_id else None

    def in_thread(self, host_thread: str, project: str) -> "UserMemory":
        memory = UserMemory(self.store, within(self.owner, project))
        memory.thread, memory._is_thread_id = host_thread, True
        return memory

    def note_thread(self) -> None:
        """So that erasing the user finds it."""
        if self.host_thread:
            self.threads.of_hosts.note(self.host_thread, self._checkpoint)

    def reading_once(self) -> AbstractContextManager[None]:
        """A block for one hook, which fetches what every hook reads in one call."""
        keys = [("journals", "memories"), ("journals", "messages"), ("preferences", "choices")]
        if not (thread := self.host_thread):
            return self.store.reading_once([])
        keys.append(("threads", thread))
        places = [(self.store.namespace(self.owner, kind), key) for kind, key in keys]
        return self.store.reading_once([*places, (self.threads.of_hosts.namespace, thread)])

    def messages_in(self, state: Any) -> list[AnyMessage]:
        """If a summary has replaced the start of this turn, that comes from the chat's record."""
        messages = messages_in(state)
        if not self.thread or any(map(is_from_user, messages)):
            return messages
        ids = {message.id for message in messages}
        turn = self.chat_of(messages).last_turn().values()
        return [*to_langchain(said for said in turn if said.id not in ids), *messages]

    def source_of(self, messages: Sequence[AnyMessage]) -> Source:
        """The chat, and the user's message that is being answered."""
        return Source("chat", self.thread, messages[turn_start(messages)].id if messages else None)

    def chat_of(self, messages: Sequence[AnyMessage]) -> Chat:
        """With no thread, the caller brings the history each time, so each turn is its own chat."""
        id = self.thread or self.source_of(messages).message or "empty"
        return Chat(self.store, self.owner, id, hosted=self._is_thread_id)

    def record(self, messages: Sequence[AnyMessage]) -> Chat:
        """Add those that are new to the chat's transcript."""
        chat = self.chat_of(messages)
        chat.append_new(messages if self.thread else messages[turn_start(messages) :])
        return chat

    def choose_memories(
        self, messages: Sequence[AnyMessage], tokens: int, passages: Passages | None
    ) -> Briefing:
        text = text_of(messages[turn_start(messages)]) if messages else ""
        record = (chat := self.chat_of(messages)).find()
        given = (message.response_metadata.get(MEMORIES_USED) for message in reversed(messages))
        with self.searching_from(messages):
            briefing = choose(
                self.memories,
                text,
                tokens,
                also=self.also_reads,
                message_id=self.source_of(messages).message,
                earlier=next(filter(None, given), []),
                view=partial(drafts.as_seen, record.undo) if record and record.undo else list,
            )
            if passages and self.preferences.get().wants_passages(by_default=passages is True):
                with suppress(ModelError):  # nobody asked for them, so the turn goes on without
                    found = self._view(chat.id, messages).worth_bringing_up(text, tokens // 4)
                    briefing["passages"] = [(*cited,) for cited in found]
        return briefing

    def render(self, briefing: Briefing) -> tuple[Prompt, dict[Cited, Message]]:
        """The briefing in words, and the passages of it that may still be shown."""
        prompt = render(self.memories, briefing, self.also_reads)
        cited = list(starmap(Cited, briefing.get("passages", ())))
        passages = self._view(None).cited(cited) if cited else {}
        for_message = as_prompt(passages.values()) + prompt.for_message
        return replace(prompt, for_message=for_message), passages

    def look_up(self, messages: Sequence[AnyMessage], query: str | None, **options: Any) -> Found:
        chat = self.chat_of(messages)
        # The last turn is left out even when it is not among `messages`, as during an edit.
        ids = {message.id for message in messages} | {
            said.id for said in chat.shown_turn() if not said.place
        }
        with self.searching_from(messages):
            found = look_up(
                self.memories,
                self.threads,
                query,
                also=self.also_reads,
                here=chat.id,
                in_sight=ids,
                **options,
            )
        going = record.undo if (record := chat.find()) else []
        return replace(found, memories=drafts.as_seen(going, found.memories))

    def sources_of(self, messages: Sequence[AnyMessage], trusted: Collection[str]) -> Sources:
        """With what the model has read that is in no message: files, and other chats' passages."""
        given = (message.response_metadata.get(PASSAGES_USED) or () for message in messages)
        passages = self.passages(Cited(*cited) for some in given for cited in some).values()
        recalls = (m for m in messages if m.type == "tool" and m.name == "recall_memories")
        recalled = self.threads.pages(
            id for m in recalls for id in (m.artifact or {}).get("pages", ())
        )
        beside = [it.text for it in (*passages, *recalled) if it.role != "user"]
        pages = self.chat_of(messages).with_files() if self.thread else []
        files = [it.place.name for it in pages if it.place and (it.text or it.image)]
        return Sources.of(messages, trusted, beside, files)

    def question_about(self, fact: str, call: str, messages: Sequence[AnyMessage]) -> Question:
        theirs = [self.memories, self.within("").memories]  # and no group's
        return Question.about(fact, call, self.eraser, self.chat_of(messages), theirs)

    def outgoing(self, messages: Sequence[AnyMessage], text: str) -> str | None:
        """A text that repeats what the chat says, as it may leave by the chat's gate."""
        gate, chat = self.threads.gate(), self.chat_of(messages).id
        if turn_is_off_record(messages):
            return None
        return gate.text(chat, None, text) if gate.record(chat) else masked(text)

    def _view(self, here: str | None, messages: Sequence[AnyMessage] = ()) -> View:
        in_sight = {message.id for message in messages}
        return View(self.threads, here, in_sight, others=self.preferences.get().past_chats)

    @contextmanager
    def searching_from(self, messages: Sequence[AnyMessage]) -> Iterator[None]:
        token = query_gate.set(partial(self.outgoing, messages))
        try:
            yield
        finally:
            query_gate.reset(token)

    # For our own packages.

    @property
    def eraser(self) -> Eraser:
        return Eraser(self.store, self.owner)

    @contextmanager
    def no_erasure_running(self, wait: float = erasure.WAIT) -> Iterator[None]:
        """Wait for a running erasure, finish one that crashed, and let none start in the block."""
        with erasure.lock(self.store, self.owner, wait):
            if unfinished := erasure.load(self.store, self.owner):
                self.eraser.finish(unfinished)
            yield

    def finish_interrupted_erasure(self) -> None:
        if erasure.load(self.store, self.owner):  # seldom, and otherwise no lock is needed
            self.finish_erasing()

    @contextmanager
    def locked_chat(self, id: str | None, wait: float = 0.5) -> Iterator[Chat]:
        """The chat, or with no id a new one, with no turn running in it and no draft left over."""
        chat = Chat(self.store, self.owner, id)
        with chat.lock(wait):
            if id is not None and chat.record().hidden:
                drafts.clear_away(self.store, chat, self.memories)
            yield chat

    def tidy(self) -> None:
        """Upgrade old chats, and clear away what a crash has left in them."""
        self.threads.tidy()
        for record in (record for record in self.threads.records() if record.hidden):
            with suppress(BusyError, NotFoundError), self.locked_chat(record.id, wait=0):
                pass
