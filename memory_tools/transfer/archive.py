"""Reads our own exports back. docs/import-export.md describes them.

The JSON's shape is kept apart from the stored records, so that those can change while every old
export still opens. It has no vectors, so it suits any embedder.
"""

import csv
import io
import re
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from memory_tools import export
from memory_tools.base import clock
from memory_tools.base.errors import InputError
from memory_tools.base.limits import (
    MAX_INSTRUCTIONS,
    MAX_MESSAGE,
    MAX_NAME,
    MAX_PROJECTS,
    checked,
    storable,
)
from memory_tools.chats.message import Role, Stored
from memory_tools.chats.record import ThreadRecord
from memory_tools.memories.memory import SourceKind, expiry
from memory_tools.memories.metadata import checked_metadata
from memory_tools.memories.preferences import Choices
from memory_tools.memories.record import from_record
from memory_tools.transfer.contents import Contents, Entry, PackedChat
from memory_tools.transfer.rows import Row, Rows
from memory_tools.transfer.tables import as_typed

FORMAT = "a Remembrancer export"

_DEEPEST = 100
_MARKDOWN_MEMORY = re.compile(r"- (?:\[(\d{4}-\d\d-\d\d)\] )?(.+)")

Name = Annotated[str, AfterValidator(lambda text: checked(text, "value", MAX_NAME))]
# Other code may have stored a longer fact than we would accept, and it must come back too.
Fact = Annotated[str, AfterValidator(lambda text: checked(text, "fact", MAX_MESSAGE))]
# A model may say anything, but not every database can hold NUL.
Text = Annotated[str, AfterValidator(lambda text: text.replace("\0", "\ufffd").encode().decode())]
Time = Annotated[AwareDatetime, AfterValidator(clock.given_or_now)]
Expiry = Annotated[AwareDatetime | date | None, BeforeValidator(expiry)]


