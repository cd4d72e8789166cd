"""`doctor`"""

import typer

from memory_tools.cli.terminal import show


def doctor() -> None:
    """Check the settings, the storage and the models. Exits with 1 if one fails."""
    from memory_tools.checkup import checks

    healthy = True
    for name, passed, detail in checks():
        show(f"{'ok' if passed else 'FAIL':<4}  {name:<12}  {detail}")
        healthy &= passed
    if not healthy:
        raise typer.Exit(1)
