"""Everything that is remembered about the user, to read, search, change and forget."""

import math
from collections import Counter
from collections.abc import Callable
from textwrap import shorten

import streamlit as st

import access
import memory_dialogs
import passages_choice
import projects_page
import review_page
import session
from background import progress_bar
from memory_tools import TOPICS, Memory, RemembrancerError, SecretError, User, clock, limits
from memory_tools.base.receipt import counted
from safe_text import literal, show_note

_PER_PAGE = 20
_MOST_SELECTED = 500
_ORIGINS = {
    "user": "added by you",
    "import": "imported",
    "mcp": "saved by another assistant",
    "chat": "from a chat that is not here",
    "review": "by a review",
    "duplicate": "by a review, as a repeat",
}


def show(user: User) -> None:
    everything = user.memories.all(include_expired=True)
    where = f" in {project.name}" if (project := user.current_project) else ""
    with st.container(key="memories", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.title("Memories", anchor=False, width="content")
            count = counted(len(everything), "memory", "memories")
            show_note(f"{count} of {access.name_of(user)}{where}")
        query = _box(user)
        _preferences(user)
        review_page.offer(user)
        if everything:
            _list(user, everything, query)
        else:
            st.caption(
                "Nothing yet. Add a memory here, import some, or just mention them in a chat."
            )
    _also_read(user)
    st.divider()
    if st.button("Erase everything about me", icon=":material/delete_forever:", type="tertiary"):
        memory_dialogs.erase_everything(user)


def _also_read(user: User) -> None:
    if others := [memory for some in user.also_reads for memory in some.all()]:
        with st.expander(f"Chats here also read {counted(len(others), 'memory', 'memories')}"):
            lines = (
                f"• {m.fact} ({projects_page.where(user, m)})" for m in others[:_MOST_SELECTED]
            )
            show_note("\n".join(lines))


def _box(user: User) -> str:
    """One box to search, add and forget with. Returns what is being searched for."""
    key = f"words_{session.key_of(user)}"
    with (
        st.form(f"{key}_form", border=False),
        st.container(key="words", horizontal=True, gap="xsmall"),
    ):
        hint = session.search_hint(user, "memories") + ", add one, or name something to forget"
        label = "Search, add or forget"
        typed = st.text_input(
            label, "", limits.MAX_FACT, key, placeholder=hint, label_visibility="collapsed"
        )
        st.form_submit_button("Search", icon=":material/search:")  # the first, so Enter means this
        st.form_submit_button("Add", icon=":material/add:", on_click=_add, args=[user, key])
        st.form_submit_button(
            "Forget…", icon=":material/ink_eraser:", on_click=_forget, args=[user, key]
        )
    return typed.strip()


def _add(user: User, key: str) -> None:
    with session.reporting_errors(), progress_bar():
        fact = st.session_state[key]
        known = fact.strip() and user.memories.find(fact)
        st.session_state[key] = ""  # or it would be searched for
        try:
            saved = user.memories.save(fact)
        except SecretError as error:
            memory_dialogs.overrule(user, fact, str(error))
            return
        except RemembrancerError:
            st.session_state[key] = fact
            raise
        again = "Already known." if known == saved else "It had ended. It holds again."
        session.tell(again if known else "Saved.")


def _forget(user: User, key: str) -> None:
    with session.reporting_errors(), st.spinner("Looking in your memories and chats"):
        memory_dialogs.forget(user, user.plan_forget(about=st.session_state[key].strip()))
        st.session_state[key] = ""


def _preferences(user: User) -> None:
    """Pausing, the use of past chats, and standing instructions."""
    choices = user.preferences.get()

    def key(name: str) -> str:
        """It changes with the stored value, so a box never shows what another tab has replaced."""
        return f"{name}_{session.key_of(user)}_{hash(getattr(choices, name))}"

    def keep(name: str) -> None:
        with session.reporting_errors():
            user.preferences.update(**{name: st.session_state[key(name)]})
            session.tell("Saved.")

    with st.container(key="switches", horizontal=True, vertical_alignment="center"):
        for name, label in (
            ("saving", "Save from chats"),
            ("past_chats", "Look at other chats"),
        ):
            st.toggle(label, getattr(choices, name), key(name), on_change=keep, args=[name])
        passages_choice.toggle(user, choices)
        with (
            st.popover("Standing instructions", type="tertiary"),
            st.form("instructions", border=False),
        ):
            st.text_area(
                "Standing instructions, given to the model with every message",
                choices.instructions,
                key=key("instructions"),
                max_chars=limits.MAX_INSTRUCTIONS,
                placeholder="Use metric units. Skip the pleasantries.",
            )
            st.form_submit_button("Keep instructions", on_click=keep, args=["instructions"])
    if not choices.saving:
        st.info(
            "Saving is paused: nothing new is learned from your chats.", icon=":material/pause:"
        )


def _list(user: User, everything: list[Memory], query: str) -> None:
    if query:
        exact, listed = _found(user, query, everything)
    else:
        exact = listed = _by_topic(user, everything)
    rows, below = st.container(gap=None), st.container(horizontal=True)
    pages, whose = math.ceil(len(listed) / _PER_PAGE), session.key_of(user)
    key = f"page_{hash((whose, query, st.session_state.get(f'topic_{whose}')))}"  # each starts at 1
    start = (below.pagination(pages, key=key) - 1) * _PER_PAGE if pages > 1 else 0

    # Kept apart from the boxes, so that a selection can span pages and searches.
    selected: set[str] = st.session_state.setdefault(f"selected_{user.id}", set())
    selected &= {memory.id for memory in everything}
    threads = {thread.id: thread.title for thread in user.threads.all()}
    has_places = bool(user.groups or user.projects.all())
    with rows:
        for memory in listed[start : start + _PER_PAGE]:
            _row(user, memory, selected, threads, has_places)
    if selected:
        _selection_bar(user, selected, {memory.id for memory in exact})


def _by_topic(user: User, everything: list[Memory]) -> list[Memory]:
    """The memories of the topic that is picked, or of all, the pinned first and the ended last."""
    counts = Counter(memory.topic for memory in everything)
    picked = st.pills(
        "Topic",
        [topic for topic in TOPICS if counts[topic]],
        format_func=lambda topic: f"{topic.capitalize()} {counts[topic]:,}",
        key=f"topic_{session.key_of(user)}",
        label_visibility="collapsed",
    )
    return sorted(
        (memory for memory in everything if picked in (None, memory.topic)),
        key=lambda m: (m.expired, -1 if m.pinned else TOPICS.index(m.topic)),
    )


def _found(user: User, query: str, everything: list[Memory]) -> tuple[list[Memory], list[Memory]]:
    """Every memory that has this text; and those followed by the closest others."""
    exact = [memory for memory in everything if query.casefold() in memory.fact.casefold()]
    with progress_bar():
        closest = user.memories.recall(query, limit=_PER_PAGE)
    show_note(
        f"{counted(len(exact), 'memory', 'memories')} with that text, then the closest others"
    )
    return exact, list(dict.fromkeys(exact + closest))


def _selection_bar(user: User, selected: set[str], every: set[str]) -> None:
    def select(ids: set[str]) -> None:
        st.session_state[f"selected_{user.id}"] = ids
        st.session_state["selections"] = st.session_state.get("selections", 0) + 1  # new boxes

    with st.bottom.container(horizontal=True):
        forget = st.button(f"Forget {len(selected):,} selected", type="primary")
        if every - selected and len(every) <= _MOST_SELECTED:
            st.button(f"Select all {len(every):,}", on_click=select, args=[every | selected])
        st.button("Clear", on_click=select, args=[set()])
    if forget:
        with st.spinner("Looking for mentions in your chats"):
            plan = user.plan_forget(sorted(selected))
        memory_dialogs.forget(user, plan)


def _row(
    user: User, memory: Memory, selected: set[str], threads: dict[str, str], has_places: bool
) -> None:
    def action(verb: str, icon: str, act: Callable[[], object]) -> None:
        session.icon_button(verb, memory.fact, icon, f"{verb.lower().split()[0]}_{memory.id}", act)

    with st.container(
        key=f"memory_row_{memory.id}{'_ended' * memory.expired}",
        gap="xsmall",
        horizontal=True,
        wrap=False,
        vertical_alignment="center",
    ):
        label = f"Select {literal(memory.fact[:40])}"
        key = f"select_{memory.id}_{st.session_state.get('selections', 0)}"
        ticked = st.checkbox(label, memory.id in selected, key, label_visibility="collapsed")
        (selected.add if ticked else selected.discard)(memory.id)
        with st.container(key=f"fact_{memory.id}", horizontal=True, vertical_alignment="center"):
            st.text(memory.fact)
            _details(user, memory, threads)
        name, icon = ("Unpin", "keep_off") if memory.pinned else ("Pin", "keep")
        action(name, icon, lambda: user.memories.pin(memory.id, not memory.pinned))
        if memory.expired:
            action("Revive", "history", lambda: user.memories.save(memory.fact, allow_secret=True))
        else:
            action("End", "event_busy", lambda: _end(user, memory))
        if has_places or memory.shared_with:
            action(
                "Move or share",
                "drive_file_move",
                lambda: projects_page.move_or_share(user, memory),
            )
        action("Edit", "edit", lambda: memory_dialogs.edit(user, memory))
        action(
            "Forget",
            "ink_eraser",
            lambda: memory_dialogs.forget(user, user.plan_forget([memory.id])),
        )


def _end(user: User, memory: Memory) -> None:
    user.memories.end(memory.id)
    session.tell("Ended. It stays as past.")


def _details(user: User, memory: Memory, threads: dict[str, str]) -> None:
    notes = ["Pinned" if memory.pinned else memory.topic.capitalize()]
    notes.append(f"{clock.local_day(memory.since):%d %b %Y}")
    if memory.expires:
        notes.append(f"{'ended' if memory.expired else 'until'} {memory.last_day:%d %b %Y}")
    if memory.earlier:
        notes.append(counted(len(memory.earlier), "earlier wording"))
    if memory.shared_with:
        notes.append(f"shared with {', '.join(memory.shared_with)}")
    thread, message = memory.source.thread, memory.source.message
    if thread in threads:
        link = (
            f"from “{shorten(threads[thread], 28, placeholder='…')}”",
            session.url(user.id, thread=thread, message=message),
        )
        show_note(" · ".join([*notes, ""]), link=link)
    else:
        show_note(" · ".join([*notes, _ORIGINS.get(memory.source.kind, "written by other code")]))