def _arguments(value: Any, depth: int = 0) -> Any:
    """A checkpoint could not hold them if they were any deeper, or their numbers any larger."""
    if depth > _DEEPEST or (isinstance(value, int) and not -(2**63) <= value < 2**64):
        raise ValueError("they are nested too deep, or hold too large a number")
    if isinstance(value, dict):
        return {storable(key): _arguments(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list):
        return [_arguments(part, depth + 1) for part in value]
    return storable(value) if isinstance(value, str) else value


class Source(BaseModel):
    kind: SourceKind
    thread: Name | None
    message: Name | None


class Wording(BaseModel):
    fact: Fact
    updated_at: Time
    source: Source
    expires: Expiry


class Memory(Wording):
    id: Name
    created_at: Time
    pinned: bool
    moved_to: Name | None = None
    metadata: Annotated[dict[str, Any], AfterValidator(checked_metadata)] = {}
    history: list[Wording]


class Outcome(BaseModel):
    """What a tool really did, as ids. The receipts under a reply are drawn from it."""

    saved: Name | None = None
    reworded: bool | None = None
    was: tuple[bool, Name | None] | None = None
    known: Name | None = None
    ended: list[Name] | None = None
    offered: bool | None = None
    refused: Text | None = None
    used: list[Name] | None = None
    chats: list[Name] | None = None
    pages: list[Name] | None = None
    forgot: list[Name] | None = None
    cut: tuple[int, int] | None = None
    wordings: int | None = None
    doubtful: int | None = None
    host_threads: list[Name] | None = None
    declined: bool | None = None
    off_record: bool | None = None


class Result(BaseModel):
    id: Name
    text: Text
    failed: bool
    outcome: Outcome


class Call(BaseModel):
    id: Text
    name: Text
    args: Annotated[dict[str, Any], AfterValidator(_arguments)]
    result: Result | None


class Place(BaseModel):
    file: Name
    name: Name
    page: NonNegativeInt


class Message(BaseModel):
    id: Name
    role: Role
    at: Time
    text: Text
    memories_used: list[Name] = []
    passages_used: list[tuple[Name, Name, NonNegativeInt, int]] = []
    tool_calls: list[Call] = []
    stopped: bool = False
    files_in_part: bool = False
    place: Place | None = None
    image: Annotated[str, Field(pattern=r"^(data:image/(png|jpeg);base64,[A-Za-z0-9+/=]+)?$")] = ""

    @model_validator(mode="after")
    def _only_a_file_has_a_place(self) -> Self:
        if (self.role == "file") != bool(self.place) or (self.image and not self.place):
            raise ValueError("a file, and nothing else, has a place")
        return self


class Chat(BaseModel):
    id: Name
    title: Name
    created_at: Time
    updated_at: Time
    pending_forget: dict[Name, Name]
    pinned: bool = False
    replaced: list[Name] = []
    off_record_since: Time | None = None
    messages: list[Message]


def _only_a_no(answer: bool | None) -> bool | None:
    """A file cannot agree, for the person, to send their chats to a provider."""
    return None if answer else answer


class Preferences(BaseModel):
    saving: bool = True
    past_chats: bool = True
    passages: Annotated[bool | None, AfterValidator(_only_a_no)] = None
    instructions: Annotated[Text, Field(max_length=MAX_INSTRUCTIONS)] = ""


class Part(BaseModel):
    memories: list[Memory]
    chats: list[Chat]
    preferences: Preferences = Preferences()


class Project(Part):
    name: Name


class Archive(Part):
    format: Literal["remembrancer"]
    version: Literal[1, 2]
    projects: Annotated[list[Project], Field(max_length=MAX_PROJECTS)] = []


def read(document: dict[str, Any]) -> Contents:
    if isinstance(version := document.get("version"), int) and version > export.VERSION:
        raise InputError("This export was written by a newer Remembrancer. Upgrade to import it.")
    try:
        archive = Archive.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ").partition(". ")[0]
        raise InputError(
            f"The export is damaged at {place}: {cause}. Mend that, or export again."
        ) from None
    contents = _contents(archive)
    for project in archive.projects:
        inside = _contents(project, f" of “{project.name}”")
        inside.preferences = Choices(instructions=inside.preferences.instructions)
        if contents.projects.setdefault(project.name, inside) is not inside:
            raise InputError("The export names a project twice. Mend that, or export again.")
    return contents


def _contents(part: Part, of: str = "") -> Contents:
    entries = [
        Entry(f"Memory {number}{of}", from_record(memory.id, memory.model_dump(mode="json")))
        for number, memory in enumerate(part.memories, 1)
    ]
    chats, choices = list(map(_chat, part.chats)), Choices(**part.preferences.model_dump())
    return Contents(FORMAT, entries, chats, preferences=choices)


def read_markdown(text: str) -> Rows:
    found = Rows(f"{FORMAT} in Markdown", are_ours=True)
    project = ""
    for number, line in enumerate(re.split("\r?\n", text), 1):
        if memory := _MARKDOWN_MEMORY.fullmatch(line):
            fact = export.unescaped(memory[2])
            found.rows.append(Row(f"Line {number}", fact, memory[1] or "", project=project))
        elif line.startswith(export.PROJECT):
            project = export.unescaped(line.removeprefix(export.PROJECT))
        elif found.rows and line.startswith(export.PINNED):
            found.rows[-1] = replace(found.rows[-1], pinned="yes")
        elif found.rows and line.startswith(export.UNTIL):
            found.rows[-1] = replace(
                found.rows[-1], expires=line.removeprefix(export.UNTIL).strip()
            )
    found.warnings.append("History and chats are not read from it. The JSON export restores all.")
    return found


def read_csv(text: str) -> Rows:
    found, table = Rows(f"{FORMAT} in CSV", are_ours=True), csv.reader(io.StringIO(text, ""))
    try:
        for cells in filter(any, islice(table, 1, None)):
            fact, day, pinned, expires, _, _, project, *_ = map(as_typed, cells + [""] * 6)
            found.rows.append(
                Row(f"Line {table.line_num}", fact, day, "", expires, pinned, project)
            )
    except csv.Error:
        raise InputError(f"The export is damaged at line {table.line_num}. Export again.") from None
    return found


def _chat(chat: Chat) -> PackedChat:
    record = ThreadRecord(chat.id, chat.title, chat.created_at, chat.updated_at, chat.pinned)
    since = chat.off_record_since.isoformat() if chat.off_record_since else None
    record = replace(record, off_record_since=since, replaced=chat.replaced)
    record = replace(record, pending_forget=chat.pending_forget)
    return PackedChat.of(record, map(_stored, chat.messages))


def _stored(message: Message) -> Stored:
    calls = (
        call.model_dump(mode="json", exclude={"args"}, exclude_none=True) | {"args": call.args}
        for call in message.tool_calls
        if message.role == "assistant"
    )
    value = message.model_dump(mode="json", exclude={"tool_calls"})
    return Stored.from_json(value | {"tool_calls": list(calls)})
