"""One person's handle on the assistant. Nothing reached through it belongs to anyone else."""

from collections.abc import Generator, Iterable
from functools import partial

from langgraph.checkpoint.memory import InMemorySaver

from memory_tools.agent.agents import Agents
from memory_tools.agent.conversation import Conversation
from memory_tools.agent.events import Event, Reply
from memory_tools.agent.turn import Turn
from memory_tools.backends.memory import SharedInMemoryStore
from memory_tools.facts.memories import Memories
from memory_tools.facts.records import MemoryRecords
from memory_tools.forgetting.eraser import Eraser
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.identity import Context
from memory_tools.receipt import Receipt
from memory_tools.store import Store
from memory_tools.threads.checkpoints import Checkpoints
from memory_tools.threads.records import ThreadRecords
from memory_tools.threads.threads import Threads
from memory_tools.transfer.exporter import Format, export
from memory_tools.transfer.importer import Importer
from memory_tools.transfer.reading import File, read
from memory_tools.transfer.report import ImportReport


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
        records = ThreadRecords(store, checkpoints, owner)
        self.id = owner.user_id
        self.memories = Memories(store, owner)
        self.threads = Threads(records)
        self._owner = owner
        self._agents = agents
        self._memory_records, self._thread_records = MemoryRecords(store, owner), records
        self._importer = Importer(self._memory_records, records)
        self._eraser = Eraser(store, records)
        agent = partial(agents.get, store, checkpoints.saver, remembers)
        self._conversation = Conversation(agent, records, self.memories, self._eraser)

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

    def start(self, text: str, thread: str | None = None) -> Turn:
        """Like `ask`, but returns as soon as the message is stored."""
        return self._agents.track(self._conversation.say(text, thread))

    def retry(self, thread: str) -> Reply:
        """Answer the message whose turn failed or was stopped."""
        return self.start_retry(thread).reply()

    def start_retry(self, thread: str) -> Turn:
        return self._agents.track(self._conversation.carry_on(thread))

    def pending_forget(self, thread: str) -> ForgetPlan | None:
        """The question that this thread is waiting on, if any."""
        return self._eraser.open_question(thread)

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Reply:
        """Answer a pending forget with yes, no or an edited plan, and let the turn go on."""
        return self.start_confirm(thread, approve).reply()

    def start_confirm(self, thread: str, approve: bool | ForgetPlan) -> Turn:
        self._eraser.answer(thread, approve)
        return self.start_retry(thread)

    def plan_forget(self, ids: Iterable[str]) -> ForgetPlan:
        """What forgetting these memories would remove. Nothing is changed."""
        return self._eraser.plan([ids] if isinstance(ids, str) else ids)

    def forget(self, what: Iterable[str] | ForgetPlan) -> Receipt:
        """Forget memories, given by their ids or by a plan."""
        return self._eraser.forget(what if isinstance(what, ForgetPlan) else self.plan_forget(what))

    def erase_everything(self) -> Receipt:
        """Delete all of this user's memories and chats."""
        return self._eraser.erase_everything()

    def preview_import(self, file: File, *, day_first: bool | None = None) -> ImportReport:
        """What importing this file would do. Nothing is changed."""
        return self._importer.run(read(file, day_first), write=False)

    def import_file(self, file: File, *, day_first: bool | None = None) -> ImportReport:
        """Add what the file holds and this user lacks. `day_first` says how to read 03/04/2025."""
        return self._importer.run(read(file, day_first), write=True)

    def export(self, format: Format = "json") -> str:
        """All of this user's memories and, except in CSV, chats. Only JSON restores whole."""
        self._eraser.finish_own()  # what a crashed erasure left must not be copied out
        return export(self._memory_records, self._thread_records, format)

    def temporary(self) -> "User":
        """A handle for temporary chats. They read no memory, and end when you drop the handle."""
        checkpoints = Checkpoints(InMemorySaver(), "the temporary chat")
        return User(
            self._owner, Store(SharedInMemoryStore()), checkpoints, self._agents, remembers=False
        )

    def reindex(self) -> int:
        """Embed all that the current embedder has not, and say how many texts that was."""
        return self._memory_records.reindex() + self._thread_records.index.reindex()
