"""`User`: one person's memory, and their chats with the assistant."""

import threading
from collections.abc import AsyncGenerator, Callable, Collection, Generator, Iterable, Iterator
from contextlib import aclosing
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

from langgraph.checkpoint.memory import InMemorySaver

from memory_tools.assistant.async_callers import events_of
from memory_tools.assistant.conversation import Conversation
from memory_tools.assistant.events import Event, Reply, TurnFinished
from memory_tools.assistant.turn import Turn
from memory_tools.backends.memory import SharedInMemoryStore
from memory_tools.base.errors import InputError
from memory_tools.context import Context, within
from memory_tools.files.reading import File, read_files
from memory_tools.forgetting.plan import ForgetPlan
from memory_tools.memories.memory import Memory
from memory_tools.noticing.proposals import Proposal, proposals
from memory_tools.noticing.questions import is_embedded
from memory_tools.noticing.review import Review, Reviewer
from memory_tools.store.checkpoints import Checkpoints
from memory_tools.store.store import Store
from memory_tools.transfer.contents import Contents
from memory_tools.transfer.importer import Importer
from memory_tools.transfer.past import PastImport, PastImports, Undone
from memory_tools.transfer.reading import read_import
from memory_tools.transfer.report import Choice, ImportReport
from memory_tools.user_memory import UserMemory

if TYPE_CHECKING:
    from memory_tools.assistant.assistant import Assistant

Importable = File | Contents
"""A file, or what `read_import` made of one."""


