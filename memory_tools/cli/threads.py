"""`threads …`"""

from dataclasses import asdict

import typer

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
            for memory in person.memories.get_many(message.saved):
                show(f"  Saved: {one_line(memory.fact_at(message.at))}")
            show()


@app.command()
def delete(thread: str, user: UserOption = None, yes: YesOption = False) -> None:
    """Delete a chat. What was learned in it stays."""
    with open_user(user) as person:
        insist(f'Delete "{person.threads.get(thread).title}"?', yes)
        person.threads.delete(thread)
    show("Deleted.")
