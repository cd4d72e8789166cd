"""`memories …`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from memory_tools import clock
from memory_tools.cli.forgetting import show_plan
from memory_tools.cli.terminal import (
    JsonOption,
    UserOption,
    YesOption,
    insist,
    note,
    one_line,
    open_user,
    show,
    show_json,
)
from memory_tools.errors import NotFoundError

if TYPE_CHECKING:
    from memory_tools.facts.memory import Memory
    from memory_tools.user import User

app = typer.Typer(help="See and change what is remembered.", no_args_is_help=True)


@app.command()
def add(fact: str, user: UserOption = None, json: JsonOption = False) -> None:
    """Remember a fact."""
    with open_user(user) as person:
        _print([person.memories.save(fact)], json)


@app.command("list")
def list_(user: UserOption = None, json: JsonOption = False) -> None:
    """List every memory, newest first."""
    with open_user(user) as person:
        _print(person.memories.all(), json)


@app.command()
def search(
    query: str,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 5,
    user: UserOption = None,
    json: JsonOption = False,
) -> None:
    """Show the best matches, by meaning and by keyword."""
    with open_user(user) as person:
        _print(person.memories.recall(query, limit), json)


@app.command()
def forget(
    memories: Annotated[list[str], typer.Argument(help="Ids, or facts word for word.")],
    user: UserOption = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Forget memories, after showing what would go."""
    with open_user(user) as person:
        plan = person.plan_forget([_exactly(person, wanted).id for wanted in memories])
        show_plan(plan)
        insist("Forget this?", yes)
        person.forget(plan)
        if json:
            _print(list(plan.memories), json)
        else:
            show("Forgotten.")


def _exactly(person: "User", wanted: str) -> "Memory":
    if memory := person.memories.find(wanted):
        return memory
    raise NotFoundError(
        f"No memory has the id or exact text {wanted!r}, so nothing was changed. "
        "Find its id with `remembrancer memories search`."
    )


def _print(memories: list["Memory"], as_json: bool) -> None:
    if as_json:
        show_json([asdict(memory) for memory in memories])
        return
    if not memories:
        note('No memories yet. Add one with `remembrancer memories add "Likes tea"`.')
    for memory in memories:
        marks = " (pinned)" if memory.pinned else ""
        if memory.expires:
            marks += f" ({'ended' if memory.expired else 'until'} {memory.expires:%Y-%m-%d})"
        show(f"{memory.id}  {clock.local_day(memory.updated_at)}  {one_line(memory.fact)}{marks}")
