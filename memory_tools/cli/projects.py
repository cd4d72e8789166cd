"""`projects …`"""

from typing import Annotated

import typer

from memory_tools.base.receipt import counted
from memory_tools.cli.terminal import UserOption, YesOption, agrees, give_up, open_user, show

app = typer.Typer(help="Keep memories and chats apart.", no_args_is_help=True)


@app.command("list")
def list_(user: UserOption = None) -> None:
    """Show their names."""
    with open_user(user) as person:
        for project in person.projects.all():
            show(project.name)


@app.command()
def add(name: str, user: UserOption = None) -> None:
    """Make one. Then put --project NAME before any command."""
    with open_user(user, project="") as person:
        show(person.projects.open(name).name)


@app.command()
def rename(name: str, to: str, user: UserOption = None) -> None:
    """Give one another name."""
    with open_user(user) as person:
        show(person.projects.rename(name, to).name)


@app.command()
def move(
    id: Annotated[str, typer.Argument(help="That of a chat or a memory.")],
    to: Annotated[str | None, typer.Argument(help="A project. With none, out of any.")] = None,
    user: UserOption = None,
) -> None:
    """Move a chat or a memory."""
    with open_user(user) as person:
        name = to and person.projects.named(to).name
        move = person.move_memory if person.memories.get_many([id]) else person.move_chat
        move(id, name)
        show("Moved.")


@app.command()
def delete(name: str, user: UserOption = None, yes: YesOption = False) -> None:
    """Erase a project with its memories, chats and instructions."""
    with open_user(user) as person:
        inside = person.within(person.projects.named(name).id)
        memories = counted(len(inside.memories.all(include_expired=True)), "memory", "memories")
        chats = counted(len(inside.threads.all()), "chat")
        if not (yes or agrees(f"Erase “{name}”, with {memories} and {chats}?")):
            give_up()
        show(f"Erased {person.delete_project(name)}.")