class User(UserMemory):
    """A `UserMemory` that can also chat, and import files. Get one from `Assistant.user`."""

    def __init__(
        self,
        assistant: "Assistant",
        store: Store,
        owner: Context,
        groups: Iterable[str] = (),
        *,
        remembers: bool = True,
    ) -> None:
        super().__init__(store, owner, groups)
        self.id, self._assistant, self._remembers = owner.user_id, assistant, remembers

    @property
    def _turns(self) -> Conversation:
        assistant = self._assistant
        agent, tokens = (
            partial(assistant._agent, self._remembers),
            assistant.settings.context_tokens,
        )
        return Conversation(self, agent, tokens // 2, assistant._running)

    @property
    def _importer(self) -> Importer:
        return Importer(self, self._assistant.settings.thread_ttl)

    def ask(self, text: str, thread: str | None = None, *, files: Iterable[File] = ()) -> Reply:
        """Send a message, in a new thread unless one is given, and wait for the reply."""
        return self.start(text, thread, files=files).reply()

    def stream(
        self, text: str, thread: str | None = None, *, files: Iterable[File] = ()
    ) -> Generator[Event, None, None]:
        """Like `ask`, as events. Leaving the loop early stops the turn."""
        turn = self.start(text, thread, files=files)
        try:
            yield from turn.events()
        finally:
            turn.stop()
            turn.wait()

    async def aask(
        self, text: str, thread: str | None = None, *, files: Iterable[File] = ()
    ) -> Reply:
        """Like `ask`, without blocking the event loop. Cancelling it stops the turn."""
        async with aclosing(self.astream(text, thread, files=files)) as events:
            (reply,) = [event.reply async for event in events if isinstance(event, TurnFinished)]
        return reply

    def astream(
        self, text: str, thread: str | None = None, *, files: Iterable[File] = ()
    ) -> AsyncGenerator[Event, None]:
        """Like `stream`, without blocking the event loop."""
        return events_of(partial(self.start, text, thread, files=files))

    def retry(self, thread: str) -> Reply:
        """Answer the message whose turn failed or was stopped."""
        return self.start_retry(thread).reply()

    def confirm(self, thread: str, approve: bool | ForgetPlan) -> Reply:
        """Answer a pending forget with yes, no or an edited plan, and let the turn go on."""
        return self.start_confirm(thread, approve).reply()

    def start(self, text: str, thread: str | None = None, *, files: Iterable[File] = ()) -> Turn:
        """Like `ask`, but it returns as soon as the message is stored."""
        pages = read_files(files)
        if any(page.image for page in pages) and not self._assistant.takes_images:
            raise InputError(
                "Nothing was sent: the chat model is not known to take images. Remove the image, "
                "or choose another model. For a served one that does, set REMEMBRANCER_IMAGES=true."
            )
        if pages and isinstance(text, str) and not text.strip():
            text = ", ".join(dict.fromkeys(page.place.name for page in pages if page.place))
        return _apart(self._turns.say, text, thread, pages)

    def start_retry(self, thread: str) -> Turn:
        return _apart(self._turns.retry, thread)

    def start_again(
        self,
        thread: str,
        text: str | None = None,
        *,
        message: str | None = None,
        undo: Collection[str] = (),
    ) -> Turn:
        """Replace the last reply or, given a `text`, the last message too, once there is a new one.

        `message` is the id of the user's last message as the caller saw it. `undo` are the ids of
        the memories that are to go with it.
        """
        if text is None:
            return _apart(self._turns.regenerate, thread, message)
        return _apart(self._turns.edit_last_message, thread, text, message, undo)

    def start_confirm(self, thread: str, approve: bool | ForgetPlan) -> Turn:
        return _apart(self._turns.confirm, thread, approve)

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
        return PastImports(self).with_projects()

    def undo_import(self, id: str | None = None) -> Undone:
        """Take back an import, by default the newest. What has changed since stays."""
        return PastImports(self).undo(id)

    def imported_chats(self, *, unread: bool = False) -> list[str]:
        """The ids of the chats that those imports brought, the most recently used first."""
        imports = self.imports()
        ids = {id for past in imports for id in past.chats}
        ids -= {id for past in imports for id in past.read if unread}
        return [thread.id for thread in self.threads.all() if thread.id in ids] if ids else []

    def propose_facts(
        self,
        threads: Iterable[str],
        *,
        stop: threading.Event | None = None,
        read: list[str] | None = None,
    ) -> Iterator[Proposal]:
        """The facts that the chat model finds in these chats, as it finds them. None is saved.

        Each chat's id is added to `read` once the model has got to its end.
        """
        ids, model = [threads] if isinstance(threads, str) else threads, self._assistant._model()
        stop, read = stop or threading.Event(), [] if read is None else read
        return proposals(model, self.memories, self.threads, list(ids), stop, read)

    def mark_read(self, threads: Iterable[str]) -> None:
        """These imported chats are no longer `unread`."""
        PastImports(self).mark_read(threads)

    def review_memories(self, *, stop: threading.Event | None = None) -> Review:
        """Have the chat model judge what is new, and get its suggestions. No memory changes."""
        stopping = stop or threading.Event()

        def may_go_on() -> bool:
            while is_embedded(model) and self._assistant._is_busy() and not stopping.wait(0.2):
                pass  # it answers one question at a time, and a chat comes first
            return not stopping.is_set()

        if self.review_so_far().unreviewed:
            model = self._assistant._model()
            Reviewer(self).judge(model, may_go_on)
        return self.review_so_far()

    def review_so_far(self) -> Review:
        """What has been suggested and is still open, and how much is left to judge."""
        return Reviewer(self).so_far()

    def apply_review(self, review: Review) -> list[Memory]:
        """End the memories that it has ticked, and return them."""
        return Reviewer(self).apply(review)

    def ended_by_review(self) -> list[Memory]:
        """What `undo_review` would bring back."""
        return Reviewer(self).last_applied()

    def undo_review(self) -> list[Memory]:
        """Bring back what the latest review ended, and return that."""
        return Reviewer(self).undo()

    def temporary(self) -> "User":
        """A handle for temporary chats. They read no memory, and end when you drop the handle."""
        store = Store(SharedInMemoryStore())
        store.checkpoints = Checkpoints(InMemorySaver(), "the temporary chat")
        store.layout = self.store.layout
        return User(self._assistant, store, within(self.owner), remembers=False)


def _contents(file: Importable, day_first: bool | None) -> Contents:
    return file if isinstance(file, Contents) else read_import(file, day_first)


def _apart(start: Callable[..., Turn], *arguments: Any) -> Turn:
    """In a context of its own, since the chat's lock is the turn's, and not its caller's."""
    return copy_context().run(start, *arguments)
