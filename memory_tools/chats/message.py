"""A message as it is stored, and a chat's messages as a person reads them."""

import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby, starmap
from typing import Any, Literal, NamedTuple, Self

from memory_tools import prompts
from memory_tools.base import clock
from memory_tools.base.limits import storable
from memory_tools.base.receipt import Receipt

Role = Literal["user", "assistant", "file"]
"""A file is stored a page at a time, after the user's message that it came with."""


def new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass(frozen=True)
class Result:
    id: str
    text: str
    failed: bool = False
    outcome: dict[str, Any] = field(default_factory=dict)
    """What one of our tools really did, as ids and counts."""


@dataclass(frozen=True)
class Call:
    """A call of a tool, with its result once it has one."""

    id: str
    name: str
    args: dict[str, Any]
    result: Result | None = None

    @property
    def fact(self) -> str:
        return str(self.args.get("fact", ""))

    @property
    def outcome(self) -> dict[str, Any]:
        return self.result.outcome if self.result else {}

    @property
    def is_waiting(self) -> bool:
        """Whether it asks to forget something, and the user has not answered."""
        settled = self.result or self.is_erased or asks_off_record(self.fact)
        return self.name == "forget_memory" and not settled

    @property
    def is_erased(self) -> bool:
        """Whether it asked to forget something that has since been cut out of this very call."""
        return self.name == "forget_memory" and self.fact == prompts.FORGOTTEN_MARK

    def closed(self, receipt: dict[str, Any] | None = None) -> "Call":
        """With the result that it gets if the chat goes on without one. APIs refuse a gap."""
        if self.result:
            return self
        if self.is_waiting:
            result = Result(new_id(), prompts.DECLINED, outcome={"declined": True, "forgot": []})
        elif self.is_erased:
            result = Result(new_id(), prompts.FORGOTTEN_ALREADY, outcome=receipt or {})
        else:
            result = Result(new_id(), prompts.INTERRUPTED, failed=True)
        return replace(self, result=result)


class Cited(NamedTuple):
    """A passage of another chat that the model was given unasked. It holds no text."""

    thread: str
    message: str
    number: int
    length: int
    """That of the message's text. Once that has changed, the number means another passage."""


class Place(NamedTuple):
    """Where in an attached file a text is."""

    file: str
    """The id of the file's first page."""
    name: str
    page: int = 0
    """From 1, or 0 if its format has no pages."""

    def __str__(self) -> str:
        return f"{self.name}, page {self.page}" if self.page else self.name


@dataclass(slots=True)
class Stored:
    """One message of the user or the model. The store, an export and forgetting all use it."""

    id: str
    role: Role
    text: str
    at: datetime
    calls: tuple[Call, ...] = ()
    memories_used: tuple[str, ...] = ()
    stopped: bool = False
    passages_used: tuple[Cited, ...] = ()
    place: Place | None = None
    image: str = ""
    """As a data URL."""
    files_in_part: bool = False

    @classmethod
    def new(cls, role: Role, text: str, at: datetime | None = None, stopped: bool = False) -> Self:
        return cls(new_id(), role, storable(text), at or clock.now(), stopped=stopped)

    @property
    def ends_a_reply(self) -> bool:
        return self.role == "assistant" and not self.calls

    @property
    def waiting(self) -> list[Call]:
        return [call for call in self.calls if call.is_waiting]

    @property
    def texts(self) -> list[str]:
        arguments = (str(value) for call in self.calls for value in call.args.values())
        results = (call.result.text for call in self.calls if call.result)
        return [self.text, *arguments, *results, *([self.place.name] if self.place else [])]

    def closed(self, receipt: dict[str, Any] | None = None) -> Self:
        return replace(self, calls=tuple(call.closed(receipt) for call in self.calls))

    def with_results_of(self, later: "Stored") -> Self:
        """It takes the results that it lacks, and nothing else, so erased text cannot return."""
        results = {call.id: call.result for call in later.calls}
        calls = (replace(call, result=call.result or results.get(call.id)) for call in self.calls)
        return replace(self, calls=tuple(calls))

    def to_json(self, *, packed: bool = False) -> dict[str, Any]:
        """`packed` has the tools' arguments as text, which no store reorders or refuses."""
        optional = {
            "memories_used": list(self.memories_used),
            "passages_used": list(map(list, self.passages_used)),
            "tool_calls": [_call_json(call, packed) for call in self.calls],
            "stopped": self.stopped,
            "place": self.place and self.place._asdict(),
            "image": self.image,
            "files_in_part": self.files_in_part,
        }
        always = {"id": self.id, "role": self.role, "at": self.at.isoformat(), "text": self.text}
        return always | {name: value for name, value in optional.items() if value}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        return cls(
            value["id"],
            value["role"],
            value["text"] + "",  # this raises if it is not text
            datetime.fromisoformat(value["at"]),
            tuple(map(_call_from, value.get("tool_calls", ()))),
            tuple(value.get("memories_used", ())),
            value.get("stopped", False),
            tuple(starmap(Cited, value.get("passages_used", ()))),
            Place(**value["place"]) if value.get("place") else None,
            value.get("image", ""),
            value.get("files_in_part", False),
        )


