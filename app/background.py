"""Work that must outlive a run of the script, which Streamlit abandons at every click."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import streamlit as st
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx

import session
from memory_tools import RemembrancerError, Turn, User, reporting_to
from memory_tools.base.errors import describe, log_failure

log = logging.getLogger("memory_tools.app")


@dataclass
class Progress:
    """The latest news of some slow work, for a page to poll."""

    task: str = ""
    share: float = 0.0
    done: bool = False
    result: str | None = None
    error: str | None = None

    def __call__(self, task: str, share: float) -> None:
        self.task, self.share = task, share


Running = tuple[Turn, Progress]


@st.cache_resource(show_spinner=False)
def _turns() -> dict[tuple[str, str], Running | str]:
    """By user and thread: the turn that is running, or why the last one failed."""
    return {}


def start_turn(user: User, start: Callable[[], Turn]) -> Turn:
    progress, turns = Progress(), _turns()
    with reporting_to(progress):
        turn = start()
    turns[key := (user.id, turn.thread)] = running = (turn, progress)

    def note_its_end() -> None:
        """A reply may be forgotten later, so no copy of it should stay here."""
        turn.wait()
        if turns.get(key) is running:
            turns[key] = _failure_of(turn)

    threading.Thread(target=note_its_end, daemon=True).start()
    return turn


def state_of(user: User, thread: str) -> tuple[Running | None, str | None]:
    """The chat's running turn, or else why its last one failed."""
    state = _turns().get((user.id, thread), "")
    if isinstance(state, str):
        return None, state or None
    return (state, None) if state[0].running else (None, _failure_of(state[0]) or None)


def stop_turn(user: User, thread: str) -> None:
    if running := state_of(user, thread)[0]:
        running[0].stop()
        running[0].wait(timeout=10)


def _failure_of(turn: Turn) -> str:
    try:
        turn.reply()
    except RemembrancerError as error:
        return str(error)
    return ""


@st.cache_resource(show_spinner=False)
def loading_models() -> Progress:
    """Starts the models. Clear it to start them anew."""
    return start(session.assistant().load_models)


@st.cache_resource(show_spinner=False)
def imports() -> dict[str, Progress]:
    """Each user's import that is running, or whose outcome has not been shown yet."""
    return {}


def start(work: Callable[[], str | None]) -> Progress:
    progress = Progress()

    def run() -> None:
        try:
            with reporting_to(progress):
                progress.result = work()
        except RemembrancerError as error:
            progress.error = str(error)
        except Exception as error:  # on this thread, nobody else would hear of it
            log_failure(log, "Work in the background failed", error)
            progress.error = f"Unexpected error: {describe(error)}."
        finally:
            progress.done = True

    threading.Thread(target=run, daemon=True).start()
    return progress


@st.fragment(run_every=0.5)
def follow(job: Progress, task: str = "") -> None:
    """A bar for started work, named `task` until that reports. Its end redraws the page."""
    if job.done:
        st.rerun()
    st.progress(job.share, f"{job.task or task}: {job.share:.0%}")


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
