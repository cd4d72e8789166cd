"""`threads …`"""

from dataclasses import asdict
from typing import Annotated

import typer

from memory_tools import InputError, clock
from memory_tools.base.receipt import counted
from memory_tools.cli.memories import review
from memory_tools.cli.terminal import (
    JsonOption,
    LimitOption,
    UserOption,
    YesOption,
    agrees,
    give_up,
    note,
    note_if_keyword_only,
    one_line,
    open_user,
    open_users,
    settings,
    show,
    show_json,
)

app = typer.Typer(help="Read and tidy past chats.", no_args_is_help=True)


@app.command("list")
def list_(user: UserOption = None, json: JsonOption = False) -> None:
    """List the chats, the most recently used first."""
    with open_user(user) as person:
        threads = person.threads.all()
    if json:
        show_json([asdict(thread) for thread in threads])
        return
    if not threads:
        note("No chats yet. Start one with `remembrancer chat`.")
    for thread in threads:
        show(f"{thread.id}  {thread.updated_at.astimezone():%Y-%m-%d %H:%M}  {thread.title}")


@app.command("show")
def show_(thread: str, user: UserOption = None, json: JsonOption = False) -> None:
    """Print a whole chat."""
    with open_user(user) as person:
        messages = person.threads.messages(thread)
        if json:
            show_json([asdict(message) for message in messages])
            return
        for message in messages:
            show(f"{message.role}: {message.text}")
            for file in message.files:
                show(f"  Attached: {one_line(file.name)}")
            for memory in person.memories.get_many(message.changed):
                verb = "Ended" if memory.id in message.ended else "Saved"
                show(f"  {verb}: {one_line(memory.fact_at(message.at))}")
            show()


@app.command()
def search(
    query: str, limit: LimitOption = 5, user: UserOption = None, json: JsonOption = False
) -> None:
    """Show the messages that match best, from all chats."""
    with open_user(user) as person:
        note_if_keyword_only(person)
        found = person.threads.search(query, limit, excerpt=None if json else 200)
        if waiting := person.threads.backlog().waiting:
            note(f"{waiting:,} messages match by keyword only, until `remembrancer reindex`.")
    if json:
        show_json([asdict(message) for message in found])
        return
    for hit in found:
        said = one_line(f"{hit.place or hit.role}: {hit.text}")
        show(f"{hit.thread}  {clock.local_day(hit.at)}  {said}")


@app.command()
def delete(
    thread: str,
    forget: Annotated[bool, typer.Option("--forget", help="Also forget what it taught.")] = False,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Delete a chat, and offer to forget what was learned in it. With --yes alone, that stays."""
    with open_user(user) as person:
        title = person.threads.get(thread).title
        if not (yes or agrees(f'Delete "{title}"?')):
            give_up()
        person.threads.delete(thread)
        show("Deleted.")
        learned = [memory.id for memory in person.memories.learned_in(thread)]
        if learned and (forget or not yes):
            note("Some memories were learned in it.")
            plan = review(person.plan_forget(learned), yes)
            if not (plan is None or isinstance(plan, bool)):
                show(f"Forgot {person.forget(plan)}.")


@app.command()
def prune(
    older_than: Annotated[
        str | None, typer.Option(help="Such as 90d. Default: REMEMBRANCER_THREAD_TTL.")
    ] = None,
    user: UserOption = None,
    all_users: Annotated[bool, typer.Option("--all-users", help="For every user.")] = False,
    yes: YesOption = False,
) -> None:
    """Delete the chats that have been idle for a time. Memories stay."""
    idle_for = settings().thread_ttl if older_than is None else clock.duration(older_than)
    if idle_for is None:
        raise InputError("Say how old: pass --older-than 90d, or set REMEMBRANCER_THREAD_TTL.")
    # With the setting in force, opening a user would prune before we ask.
    with open_users(user, all_users, thread_ttl="never") as people:
        idle = {person: len(person.threads.idle(idle_for)) for person in people}
        count = sum(idle.values())
        if count and not (yes or agrees(f"Delete {counted(count, 'idle chat')}?")):
            give_up()
        deleted = sum(len(person.threads.prune(idle_for)) for person in idle if idle[person])
    show(f"Deleted {counted(deleted, 'chat')}.")