def asks_off_record(fact: object) -> bool:
    """Whether this argument of `forget_memory` means "don't remember this"."""
    return str(fact).strip(' ."').lower() == prompts.THIS_MESSAGE


def _call_json(call: Call, packed: bool) -> dict[str, Any]:
    args = storable(json.dumps(call.args, ensure_ascii=False, default=str)) if packed else call.args
    result = call.result and vars(call.result) | {"outcome": dict(sorted(call.outcome.items()))}
    return {"id": call.id, "name": call.name, "args": args, "result": result}


def _call_from(value: dict[str, Any]) -> Call:
    args = json.loads(value["args"]) if isinstance(value["args"], str) else value["args"]
    result = Result(**value["result"]) if value.get("result") else None
    return Call(value["id"], value["name"], dict(args), result)


class Offer(NamedTuple):
    """A change that was in doubt, and so is left to the person."""

    fact: str
    """A fact to save or, if it `ends` one, a memory's id."""
    ends: bool


@dataclass(frozen=True)
class Attachment:
    name: str
    pages: tuple["Message", ...]
    """Its text. A document with no pages is in parts of about that size."""
    image: str = field(default="", repr=False)
    """As a data URL."""


@dataclass(frozen=True)
class Message:
    """Something the user said, or one whole reply with what the tools did during it."""

    role: Role
    text: str
    thread: str
    id: str
    at: datetime
    saved: tuple[str, ...] = ()
    """The ids of the memories saved."""
    used: tuple[str, ...] = ()
    """The ids of the memories that the model was given."""
    chats: tuple[str, ...] = ()
    """The ids of the earlier chats that the model looked at."""
    refused: tuple[str, ...] = ()
    """Why something was not done, such as saving a password."""
    forgot: Receipt | None = None
    """What was forgotten. It is empty if the model tried and nothing was."""
    finished: bool = True
    """False for a reply that failed, was stopped, or waits for a yes."""
    off_record: bool = False
    """True if this reply took the chat off the record, so that other chats see no more of it."""
    stopped: bool = False
    """True if its text ends where the user stopped it, or where the model broke off."""
    steps: tuple[str, ...] = field(default=(), compare=False)
    """The ids of a reply's steps, or of the pages of its files, any of which a search may find."""
    reworded: tuple[str, ...] = ()
    """Those of `saved` that were there before, and got a new wording."""
    ended: tuple[str, ...] = ()
    """The ids of the memories that it ended."""
    offered: tuple[Offer, ...] = ()
    passages: tuple[Cited, ...] = ()
    """What the model was given of other chats, without asking."""
    files: tuple[Attachment, ...] = ()
    files_in_part: bool = False
    """True for a reply whose model was given only the best passages of a file."""
    pages: tuple[str, ...] = ()
    """The ids of the files' pages that the model looked up."""
    place: Place | None = None
    """For the role "file", which a search may find."""

    @property
    def speaker(self) -> str:
        """For a model to read."""
        if not self.place:
            return f"the {self.role}"
        page = f", page {self.place.page}" if self.place.page else ""
        return f"the file {json.dumps(self.place.name, ensure_ascii=False)}{page}"

    @property
    def changed(self) -> tuple[str, ...]:
        return (*self.saved, *self.ended)


