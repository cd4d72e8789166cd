"""`doctor`, `setup` and `reindex`."""

import os
from typing import Annotated

import typer

from memory_tools import counted
from memory_tools.cli.terminal import open_users, show


def doctor() -> None:
    """Check the settings, the storage and the models. Exits with 1 if one fails."""
    from memory_tools import checks

    healthy = True
    for name, passed, detail in checks():
        show(f"{'ok' if passed else 'FAIL':<4}  {name:<12}  {detail}")
        healthy &= passed
    if not healthy:
        raise typer.Exit(1)


def setup(
    new_model: Annotated[
        bool, typer.Option("--new-model", help="Also download the embedded SmolLM3 (6.2 GB).")
    ] = False,
) -> None:
    """Create or upgrade the tables and every user's chats. REMEMBRANCER_SETUP=false needs it."""
    os.environ["REMEMBRANCER_SETUP"] = "true"
    with open_users(None, everyone=True) as people:
        for person in people:
            person.threads.tidy()
    show("The store and the checkpointer are ready.")
    if new_model:
        from memory_tools import download_embedded_model, load_settings

        show(f"The embedded model is ready in {download_embedded_model(load_settings())}.")


def reindex(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Default: every user.")] = None,
) -> None:
    """Embed whatever the current embedder has not. It resumes if interrupted."""
    with open_users(user, everyone=user is None) as people:
        count = sum(person.reindex() for person in people)
    show(f"Embedded {counted(count, 'text')}.")
