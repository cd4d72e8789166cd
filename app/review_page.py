"""The review: what the model suggests ending, for the person to tick."""

import streamlit as st

import background
import session
import ticks
from memory_tools import Memory, Review, Suggestion, User, clock
from memory_tools.base.receipt import counted
from safe_text import literal, show_error, show_note

_WORTH_OFFERING = 30


def show(user: User) -> None:
    st.title("Review", anchor=False)
    st.caption(
        "The model looks for memories that are repeated, outdated or past. Those that you tick "
        "are ended: they stay as past, and nothing is rewritten or deleted."
    )
    job, review = (
        background.jobs().get(("review", user.id, session.key_of(user))),
        user.review_so_far(),
    )
    with st.container():
        if job and not job.done:
            background.follow(job, "Reviewing")
            st.button("Stop", on_click=job.stopping.set)
            st.caption("You can chat meanwhile. If you stop, it will go on from there next time.")
            return
        if job and job.error:
            show_error(job.error)
        _offer_undo(user)
        _offer_start(user, review)
    with st.container():
        if review.suggestions:
            _choose(user, review)
        elif not review.unreviewed:
            st.markdown("There is nothing to suggest.")


def offer(user: User, *, always: bool = False) -> None:
    """On other pages: a way here, when there are likely to be suggestions."""
    review = user.review_so_far()
    if review.suggestions:
        label = f"Review {counted(len(review.suggestions), 'suggestion')}"
    elif review.unreviewed >= (1 if always else _WORTH_OFFERING):
        label = _to_review(review)
    else:
        return
    st.button(label, icon=":material/rule:", on_click=lambda: session.go(user.id, page="review"))


def _offer_start(user: User, review: Review) -> None:
    settings = session.settings()
    if not review.unreviewed:
        return
    if settings.needs_consent:
        st.button("Choose a model first", on_click=session.go, args=[user.id])
        return
    st.button(_to_review(review), on_click=_start, args=[user])
    if settings.uses_embedded_model:
        show_note("It takes the embedded model a few seconds a memory.")
    else:
        show_note(f"They go to the model's provider, in {review.most_calls:,} short calls at most.")


def _start(user: User) -> None:
    def work(job: background.Job) -> None:
        user.review_memories(stop=job.stopping)

    running = background.jobs().get(name := ("review", user.id, session.key_of(user)))
    if running is None or running.done:  # another tab may have started one
        background.start(name, work)


def _offer_undo(user: User) -> None:
    def undo() -> None:
        with session.reporting_errors():
            session.tell(f"Brought back {_memories(len(user.undo_review()))}.")

    if ended := user.ended_by_review():
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.text(f"The review of {_day(ended[0])} ended {_memories(len(ended))}.")
            st.button("Undo", icon=":material/undo:", on_click=undo)


def _choose(user: User, review: Review) -> None:
    key = f"review_{session.key_of(user)}"
    ticked = ticks.show(list(map(_box, review.suggestions)), key, height=420)
    going = [one for one in review.suggestions if one.memory.id in ticked]

    def apply() -> None:
        with session.reporting_errors():
            ended = user.apply_review(review.untick(*review.suggestions).tick(*going))
            session.tell(f"Ended {_memories(len(ended))}.")
            ticks.reset(key)

    label = f"End {_memories(len(going))}" if going else "Keep them all"
    st.button(label, type="primary", on_click=apply)
    st.caption("Those that you leave unticked are not suggested again.")


def _box(suggestion: Suggestion) -> ticks.Box:
    old, newer = suggestion.memory, suggestion.newer
    label = f"{literal(old.fact)} :small[({_day(old)})]"
    if newer:
        label += f"  \n:small[Stays: {literal(newer.fact)} ({_day(newer)})]"
    return ticks.Box(old.id, old.fact, suggestion.ticked, label, suggestion.reason)


def _to_review(review: Review) -> str:
    return f"Review {counted(review.unreviewed, 'new memory', 'new memories')}"


def _day(memory: Memory) -> str:
    return f"{clock.local_day(memory.updated_at):%d %b %Y}"


def _memories(count: int) -> str:
    return counted(count, "memory", "memories")
