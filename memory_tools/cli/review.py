"""`review`"""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from memory_tools import clock
from memory_tools.base.receipt import counted
from memory_tools.cli.chat import ready_to_chat
from memory_tools.cli.terminal import (
    UserOption,
    YesOption,
    agrees,
    answer_to,
    give_up,
    note,
    one_line,
    open_user,
    settings,
    show,
)

if TYPE_CHECKING:
    from memory_tools import Memory, Review


def review(
    undo: Annotated[bool, typer.Option("--undo", help="Undo the latest review.")] = False,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Find memories that are repeated, outdated or past, and end those that you agree to."""
    if undo:
        with open_user(user) as person:
            show(f"Brought back {counted(len(person.undo_review()), 'memory', 'memories')}.")
        return
    with ready_to_chat(user, yes) as person:
        if (calls := person.review_so_far().most_calls) and not settings().uses_embedded_model:
            note(f"Your memories go to the model's provider, in {calls:,} short calls at most.")
            if not (yes or agrees("Go on?")):
                give_up()
        found = person.review_memories()
        if not found.suggestions:
            show("There is nothing to suggest.")
            return
        chosen = _as_ticked(found, yes)
        if yes:  # nobody has looked at the doubtful ones, so they stay open
            chosen = replace(chosen, suggestions=tuple(s for s in chosen.suggestions if s.ticked))
        ended = person.apply_review(chosen)
    show(f"Ended {counted(len(ended), 'memory', 'memories')}. `review --undo` brings them back.")


def _as_ticked(found: "Review", yes: bool) -> "Review":
    while True:
        note("[x] will be ended, and stay as past. [ ] is kept, and not suggested again:")
        for number, one in enumerate(found.suggestions, 1):
            note(f"{number:>3} [{'x' if one.ticked else ' '}] {_dated(one.memory)}")
            note(f"        {one.reason} {_dated(one.newer) if one.newer else ''}".rstrip())
        answer = "y" if yes else answer_to("Apply? [y/N, or numbers to tick and untick]") or ""
        if answer in ("y", "yes"):
            return found
        if not re.fullmatch(r"\d[\d, ]*", answer):
            give_up()
        picked = re.findall(r"\d+", answer)
        flipped = [one for n, one in enumerate(found.suggestions, 1) if str(n) in picked]
        found = found.untick(*flipped).tick(*(one for one in flipped if not one.ticked))


def _dated(memory: "Memory") -> str:
    return f"{clock.local_day(memory.updated_at)}  {one_line(memory.fact)}"
