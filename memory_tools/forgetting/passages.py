"""A chat as the pieces that erasure can cut: sentences, tools' arguments and results, names."""

import hashlib
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from memory_tools.base.credentials import Secrets
from memory_tools.chats.message import Call, Stored
from memory_tools.chats.record import ThreadRecord, title_from
from memory_tools.prompts import FORGOTTEN_MARK as MARKER

INSTRUCTIONS = "standing-instructions"
"""Their place, which also stands where a thread's id would."""

_ABBREVIATIONS = "".join(
    rf"(?<!\b{re.escape(short)}\.)"
    for short in ["Dr", "Mr", "Mrs", "Ms", "St", "Mme", "e.g", "i.e", "vs", "г", "ул", "им"]
)
_BETWEEN_SENTENCES = re.compile(
    rf"""(
        (?:\A|\n)\s*(?:(?:[-*•>]|\#+|\d+[.)])[ \t]+)?       # a new line, with its bullet
      | (?:(?<=[.!?…]){_ABBREVIATIONS}(?<!\b[A-ZА-Я]\.)|(?<=[.!?…]["'»”)*]))[ \t\xa0]+
      | (?<=[。！？])[ \t]*
      | (?:(?<![ \t])[ \t]+)?{re.escape(MARKER)}[ \t]*
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Passage:
    text: str
    role: Literal["user", "assistant", "file", "title", "instructions", "tool"]
    place: str
    """The id of its message or tool call, or of the thread for a title."""

    @property
    def is_unseen(self) -> bool:
        return self.role == "tool"

    @property
    def id(self) -> str:
        """Finds the passage again without holding its text, even after others have been cut."""
        return hashlib.sha256(f"{self.place}\n{self.text}".encode()).hexdigest()[:20]


def passages_of(message: Stored) -> list[Passage]:
    found: list[Passage] = []

    def collect(passage: Passage) -> str:
        if passage.text.strip():
            found.append(passage)
        return passage.text

    _edited_message(message, collect)  # one walk finds and cuts, so the two cannot disagree
    return found


def whole_file(page: Stored) -> Passage:
    """Cutting it erases every page of the file, or the image."""
    assert page.place
    return Passage(f"{page.place.name} (all of it)", "file", page.place.file)


def sentences_of(text: str) -> list[str]:
    return [part for part in _BETWEEN_SENTENCES.split(text)[::2] if part.strip()]


def own_title(thread: ThreadRecord, first_message: str | None) -> Passage | None:
    """The title, unless it is just the start of the first message and so follows that."""
    if first_message is not None and thread.title == title_from(first_message):
        return None
    return Passage(thread.title, "title", thread.id)


def instructions_in(text: str) -> list[Passage]:
    return [Passage(sentence, "instructions", INSTRUCTIONS) for sentence in sentences_of(text)]


def without(instructions: str, ids: Collection[str]) -> str:
    """They go in every prompt, so a sentence leaves no marker."""
    parts = _BETWEEN_SENTENCES.split(instructions)
    pairs = zip(["", *parts[1::2]], parts[::2], strict=True)
    gone = {passage.text for passage in instructions_in(instructions) if passage.id in ids}
    return "".join(before + sentence for before, sentence in pairs if sentence not in gone).strip()


def cut(message: Stored, ids: Collection[str], secrets: Secrets | None = None) -> Stored:
    """The message, with a marker in place of each of these passages, and these secrets hidden."""

    def edited(passage: Passage) -> str:
        if passage.text and passage.id in ids:
            return MARKER
        return secrets.hidden_in(passage.text) if secrets else passage.text

    if message.place and whole_file(message).id in ids:
        return replace(message, text="", image="", place=message.place._replace(name=MARKER))
    return _edited_message(message, edited)


def cut_title(
    thread: ThreadRecord, first: Stored | None, ids: Collection[str], secrets: Secrets
) -> str:
    """What the title becomes when these passages go. `first` is the chat's first message."""
    if first and not own_title(thread, first.text):
        return title_from(cut(first, ids, secrets).text)
    is_cut = Passage(thread.title, "title", thread.id).id in ids
    return MARKER if is_cut else secrets.hidden_in(thread.title, cut_short=True)


def _edited_message(message: Stored, edited: Callable[[Passage], str]) -> Stored:
    text = "".join(
        part if number % 2 else edited(Passage(part, message.role, message.id))
        for number, part in enumerate(_BETWEEN_SENTENCES.split(message.text))
    )
    if place := message.place:
        name = (
            place.name if place.name == MARKER else edited(Passage(place.name, "file", place.file))
        )
        return replace(message, text=text, place=place._replace(name=name))
    return replace(message, text=text, calls=tuple(_edited_call(c, edited) for c in message.calls))


def _edited_call(call: Call, edited: Callable[[Passage], str]) -> Call:
    def argument(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        text = edited(Passage(str(value), "tool", call.id))
        return value if text == str(value) else text

    call = replace(call, args={name: argument(value) for name, value in call.args.items()})
    if call.result is None:
        return call
    text = edited(Passage(call.result.text, "tool", call.id))
    return replace(call, result=replace(call.result, text=text))
