"""`doctor`, `setup` and `reindex`."""

from typing import Annotated

import typer

from memory_tools.base.receipt import counted
from memory_tools.cli.terminal import open_users, settings, show


def doctor() -> None:
    """Check the settings, the storage and the models. Exits with 1 if one fails."""
    from memory_tools import checks

    healthy = True
    for name, passed, detail in checks():  # it reads the settings, to report a wrong one
        show(f"{'ok' if passed else 'FAIL':<4}  {name:<12}  {detail}")
        healthy &= passed
    if not healthy:
        raise typer.Exit(1)


def setup(
    download_model: Annotated[
        bool, typer.Option("--download-model", help="Also download the embedded model (6.2 GB).")
    ] = False,
) -> None:
    """Create or upgrade the tables and every user's chats. REMEMBRANCER_SETUP=false needs it."""
    with open_users(None, everyone=True, setup=True) as people:
        for person in people:
            person.threads.tidy()
    show("The store and the checkpointer are ready.")
    if download_model:
        from memory_tools import download_embedded_model

        show(f"The embedded model is ready in {download_embedded_model(settings())}.")


def reindex(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Default: every user.")] = None,
) -> None:
    """Embed whatever the current embedder has not. It resumes if interrupted."""
    with open_users(user, everyone=user is None) as people:
        counts = [(person.reindex(), person.not_embedded()) for person in people]
    show(f"Embedded {counted(sum(done for done, _ in counts), 'text')}.")
    if refused := sum(refused for _, refused in counts):
        show(f"The embedder refused {counted(refused, 'text')}, which only keywords will find.")
