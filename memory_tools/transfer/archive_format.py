"""The shape of our JSON export, which docs/import-export.md describes.

It is kept apart from the stored records and from LangChain's messages, so that either can change
while every old export still opens. It has no vectors, so it suits any embedder.
"""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, Field

from memory_tools.base import clock
from memory_tools.base.limits import MAX_INSTRUCTIONS, MAX_MESSAGE, MAX_NAME, checked, storable
from memory_tools.memories.memory import SourceKind, expiry

NAME, VERSION = "remembrancer", 1
_DEEPEST = 100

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
    history: list[Wording]


class Outcome(BaseModel):
    """What a tool really did, as ids. The receipts under a reply are drawn from it."""

    saved: Name | None = None
    known: Name | None = None
    refused: Text | None = None
    used: list[Name] | None = None
    chats: list[Name] | None = None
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


class Message(BaseModel):
    id: Name
    role: Literal["user", "assistant"]
    at: Time
    text: Text
    memories_used: list[Name] = []
    tool_calls: list[Call] = []
    stopped: bool = False


class Chat(BaseModel):
    id: Name
    title: Name
    created_at: Time
    updated_at: Time
    pending_forget: dict[Name, Name]
    off_record_since: Time | None = None
    messages: list[Message]


class Preferences(BaseModel):
    saving: bool = True
    past_chats: bool = True
    instructions: Annotated[Text, Field(max_length=MAX_INSTRUCTIONS)] = ""


class Archive(BaseModel):
    format: Literal["remembrancer"]
    version: Literal[1]
    memories: list[Memory]
    chats: list[Chat]
    preferences: Preferences = Preferences()
