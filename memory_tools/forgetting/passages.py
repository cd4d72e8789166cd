"""A chat as the pieces that erasure can cut: sentences, tools' arguments and results, a title."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AnyMessage, ToolMessage

from memory_tools.chats.messages import calls_of, role_of
from memory_tools.chats.record import ThreadRecord, title_from

MARKER = "[forgotten]"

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
    role: Literal["user", "assistant", "title", "tool"]
    place: str
    """The id of its message or tool call, or of the thread for a title."""

    @property
    def id(self) -> str:
        """Finds the passage again without holding its text, even after others have been cut."""
        return hashlib.sha256(f"{self.place}\n{self.text}".encode()).hexdigest()[:20]


def passages_of(message: AnyMessage) -> list[Passage]:
    found: list[Passage] = []

    def collect(passage: Passage) -> str:
        if passage.text.strip():
            found.append(passage)
        return passage.text

    _edited_message(message, collect)  # one walk finds and cuts, so the two cannot disagree
    return found


def sentences_of(text: str) -> list[str]:
    return [part for part in _BETWEEN_SENTENCES.split(text)[::2] if part.strip()]


def own_title(thread: ThreadRecord, first_message: str | None) -> Passage | None:
    """The title, unless it is just the start of the first message and so follows that."""
    if first_message is not None and thread.title == title_from(first_message):
        return None
    return Passage(thread.title, "title", thread.id)


def cut(messages: Sequence[AnyMessage], ids: Collection[str]) -> list[AnyMessage]:
    """The messages, with a marker in place of each of these passages."""

    def edited(passage: Passage) -> str:
        return MARKER if passage.text and passage.id in ids else passage.text

    return [_edited_message(message, edited) for message in messages]


def cut_title(thread: ThreadRecord, first: Sequence[AnyMessage], ids: Collection[str]) -> str:
    """What the title becomes when these passages go. `first` starts with the first message."""
    if title := own_title(thread, first[0].text if first else None):
        return MARKER if title.id in ids else title.text
    return title_from(cut(first[:1], ids)[0].text)


def _edited_message(message: AnyMessage, edited: Callable[[Passage], str]) -> AnyMessage:
    changes: dict[str, Any] = {}
    if isinstance(message, ToolMessage):
        text = edited(Passage(str(message.text), "tool", message.tool_call_id))
    else:
        text = "".join(_edited_sentences(message, edited))
    if text != message.text:
        changes["content"] = text
    calls = [
        call
        | {"args": {k: _edited_value(v, str(call["id"]), edited) for k, v in call["args"].items()}}
        for call in calls_of(message)
    ]
    if calls != calls_of(message):
        changes["tool_calls"] = calls
    return message.model_copy(update=changes) if changes else message


def _edited_sentences(message: AnyMessage, edited: Callable[[Passage], str]) -> Iterator[str]:
    role = role_of(message)
    for number, part in enumerate(_BETWEEN_SENTENCES.split(message.text)):
        yield part if number % 2 else edited(Passage(part, role, str(message.id)))


def _edited_value(value: Any, call: str, edited: Callable[[Passage], str]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    return MARKER if edited(Passage(str(value), "tool", call)) == MARKER else value
