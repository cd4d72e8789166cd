"""`chat` and `ask`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memory_tools import RemembrancerError, limits
from memory_tools.cli.memories import review
from memory_tools.cli.terminal import (
    UserOption,
    YesOption,
    agrees,
    note,
    one_line,
    open_user,
    settings,
    show,
)

if TYPE_CHECKING:
    from memory_tools import Turn, User

ThreadOption = Annotated[str | None, typer.Option("--thread", "-t", help="Continue this thread.")]


def ask(
    text: str,
    thread: ThreadOption = None,
    file: Annotated[list[str] | None, typer.Option("--file", "-f", help="Attach it.")] = None,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Send one message and print the reply."""
    if not file:
        limits.checked(text, "message", limits.MAX_MESSAGE)
    with ready_to_chat(user, yes) as person:
        turn = person.start(text, thread, files=file or ())
        try:
            _follow(person, turn)
        except RemembrancerError as error:
            note(f"Error: {error}")
            note(f"Your message is kept. Open `remembrancer chat -t {turn.thread}` and /retry.")
            raise typer.Exit(1) from None
        _settle_question(person, turn.thread, yes)
        note(f"Thread: {turn.thread}")


def chat(
    thread: ThreadOption = None,
    temporary: Annotated[
        bool, typer.Option("--temporary", help="Use no memory; keep nothing.")
    ] = False,
    user: UserOption = None,
    yes: YesOption = False,
) -> None:
    """Chat in the terminal."""
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() its line editing and history)
    with ready_to_chat(user, yes) as person:
        person = person.temporary() if temporary else person
        note(f"Chatting as {person.id}. /new starts a thread, /retry tries again, /quit leaves.")
        note("/file PATH attaches a file to your next message.")
        files: list[str] = []
        if waiting := person.threads.backlog().waiting:
            note(f"Meanwhile, {waiting:,} messages are being embedded.")
        if thread is not None:
            _settle_question(person, thread, yes)
        while (line := _next_line()) != "/quit":
            try:
                if line == "/new":
                    thread = None
                elif line.startswith("/file "):
                    files += _named_file(line.removeprefix("/file "))
                elif line == "/retry" and thread is None:
                    note("There is nothing to retry yet. Send a message.")
                elif line:
                    if thread and line == "/retry":
                        turn = person.start_retry(thread)
                    else:
                        attached, files = files, []
                        turn = person.start(line, thread, files=attached)
                    thread = turn.thread
                    _follow(person, turn)
                    _settle_question(person, thread, yes)
            except RemembrancerError as error:
                note(f"Error: {error}" + (" Type /retry to try again." if error.thread else ""))
            except KeyboardInterrupt:
                note("\nStopped.")
        if thread and not temporary:
            note(f"Thread: {thread}")


@contextmanager
def ready_to_chat(user: str | None, yes: bool) -> Iterator["User"]:
    from memory_tools.settings import EMBEDDED_MODEL_NOTICE

    question = "No API key is set. Download the embedded chat model (6.2 GB)?"
    allowed = yes or (settings().needs_consent and agrees(question)) or None
    if settings().needs_consent and not allowed:
        note("Nothing was downloaded. Pass --yes to allow it, or set OPENAI_API_KEY.")
        raise typer.Exit(1)
    if settings().uses_embedded_model:
        note(EMBEDDED_MODEL_NOTICE)
    with open_user(user, allow_download=allowed) as person:
        yield person


def _named_file(typed: str) -> list[str]:
    """A terminal quotes or escapes the path of a file that is dropped on it."""
    path = typed.strip(" '\"").replace("\\ ", " ")
    with suppress(OSError, RuntimeError):  # such as a name that is too long, or "~nobody"
        if Path(path).expanduser().is_file():
            return [path]
    note(f"There is no file {one_line(path)}. Check the path.")
    return []


def _next_line() -> str:
    try:
        return input("> " if sys.stdin.isatty() else "").strip()
    except (EOFError, KeyboardInterrupt):
        return "/quit"


def _follow(person: "User", turn: "Turn") -> None:
    from memory_tools import TextAdded, TextReset

    live, printed = sys.stdout.isatty(), False  # a pipe gets only the finished text
    try:
        for event in turn.events():
            if live and isinstance(event, TextAdded):
                show(event.text, end="")
                printed = True
            elif live and isinstance(event, TextReset):
                note("\n(That is taken back.)")
    finally:
        turn.stop()
        if printed:
            show()
    reply = turn.reply()
    if reply.text and not live:
        show(reply.text)
    for memory in reply.saved:
        note(f"Saved: {one_line(memory.fact)}")
    for memory in reply.ended:
        note(f"Ended: {one_line(memory.fact)}")
    for fact, ends in reply.offered:
        known = person.memories.find(fact) if ends else None
        doubt = f"No longer true? {known.fact}" if known else f"Worth saving? {fact}"
        command = f"end {known.id}" if known else "add"
        note(f"{one_line(doubt)} (If so: `remembrancer memories {command}`)")
    if chats := dict.fromkeys([*reply.chats, *(passage.thread for passage in reply.passages)]):
        note(f"Looked at the chats {', '.join(chats)}. `threads show ID` prints one.")
    for place in dict.fromkeys(passage.place for passage in reply.passages if passage.place):
        note(f"Read {one_line(str(place))}.")
    if reply.files_in_part:
        note("A file is too long for the model, which was given only its best passages.")
    for reason in reply.refused:
        note(f"Not saved. {reason}")
    if reply.off_record:
        note("Not remembered. Other chats will not see this one from here on.")
    if reply.forgot and not reply.pending_forget:
        note(
            f"Forgot {reply.forgot}." if reply.forgot.erased_anything else "Nothing was forgotten."
        )


def _settle_question(person: "User", thread: str, yes: bool) -> None:
    while plan := person.pending_forget(thread):
        answer = review(plan, yes)
        if answer is None:
            note(f"Nothing is forgotten yet. To answer, open `remembrancer chat -t {thread}`.")
            return
        _follow(person, person.start_confirm(thread, answer))
