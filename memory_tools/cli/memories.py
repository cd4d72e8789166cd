"""`memories …`"""

import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from memory_tools import InputError, NotFoundError, clock
from memory_tools.cli.terminal import (
    JsonOption,
    LimitOption,
    UserOption,
    YesOption,
    agrees,
    answer_to,
    give_up,
    note,
    note_if_keyword_only,
    one_line,
    open_user,
    show,
    show_json,
)

if TYPE_CHECKING:
    from memory_tools import ForgetPlan, Memory, User

app = typer.Typer(help="See and change what is remembered.", no_args_is_help=True)


ExpiresOption = Annotated[
    str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day on which it holds.")
]


@app.command()
def add(
    fact: str,
    pin: Annotated[bool, typer.Option("--pin", help="Put it in every prompt.")] = False,
    expires: ExpiresOption = None,
    user: UserOption = None,
    json: JsonOption = False,
) -> None:
    """Remember a fact."""
    with open_user(user) as person:
        _print([person.memories.save(fact, pinned=pin or None, expires=expires)], json)


@app.command()
def edit(
    memory: str,
    fact: Annotated[str | None, typer.Argument(help="Its new wording.")] = None,
    expires: ExpiresOption = None,
    no_expiry: Annotated[bool, typer.Option("--no-expiry", help="Remove its last day.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Restore the wording before.")] = False,
    user: UserOption = None,
    json: JsonOption = False,
) -> None:
    """Reword a memory, keeping the old wording as history, or change when it ends."""
    if undo == (fact is not None or expires is not None or no_expiry):
        raise InputError("Give a new wording, --expires or --no-expiry; or --undo alone.")
    with open_user(user) as person:
        old = _exactly(person, memory)
        if undo:
            new = person.memories.restore(old.id)
        else:
            wording = old.fact if fact is None else fact
            ends = None if no_expiry else old.expires if expires is None else expires
            new = person.memories.edit(old.id, wording, pinned=old.pinned, expires=ends, merge=True)
        _print([new], json)


@app.command()
def pin(
    memory: str,
    off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False,
    user: UserOption = None,
    json: JsonOption = False,
) -> None:
    """Put a memory in every prompt."""
    with open_user(user) as person:
        _print([person.memories.pin(_exactly(person, memory).id, not off)], json)


@app.command()
def end(memory: str, user: UserOption = None, json: JsonOption = False) -> None:
    """Mark a memory as no longer true. It stays as past."""
    with open_user(user) as person:
        _print([person.memories.end(_exactly(person, memory).id)], json)


@app.command()
def move(memory: str, topic: str, user: UserOption = None, json: JsonOption = False) -> None:
    """File a memory under another topic, such as health or other."""
    with open_user(user) as person:
        _print([person.memories.move(_exactly(person, memory).id, topic)], json)


@app.command("list")
def list_(
    expired: Annotated[bool, typer.Option("--expired", help="Include those that ended.")] = False,
    user: UserOption = None,
    json: JsonOption = False,
) -> None:
    """List every memory, newest first."""
    with open_user(user) as person:
        _print(person.memories.all(include_expired=expired), json)


@app.command()
def search(
    query: str,
    limit: LimitOption = 5,
    user: UserOption = None,
    json: JsonOption = False,
) -> None:
    """Show the best matches, by meaning and by keyword."""
    with open_user(user) as person:
        note_if_keyword_only(person)
        _print(person.memories.recall(query, limit), json)


@app.command()
def forget(
    memories: Annotated[list[str] | None, typer.Argument(help="Ids, or exact facts.")] = None,
    about: Annotated[
        str | None, typer.Option(help="A subject, whether or not a fact was saved about it.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--everything", help="Erase all of the user's memories and chats.")
    ] = False,
    user: UserOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Forget memories and their mentions in chats, after showing what would go."""
    if everything == bool(memories or about):
        raise InputError("Name the memories to forget, or pass --about, or --everything alone.")
    with open_user(user) as person:
        if not everything:
            found = person.plan_forget(
                [_exactly(person, m).id for m in memories or []], about=about
            )
            if not found.found_anything:
                raise NotFoundError(
                    "Nothing about that was found. Try the words that you used then."
                )
            plan = review(found, yes)
            if plan is None or isinstance(plan, bool):
                give_up()
            going, receipt = list(plan.memories), person.forget(plan)
        else:
            if not (yes or agrees(f"Erase all memories and all chats of {person.id}?")):
                give_up()
            going, receipt = person.memories.all(include_expired=True), person.erase_everything()
    if json:
        _print(going, json)
    else:
        show(
            f"Forgot {receipt}." if receipt.erased_anything or everything else "Nothing was ticked."
        )


def review(plan: "ForgetPlan", yes: bool) -> "ForgetPlan | bool | None":
    """Show what would be forgotten, and let the person change it.

    Returns the plan as they want it; False for no; None if nobody was there to answer.
    """
    while True:
        _show_plan(plan)
        if yes:
            return plan
        numbers = ", or numbers to tick and untick" if plan.mentions or _on_offer(plan) else ""
        answer = answer_to(f"Forget this? [y/N{numbers}]")
        if answer is None:
            return None
        if not re.fullmatch(r"\d[\d, ]*", answer):
            return plan if answer in ("y", "yes") else False
        picked = re.findall(r"\d+", answer)
        flipped = [m for number, m in enumerate(plan.mentions, 1) if str(number) in picked]
        numbered = enumerate(_on_offer(plan), len(plan.mentions) + 1)
        added = [memory for number, memory in numbered if str(number) in picked]
        plan = plan.untick(*flipped).tick(*(m for m in flipped if not m.ticked), *added)


def _show_plan(plan: "ForgetPlan") -> None:
    note("To be forgotten:")
    for memory in plan.memories:
        note(f"  {memory.id}  {one_line(memory.fact)}")
        for wording in memory.earlier.values():
            note(f"    with its earlier wording: {one_line(wording.fact)}")
    for some in plan.wordings:
        note(f"  {some.id}  only the wording: {one_line('; '.join(some.facts))}")
    if plan.mentions:
        note("Sentences in chats. [x] will be cut; [ ] stays:")
    for number, mention in enumerate(plan.mentions, 1):
        box = "[x]" if mention.ticked else "[ ]"
        note(f"  {number:>2} {box} {mention.thread} {mention.role}: {one_line(mention.text)}")
        note(f"         {one_line(mention.why)}")
    for number, memory in enumerate(_on_offer(plan), len(plan.mentions) + 1):
        note(f"  {number:>2} [ ] perhaps the memory {memory.id}  {one_line(memory.fact)}")


def _on_offer(plan: "ForgetPlan") -> list["Memory"]:
    return [*plan.doubtful, *plan.related[:5]]


def _exactly(person: "User", wanted: str) -> "Memory":
    if memory := person.memories.find(wanted):
        return memory
    raise NotFoundError(
        f"No memory has the id or exact text {wanted!r}, so nothing was changed. "
        "Find its id with `remembrancer memories search`."
    )


def _print(memories: list["Memory"], as_json: bool) -> None:
    if as_json:
        show_json([{k: v for k, v in asdict(m).items() if k != "sketch"} for m in memories])
        return
    if not memories:
        note('No memories yet. Add one with `remembrancer memories add "Likes tea"`.')
    for memory in memories:
        marks = " (pinned)" if memory.pinned else ""
        if memory.expires:
            marks += f" ({'ended' if memory.expired else 'until'} {memory.last_day})"
        show(f"{memory.id}  {clock.local_day(memory.since)}  {one_line(memory.fact)}{marks}")
