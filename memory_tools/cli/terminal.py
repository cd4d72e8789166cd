"""What the commands share: options, opening the assistant, asking, and printing safely."""

import json
import logging
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from memory_tools import RemembrancerError

if TYPE_CHECKING:
    from memory_tools import Settings, User

UserOption = Annotated[
    str | None, typer.Option("--user", "-u", help="Whose memory. Default: your login name.")
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes to any question.")]
LimitOption = Annotated[int, typer.Option(min=1, help="How many to show.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# With these, a stored fact or a reply could move the cursor or set the clipboard.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

flags: dict[str, Any] = {}
"""The settings that were given as options before the command's name."""


@cache
def settings() -> "Settings":
    """Read when a command first needs them, so that `--help` is quick and always works."""
    from memory_tools import load_settings

    return load_settings(**flags)


def debugging() -> bool:
    try:
        return settings().debug
    except RemembrancerError:
        return False


def start_logging(level: int) -> None:
    """Our log goes to stderr from this level up, or whole with REMEMBRANCER_DEBUG."""
    warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    log = logging.getLogger("memory_tools")
    log.addHandler(handler)
    log.setLevel(logging.DEBUG if debugging() else level)


@contextmanager
def open_user(name: str | None, **overrides: Any) -> Iterator["User"]:
    with open_users(name, everyone=False, **overrides) as (person,):
        yield person


@contextmanager
def open_users(name: str | None, everyone: bool, **overrides: Any) -> Iterator[Iterable["User"]]:
    from memory_tools import Assistant

    with Assistant.open(settings=settings().override(user=name, **overrides)) as assistant:
        if everyone:
            users = map(assistant.user, assistant.users())
            yield (u.within(id) for u in users for id in u.projects.ids())
        else:
            user = assistant.user(id := assistant.settings.user, groups=assistant.groups_of(id))
            project = assistant.settings.project
            yield [user.within(user.projects.named(project).id) if project else user]


def show(text: str = "", end: str = "\n") -> None:
    """A result, on stdout."""
    print(_harmless(text), end=end, flush=True)


def note(text: str = "", end: str = "\n") -> None:
    """Anything else, on stderr."""
    print(_harmless(text), end=end, file=sys.stderr, flush=True)


def show_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=_iso)
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def answer_to(question: str) -> str | None:
    """None means that nobody was there to answer."""
    note(f"{question} ", end="")
    answer = sys.stdin.readline()
    if not answer or not sys.stdin.isatty():
        note()
    return answer.strip().lower() if answer else None


def agrees(question: str) -> bool:
    return answer_to(f"{question} [y/N]") in ("y", "yes")


def give_up() -> NoReturn:
    note("Nothing was changed. To go ahead, answer y or pass --yes.")
    raise typer.Exit(1)


def note_if_keyword_only(person: "User") -> None:
    if person.memories.by_keyword_only:
        note("There is no embedder, so this search is by keyword only.")


def one_line(text: str) -> str:
    return " ".join(text.split())


def _harmless(text: str) -> str:
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def _iso(moment: date) -> str:
    return moment.isoformat()
