"""One person's handle on the assistant. Nothing reached through it belongs to anyone else."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial

from langgraph.checkpoint.memory import InMemorySaver

from memory_tools.base.receipt import Receipt
from memory_tools.chats.checkpoints import Checkpoints
from memory_tools.chats.records import ThreadRecords
from memory_tools.chats.threads import Threads
from memory_tools.context import Context
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memories import Memories
from memory_tools.memories.records import MemoryRecords
from memory_tools.storage.memory import SharedInMemoryStore
from memory_tools.storage.store import Store
from memory_tools.transfer import Format
from memory_tools.transfer.exporter import export
from memory_tools.transfer.importer import Importer
from memory_tools.transfer.reading import File, read
from memory_tools.transfer.report import ImportReport
from memory_tools.turns.agents import Agents
from memory_tools.turns.conversation import Conversation
from memory_tools.turns.events import Event, Reply


@dataclass(frozen=True)
class Parts:
    """What lies behind a `User`. Our own doors (the app, the CLI, MCP) may reach in; it is not
    public, so that it stays free to change."""

    memories: MemoryRecords
    threads: ThreadRecords
    turns: Conversation
    eraser: Eraser


class User:
    """Get one from `Assistant.user`."""

    def __init__(
        self,
        owner: Context,
        store: Store,
        checkpoints: Checkpoints,
        agents: Agents,
        *,
        remembers: bool = True,
    ) -> None:
        memories, threads = MemoryRecords(store, owner), ThreadRecords(store, checkpoints, owner)
        self.id = owner.user_id
        self.memories = Memories(memories)
        self.threads = Threads(threads)
        self._agents = agents
        eraser = Eraser(store, threads)
        self._importer = Importer(memories, threads)
        agent = partial(agents.get, store, checkpoints.saver, remembers)
        turns = Conversation(agent, threads, memories, eraser, agents.track)
        self._parts = Parts(memories, threads, turns, eraser)

    def ask(self, text: str, thread: str | None = None) -> Reply:
        """Send a message, in a new thread unless one is given, and wait for the reply."""
        return self._parts.turns.say(text, thread).reply()

    def stream(self, text: str, thread: str | None = None) -> Generator[Event, None, None]:
        """Like `ask`, as events. Leaving the loop early stops the turn."""
        turn = self._parts.turns.say(text, thread)
        try:
            yield from turn.events()
        finally:
            turn.stop()
            turn.wait()

    def retry(self, thread: str) -> Reply:
        """Answer the message whose turn failed or was stopped."""
        return self._parts.turns.carry_on(thread).reply()

    def pending_forget(self, thread: str) -> ForgetPlan | None:
        """The question that this thread is waiting on, if any."""
        return self._parts.eraser.open_question(thread)

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Reply:
        """Answer a pending forget with yes, no or an edited plan, and let the turn go on."""
        return self._parts.turns.confirm(thread, approve).reply()

    def plan_forget(self, ids: Iterable[str]) -> ForgetPlan:
        """What forgetting these memories would remove. Nothing is changed."""
        return self._parts.eraser.plan([ids] if isinstance(ids, str) else ids)

    def forget(self, what: Iterable[str] | ForgetPlan) -> Receipt:
        """Forget memories, given by their ids or by a plan."""
        return self._parts.eraser.forget(
            what if isinstance(what, ForgetPlan) else self.plan_forget(what)
        )

    def erase_everything(self) -> Receipt:
        """Delete all of this user's memories and chats."""
        return self._parts.eraser.erase_everything()

    def preview_import(self, file: File, *, day_first: bool | None = None) -> ImportReport:
        """What importing this file would do. Nothing is changed."""
        return self._importer.preview(read(file, day_first))

    def import_file(self, file: File, *, day_first: bool | None = None) -> ImportReport:
        """Add what the file holds and this user lacks. `day_first` says how to read 03/04/2025."""
        self._parts.eraser.finish_own()  # or it would later delete what this takes as known
        return self._importer.run(read(file, day_first))

    def export(self, format: Format = "json") -> str:
        """All of this user's memories and, except in CSV, chats. Only JSON restores whole."""
        self._parts.eraser.finish_own()  # what a crashed erasure left must not be copied out
        return export(self._parts.memories, self._parts.threads, format)

    def temporary(self) -> "User":
        """A handle for temporary chats. They read no memory, and end when you drop the handle."""
        store, owner = Store(SharedInMemoryStore()), self._parts.threads.owner
        checkpoints = Checkpoints(InMemorySaver(), "the temporary chat")
        return User(owner, store, checkpoints, self._agents, remembers=False)