def readable_messages(thread: str, messages: Sequence[Stored]) -> list[Message]:
    return [_readable(thread, group) for group in utterances(messages)]


def utterances(messages: Sequence[Stored]) -> Iterator[list[Stored]]:
    """A user's message has its files. A reply runs through its tool calls to its final answer."""
    group: list[Stored] = []
    for message in messages:
        if group and not message.place and (message.role == "user" or not group[-1].calls):
            yield group
            group = []
        group.append(message)
    if group:
        yield group


def _readable(thread: str, group: list[Stored]) -> Message:
    first, last = group[0], group[-1]
    if first.role == "user":
        steps, files = tuple(page.id for page in group[1:]), attachments(thread, group)
        return Message("user", first.text, thread, first.id, first.at, steps=steps, files=files)
    outcomes = [call.outcome for message in group for call in message.calls]
    offers = [c for m in group for c in m.calls if c.outcome.get("offered")]
    offers = [call for call in offers if call.fact != prompts.FORGOTTEN_MARK]
    given = [id for message in group for id in message.memories_used]
    return Message(
        role="assistant",
        text="\n\n".join(message.text for message in group if message.text.strip()),
        thread=thread,
        id=first.id,
        at=last.at,
        saved=_gathered(outcomes, "saved"),
        used=tuple(dict.fromkeys([*given, *_gathered(outcomes, "used")])),
        chats=_gathered(outcomes, "chats"),
        refused=_gathered(outcomes, "refused"),
        forgot=_receipt([outcome for outcome in outcomes if "forgot" in outcome]),
        finished=last.ends_a_reply and not last.stopped,
        off_record=any(outcome.get("off_record") for outcome in outcomes),
        stopped=last.stopped,
        steps=tuple(message.id for message in group),
        reworded=_gathered([outcome for outcome in outcomes if outcome.get("reworded")], "saved"),
        ended=_gathered(outcomes, "ended"),
        offered=tuple(Offer(call.fact, bool(call.args.get("ended"))) for call in offers),
        passages=tuple(dict.fromkeys(cited for m in group for cited in m.passages_used)),
        pages=_gathered(outcomes, "pages"),
        files_in_part=any(message.files_in_part for message in group),
    )


def has_files(messages: Sequence[Stored]) -> bool:
    return any(message.place for message in messages)


def attachments(thread: str, messages: Sequence[Stored]) -> tuple[Attachment, ...]:
    found = []
    for _, group in groupby(messages, key=lambda message: message.place and message.place.file):
        if place := (pages := list(group))[0].place:
            texts = tuple(plainly(thread, page) for page in pages if not page.image)
            found.append(Attachment(place.name, texts, pages[0].image))
    return tuple(found)


def plainly(thread: str, said: Stored) -> Message:
    """Its words alone, as a search gives them."""
    return Message(said.role, said.text, thread, said.id, said.at, place=said.place)


def _gathered(outcomes: list[dict[str, Any]], key: str) -> tuple[str, ...]:
    """All that the outcomes have under this key, as one text or as a list, each once."""
    values = (outcome.get(key, []) for outcome in outcomes)
    lists = ([value] if isinstance(value, str) else value for value in values)
    return tuple(dict.fromkeys(text for texts in lists for text in texts))


def _receipt(attempts: list[dict[str, Any]]) -> Receipt | None:
    """Several calls may report the same erasure, so their counts are not added up."""
    if not attempts:
        return None
    mentions, chats = max(attempt.get("cut", [0, 0]) for attempt in attempts)
    return Receipt(
        _gathered(attempts, "forgot"),
        mentions,
        chats,
        host_threads=_gathered(attempts, "host_threads"),
        wordings=max(attempt.get("wordings", 0) for attempt in attempts),
        doubtful=max(attempt.get("doubtful", 0) for attempt in attempts),
    )
