"""`mcp`."""

from memory_tools import SettingsError
from memory_tools.cli.terminal import UserOption, note, open_user


def mcp(user: UserOption = None) -> None:
    """Serve one user's memory to other assistants, over MCP on stdin and stdout."""
    try:
        from memory_tools.serve.mcp import build_server
    except ImportError as error:
        raise SettingsError(
            "The MCP SDK is not installed. In the project's folder, run "
            "`uv sync --extra mcp --inexact`, "
            "or `pip install '.[mcp]'`."
        ) from error
    with open_user(user) as person:
        note(f"Serving the memory of {person.id} over MCP. An MCP client starts this command.")
        build_server(person).run()
