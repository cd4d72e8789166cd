"""Looking for facts in imported chats. The person ticks those to keep."""

import secrets
import threading
from dataclasses import dataclass, field

import streamlit as st

import background
import session
import ticks
from memory_tools import Proposal, User, clock
from memory_tools.base.receipt import counted
from safe_text import show_error

_CHATS_AT_ONCE = 10


@dataclass
class Reading:
    job: background.Progress = field(default_factory=background.Progress)
    found: list[Proposal] = field(default_factory=list)
    stopping: threading.Event = field(default_factory=threading.Event)
    key: str = field(default_factory=lambda: secrets.token_hex(4))


@st.cache_resource(show_spinner=False)
def _readings() -> dict[str, Reading]:
    """By user, so that one goes on while they are on another page."""
    return {}


def show(user: User) -> None:
    if not (ids := user.imported_chats()):
        _readings().pop(user.id, None)
        return
    st.subheader("Learn from imported chats", anchor=False)
    reading = _readings().get(user.id)
    if reading is None:
        _offer(user, ids)
    elif not reading.job.done:
        background.follow(reading.job, "Reading")
        st.button("Stop and choose", on_click=reading.stopping.set)
    else:
        _choose(user, reading)


def _offer(user: User, ids: list[str]) -> None:
    settings, read = session.settings(), st.session_state.get(f"chats_read_{user.id}", 0) % len(ids)
    some = ids[read : read + _CHATS_AT_ONCE]
    how = "It takes the embedded model some seconds a message."
    st.caption(
        "The chat model reads what you wrote and proposes facts. You tick those to keep. "
        + (how if settings.uses_embedded_model else "Those messages go to its provider.")
    )
    label = f"Read the {'next' if read else 'newest'} {counted(len(some), 'chat')}"
    if settings.needs_consent:
        st.button("Choose a model first", on_click=session.go, args=[user.id])
    elif st.button(label):
        st.session_state[f"chats_read_{user.id}"] = read + len(some)
        reading = _readings()[user.id] = Reading()
        reading.job = background.start(
            lambda: reading.found.extend(user.propose_facts(some, stop=reading.stopping))
        )
        st.rerun()


def _choose(user: User, reading: Reading) -> None:
    if reading.job.error:
        show_error(reading.job.error)
    found = _still_said(user, reading.found)
    lines = [f"[{clock.local_day(it.at)}] {it.fact}" for it in found]
    st.caption("Tick those that are still true." if lines else "No new facts were found.")
    chosen = ticks.show(lines, f"learn_{reading.key}_{len(found)}", ticked=False)
    with st.container(horizontal=True):
        keep = lines and st.button(f"Keep {len(chosen)}", type="primary", disabled=not chosen)
        if keep or st.button("Discard" if lines else "OK"):
            with session.reporting_errors():
                for it in (found[at] for at in sorted(chosen) if keep):
                    user.memories.save(it.fact, at=it.at, source=it.source)
                _readings().pop(user.id, None)
                if keep:
                    session.tell(f"Kept {counted(len(chosen), 'fact')}.")
            st.rerun()


def _still_said(user: User, found: list[Proposal]) -> list[Proposal]:
    """Less those whose message has since been deleted, or had something forgotten."""
    chats = {it.source.thread for it in found}.intersection(t.id for t in user.threads.all())
    messages = (message for chat in chats for message in user.threads.messages(str(chat)))
    said = {message.id: message.text for message in messages}
    return [it for it in found if said.get(str(it.source.message)) == it.said]
