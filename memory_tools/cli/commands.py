"""The tree of commands."""

import logging
import os
from typing import Annotated

import typer

from memory_tools.cli import chat, exporting, importing, mcp, memories, threads, upkeep
from memory_tools.cli.terminal import UserOption, start_logging

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(chat.chat)
app.command()(chat.ask)
app.add_typer(memories.app, name="memories")
app.add_typer(threads.app, name="threads")
app.command("import")(importing.import_)
app.command()(importing.undo_import)
app.command()(importing.learn)
app.command()(exporting.export)
app.command()(mcp.mcp)
app.command()(upkeep.doctor)
app.command()(upkeep.setup)
app.command()(upkeep.reindex)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next free one.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name or address that browsers may use.")
    ] = None,
    no_sign_in: Annotated[
        bool,
        typer.Option("--no-sign-in", help="Serve the network although anyone can be any user."),
    ] = False,
    user: UserOption = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Allow the embedded model's 6.2 GB download.")
    ] = False,
) -> None:
    """An assistant that remembers you. With no command, it opens the web app."""
    if user is not None:
        from memory_tools import Context

        os.environ["REMEMBRANCER_USER"] = Context(user).user_id
    if yes:
        os.environ["REMEMBRANCER_ALLOW_DOWNLOAD"] = "true"
    # A server's log is read by whoever runs it. A command's user is told what failed instead.
    is_server = context.invoked_subcommand in (None, "mcp")
    start_logging(logging.WARNING if is_server else logging.CRITICAL)
    if context.invoked_subcommand is None:
        from memory_tools.cli.web import serve

        serve(host, port, allow_host or [], no_sign_in)
