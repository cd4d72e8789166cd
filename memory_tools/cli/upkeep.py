"""`doctor`, `setup` and `reindex`."""

import os
from typing import Annotated

import typer

from memory_tools.base.receipt import counted
from memory_tools.cli.terminal import open_user, open_users, show


def doctor() -> None:
    """Check the settings, the storage and the models. Exits with 1 if one fails."""
    from memory_tools.checkup import checks

    healthy = True
    for name, passed, detail in checks():
        show(f"{'ok' if passed else 'FAIL':<4}  {name:<12}  {detail}")
        healthy &= passed
    if not healthy:
        raise typer.Exit(1)


def setup() -> None:
    """Create or upgrade the tables, for a deployment that runs with REMEMBRANCER_SETUP=false."""
    os.environ["REMEMBRANCER_SETUP"] = "true"
    with open_user(None):
        show("The store and the checkpointer are ready.")


def reindex(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Default: every user.")] = None,
) -> None:
    """Embed whatever the current embedder has not. It resumes if interrupted."""
    with open_users(user, everyone=user is None) as people:
        parts = (person._parts for person in people)
        count = sum(part.memories.reindex() + part.threads.index.reindex() for part in parts)
    show(f"Embedded {counted(count, 'text')}.")
