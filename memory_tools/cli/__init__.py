"""The `remembrancer` command. Its modules import the assistant only once a command runs."""

import io
import sys

from memory_tools import RemembrancerError, describe


def main() -> None:
    from memory_tools.cli.commands import app
    from memory_tools.cli.terminal import debugging, note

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
