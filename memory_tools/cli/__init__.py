"""The `remembrancer` command. Its modules import the assistant only once a command runs."""

import io
import logging
import sys
from importlib import metadata
from typing import Annotated

import typer

from memory_tools import RemembrancerError, SettingsError, limits
from memory_tools.base.errors import describe
from memory_tools.cli import chat, memories, projects, review, terminal, threads, transfer, upkeep
from memory_tools.cli.terminal import UserOption, debugging, note, open_user, show, start_logging

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(chat.chat)
app.command()(chat.ask)
app.add_typer(memories.app, name="memories")
app.command()(review.review)
app.add_typer(threads.app, name="threads")
app.add_typer(projects.app, name="projects")
app.command("import")(transfer.import_)
app.command()(transfer.undo_import)
app.command()(transfer.learn)
app.command()(transfer.export)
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
    project: Annotated[
        str | None, typer.Option(help="Run the command within this project.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Allow the embedded model's 6.2 GB download.")
    ] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """An assistant that remembers you. With no command, it opens the web app."""
    if version:
        show(f"remembrancer {metadata.version('remembrancer')}")
        raise typer.Exit
    if user is not None:
        limits.checked(user, "user id", limits.MAX_NAME)
    terminal.flags.update(
        user=user, project=project, allow_download=yes or None, no_sign_in=no_sign_in or None
    )
    # A server's log is read by whoever runs it. A command's user is told what failed instead.
    is_server = context.invoked_subcommand in (None, "mcp")
    start_logging(logging.WARNING if is_server else logging.CRITICAL)
    if context.invoked_subcommand is None:
        from memory_tools.cli.web import serve

        serve(host, port, allow_host or [])


@app.command()
def mcp(user: UserOption = None) -> None:
    """Serve one user's memory to other assistants, over MCP on stdin and stdout."""
    try:
        from memory_tools.serve.mcp import build_server
    except ImportError as error:
        raise SettingsError(
            "The MCP SDK is not installed. In the project's folder, run "
            "`uv sync --extra mcp --inexact`, or `pip install '.[mcp]'`."
        ) from error
    with open_user(user) as person:
        note(f"Serving the memory of {person.id} over MCP. An MCP client starts this command.")
        build_server(person).run()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # on Windows, a file would get a code page
    try:
        app(prog_name="remembrancer")
    except RemembrancerError as error:
        note(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        if debugging():
            raise
        note(f"Unexpected error: {describe(error)}. Set REMEMBRANCER_DEBUG=1 to see where.")
        sys.exit(1)
    finally:  # they were this command's, and the process may run another
        terminal.flags.clear()
        terminal.settings.cache_clear()
