"""Work that must outlive a run of the script, which Streamlit abandons at every click."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

from memory_tools import BusyError, RemembrancerError, Turn, User, reporting_to
from memory_tools.base.errors import describe, log_failure
from safe_text import literal

log = logging.getLogger("memory_tools.app")

Name = tuple[str, ...]
"""What a job does, and for whom: ("import", user id), or ("turn", user id, thread)."""


@dataclass
class Job:
    """The latest news of some slow work, for a page to poll."""

    id: str = field(default_factory=lambda: secrets.token_hex(4))
    task: str = ""
    share: float = 0.0
    ended: threading.Event = field(default_factory=threading.Event)
    result: Any = None
    """The work puts here whatever its page needs."""
    error: str | None = None
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def done(self) -> bool:
        return self.ended.is_set()

    def report(self, task: str, share: float) -> None:
        self.task, self.share = task, share


@st.cache_resource(show_spinner=False)
def jobs() -> dict[Name, Job]:
    """For all tabs. A job stays until it is replaced, or a page has shown how it ended."""
    return {}


def start(name: Name, work: Callable[[Job], object], job: Job | None = None) -> Job:
    job = jobs()[name] = job or Job()

    def run() -> None:
        try:
            with reporting_to(job.report):
                work(job)
        except RemembrancerError as error:
            job.error = str(error)
        except Exception as error:  # on this thread, nobody else would hear of it
            log_failure(log, "Work in the background failed", error)
            job.error = f"Unexpected error: {describe(error)}."
        finally:
            job.ended.set()

    threading.Thread(target=run, daemon=True).start()
    return job


def start_turn(user: User, begin: Callable[[], Turn]) -> Turn:
    """A turn has a thread of its own. Its job holds it while it runs, and then only any error."""
    job = Job()
    with reporting_to(job.report):
        turn = job.result = begin()

    def wait_for_it(job: Job) -> None:
        try:
            turn.reply()
        finally:
            job.result = None  # a reply may be forgotten later, so no copy should stay here

    start(("turn", user.id, turn.thread), wait_for_it, job)
    return turn


def queue_turn(user: User, thread: str, text: str, files: list[Any]) -> None:
    """Send it when the running turn ends, since noticing goes on after the reply is shown."""
    name, before = ("next", user.id, thread), jobs()["turn", user.id, thread]
    if queued(user, thread):
        raise BusyError("A message is waiting to be sent already. Send this one after it.")

    def send(job: Job) -> None:
        before.ended.wait()
        if user.pending_forget(thread):  # a new message would answer it with no
            raise BusyError("Your message was not sent. Answer the question first.")
        start_turn(user, lambda: user.start(text, thread, files=files))
        job.result = None

    start(name, send, Job(result=(text, files)))


def queued(user: User, thread: str) -> str | None:
    job = jobs().get(("next", user.id, thread))
    return str(job.result[0]) if job and job.result and not job.done else None


def unsent(user: User, thread: str) -> Job | None:
    """That of a queued message which could not be sent, once. Its `result` is the draft."""
    job = jobs().get(name := ("next", user.id, thread))
    return jobs().pop(name) if job and job.done and job.error else None


def state_of(user: User, thread: str) -> tuple[tuple[Turn, Job] | None, str | None]:
    """The chat's running turn, or else why its last one failed."""
    if not (job := jobs().get(name := ("turn", user.id, thread))):
        return None, None
    if (following := jobs().get(("next", user.id, thread))) and not _running(job):
        following.ended.wait(timeout=2)
        job = jobs()[name]
    if turn := _running(job):
        return (turn, job), None
    job.ended.wait(timeout=1)  # it learns of the turn's end a moment later
    return None, job.error


def _running(job: Job) -> Turn | None:
    turn: Turn | None = job.result
    return turn if turn and turn.running else None


def stop_turn(user: User, thread: str) -> None:
    if running := state_of(user, thread)[0]:
        running[0].stop()
        running[0].wait(timeout=10)


@st.fragment(run_every=0.5)
def follow(job: Job, task: str = "") -> None:
    """A bar for started work, named `task` until that reports. Its end redraws the page."""
    if job.done:
        st.rerun()
    st.progress(job.share, literal(job.task or task) + (f": {job.share:.0%}" if job.share else ""))


@contextmanager
def progress_bar() -> Iterator[None]:
    """For work done in the script itself. The bar appears only if the work reports progress."""
    bar, script = st.empty(), get_script_run_ctx()

    def draw(task: str, share: float) -> None:
        add_script_run_ctx(ctx=script)  # a download may report from a thread of its own
        bar.progress(share, task)

    with reporting_to(draw):
        yield
    bar.empty()
